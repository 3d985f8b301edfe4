import { link } from "../parts/address.js";
import { get, useAnswer } from "../parts/api.js";
import { StaleVideos, undo } from "../parts/correcting.js";
import { answered, button, empty, h, heading, note } from "../parts/dom.js";
import { badge, personLink } from "../parts/portraits.js";
import { moment } from "../parts/time.js";

export function Corrections() {
  const made = useAnswer(() => get("corrections"), []);
  const nothing = empty("No corrections", "Open one of the ", h("a", { href: link("people") }, "people"), " to merge two ids, split a sighting off, or tag them as staff.");
  return [
    heading("Corrections", note("They survive relinking, and can be undone")),
    h(StaleVideos),
    answered(made, (all) => (all.length ? h("ul.card.rows", null, all.map(row)) : nothing)),
  ];
}

function row(correction) {
  const { name, kind, identity, previous, camera, time_s, made_s, undone } = correction;
  const who = undone ? badge : personLink;
  const words = {
    merged: () => [who(previous), " merged into ", who(identity)],
    split: () => [who(identity), " split off from ", who(previous), camera && ` in ${camera} at ${moment(time_s)}`],
    staff: () => [who(identity), " tagged as staff"],
  }[kind]();
  const action = undone ? h("span.tag", null, "Undone") : button("Undo", () => undo(correction));
  return h(undone ? "li.undone" : "li", { key: name }, h("div", null, h("p", null, words), note(moment(made_s))), action);
}
