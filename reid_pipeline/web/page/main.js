// The address after # names a view. A view is given its parameters, and a signal that ends it.
import { get, site } from "./parts/api.js";
import { empty, sentence, toast } from "./parts/dom.js";
import { calibration } from "./views/calibration.js";
import { cameras } from "./views/cameras.js";
import { corrections } from "./views/corrections.js";
import { counts } from "./views/counts.js";
import { people } from "./views/people.js";
import { person } from "./views/person.js";
import { reference } from "./views/reference.js";
import { search } from "./views/search.js";

const VIEWS = { cameras, people, search, counts, corrections, calibration, api: reference };
const main = document.querySelector("main");
let shown = new AbortController();

async function show() {
  shown.abort();
  document.querySelector("dialog")?.close();
  const { signal } = (shown = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [first, identity] = path.split("/");
  const name = Object.hasOwn(VIEWS, first) ? first : "cameras";
  const view = name === "people" && identity ? person : VIEWS[name];
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  main.ariaBusy = "true";
  let content;
  try {
    Object.assign(site, await get("site"));
    document.querySelector("#site").textContent = site.name;
    document.title = `${sentence(name)} · ${site.name}`;
    content = await view({ identity, ...Object.fromEntries(new URLSearchParams(query)) }, signal);
  } catch (error) {
    content = [empty("This cannot be shown", error.message)];
  }
  if (signal.aborted) return;
  main.replaceChildren(...content.filter(Boolean));
  main.ariaBusy = null;
}

addEventListener("hashchange", (event) => show().then(() => event.isTrusted && scrollTo(0, 0)));
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
show();
