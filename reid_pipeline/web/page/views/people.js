import { get, go, link, site } from "../parts/api.js";
import { button, empty, fill, h, heading } from "../parts/dom.js";
import { filters } from "../parts/filters.js";
import { personCard } from "../parts/portraits.js";
import { brief, duration } from "../parts/time.js";

const NOW_S = 5;

export async function people(params) {
  const { camera, now, to_s } = params;
  const from_s = now ? (site.end_s ?? NOW_S) - NOW_S : params.from_s;
  const [grid, more] = [h("div.people"), h("div.tools.more")];

  async function load(before) {
    const page = await get("people", { camera, from_s, to_s, before });
    for (const person of page.people) {
      const href = link(`people/${person.identity}`);
      const route = person.cameras.length > 2 ? `${person.cameras[0]} and ${person.cameras.length - 1} more` : person.cameras.join(" → ");
      grid.append(personCard(person, { href }, duration(person.seen_s), route, brief(person.start_s)));
    }
    fill(more, page.next_before !== null && button("Show more", () => load(page.next_before)));
  }

  await load();
  const here = site.live && button("Here now", () => go(link("people", { camera, now: now ? "" : 1 })), now && "primary");
  const nobody = camera || from_s || to_s
    ? empty("Nobody matches", "No one was seen there at that time. ", h("a", { href: link("people") }, "Show everybody"))
    : empty("Nobody yet", "People appear here once a camera has seen them.");
  return [heading("People", filters("people", { ...params, now: "" }, here)), grid.childElementCount ? grid : nobody, more];
}
