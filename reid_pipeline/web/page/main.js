// The address after # names a view, and holds its state. A view is a function of that, and of the server's answers.
import { address, link, onMove } from "./parts/address.js";
import { get, refresh, site, useAnswer } from "./parts/api.js";
import { empty, h, sentence, toast } from "./parts/dom.js";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from "./vendor/hooks.js";
import { render } from "./vendor/preact.js";
import { Calibration } from "./views/calibration.js";
import { Cameras } from "./views/cameras.js";
import { Corrections } from "./views/corrections.js";
import { Counts } from "./views/counts.js";
import { People } from "./views/people.js";
import { Person } from "./views/person.js";
import { Reference } from "./views/reference.js";
import { Search } from "./views/search.js";
import { Zones } from "./views/zones.js";

const SITE_MS = 2000;
const PATIENCE_MS = 8000; // a server that hangs, or a line that is cut, gives no error
const VIEWS = {
  cameras: { View: Cameras, icon: "M2 5h11v10H2zM13 9l5-3v8l-5-3" },
  people: { View: People, icon: "M10 3.3a3.2 3.2 0 1 0 .01 0zM3.5 17c1-6 12-6 13 0" },
  search: { View: Search, icon: "M9 3.5a5.5 5.5 0 1 0 .01 0zM13 13l4 4" },
  counts: { View: Counts, icon: "M4 17v-6M10 17V3M16 17V8" },
  corrections: { View: Corrections, icon: "M3 17l1-4L14 3l3 3L7 16zM12 5l3 3" },
  zones: { View: Zones, icon: "M3 7l8-4 6 5-2 9H5z", isSetup: true },
  calibration: { View: Calibration, icon: "M10 5a5 5 0 1 0 .01 0zM10 2v5M10 13v5M2 10h5M13 10h5", isSetup: true },
  api: { View: Reference },
};

function Page() {
  const { answer, error } = useAnswer(() => get("site", {}, AbortSignal.timeout(PATIENCE_MS)), [], SITE_MS);
  useEffect(() => (error ? refresh : undefined), [!error]); // once the server is back, everything is asked again
  Object.assign(site, answer, { isLost: Boolean(error) });

  const { path, params } = address();
  const [first, identity] = path.split("/");
  const name = Object.hasOwn(VIEWS, first) ? first : "cameras";
  const View = name === "people" && identity ? Person : VIEWS[name].View;
  useEffect(() => {
    document.title = `${sentence(name)} · ${site.name ?? "reid-pipeline"}`;
  }, [name, site.name]);
  useLayoutEffect(() => {
    document.querySelector("dialog")?.close();
    scrollTo(0, 0);
  }, [path]);
  return [
    h(TopBar, { name, params }),
    error && h("p.lost", { role: "alert" }, error.message, site.cameras && " What you see may be out of date."),
    h("main", null, site.cameras && h(Guarded, { key: path, path, params }, h(View, { params: { ...params, identity } }))),
  ];
}

/** An address that was mistyped or cut short may hold what no view can draw. */
function Guarded({ path, params, children }) {
  const [error, retry] = useErrorBoundary((thrown) => reportError(thrown));
  useEffect(() => error && retry(), [JSON.stringify(params)]);
  return error ? empty("This cannot be shown", "Check the address, or ", h("a", { href: link(path) }, "start afresh"), `. ${error.message}`) : children;
}

function TopBar({ name, params }) {
  const draft = useRef(); // the two views that set a site up share it, also over a look at another
  if (VIEWS[name].isSetup) draft.current = params.draft;
  const tabs = Object.entries(VIEWS).filter(([, { icon }]) => icon).map(([own, { icon, isSetup }]) => {
    const attributes = { href: link(own, isSetup ? { draft: draft.current } : {}), "aria-current": own === name ? "page" : null };
    return h("a", attributes, h("svg", { viewBox: "0 0 20 20" }, h("path", { d: icon })), sentence(own));
  });
  const brand = h("a.brand", { href: link("cameras") }, h("img", { src: "icon.svg", alt: "" }), h("b", null, "reid-pipeline"), h("span", null, site.name));
  return h("header.top", null, brand, h("nav", null, tabs), h("a.note", { href: link("api") }, "API"));
}

// What is pressed may move before it is let go, as a box does that plays. It gets its click all the same.
addEventListener("pointerdown", ({ target, pointerId }) => target.closest(".holds")?.setPointerCapture(pointerId));
addEventListener("unhandledrejection", (event) => toast(event.reason.message));

// At once, so that a link has its new address before the click that left a field reaches it.
const draw = () => render(h(Page), document.querySelector("#page"));
onMove(draw);
draw();
