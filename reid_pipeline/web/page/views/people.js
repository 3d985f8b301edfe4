import { amend, go, link } from "../parts/address.js";
import { get, site, useAnswer } from "../parts/api.js";
import { answered, button, empty, h, heading } from "../parts/dom.js";
import { filters, periodProblem } from "../parts/filters.js";
import { personAt, personCard } from "../parts/portraits.js";
import { brief, duration } from "../parts/time.js";

const NOW_S = 5;
const SILENT_S = 10; // results that are further behind the clock have stopped, and nobody in them is here

export function People({ params }) {
  const { camera, now, to_s } = params;
  const from_s = now ? Math.max(site.end_s, site.now_s - SILENT_S) - NOW_S : params.from_s;
  const [refusal, pages] = [periodProblem(params), Number(params.pages ?? 1)];
  const list = useAnswer(() => (refusal ? undefined : load({ camera, from_s, to_s }, pages)), [camera, from_s, to_s, pages, !refusal]);
  const here = site.live && button("Here now", () => go(link("people", { camera, now: now ? "" : 1 })), now && "primary", { "aria-pressed": Boolean(now) });
  const nobody = camera || from_s || to_s
    ? empty("Nobody matches", "No one was seen there at that time. ", h("a", { href: link("people") }, "Show everybody"))
    : empty("Nobody yet", "People appear here once a camera has seen them.");
  const draw = ({ people, hasMore }) => [
    people.length ? h("div.people", null, people.map(entry)) : nobody,
    hasMore && h("div.tools.more", null, button("Show more", () => amend({ pages: pages + 1 }))),
  ];
  return [heading("People", filters(params, here)), refusal || answered(list, draw)];
}

async function load(filter, pages) {
  let [people, before] = [[], undefined];
  for (let page = 0; page < pages && before !== null; page++) {
    const answer = await get("people", { ...filter, before });
    [people, before] = [[...people, ...answer.people], answer.next_before];
  }
  return { people, hasMore: before !== null };
}

/** A card shows, and opens at, only what the filter matched. */
function entry({ identity, staff, matched: { cameras, start_s, seen_s, clip, time_s } }) {
  const route = cameras.length > 2 ? `${cameras[0]} and ${cameras.length - 1} more` : cameras.join(" → ");
  return personCard({ identity, staff, clip }, { href: personAt(identity, { camera: cameras[0], time_s }) }, duration(seen_s), route, brief(start_s));
}
