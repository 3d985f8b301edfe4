// How a person is shown everywhere: their colour, their id and their thumbnail.
import { link } from "./address.js";
import { site, url } from "./api.js";
import { h } from "./dom.js";

export const coloured = (identity) => ({ "--own": identity ? site.colours[identity % site.colours.length] : "#b8bec9" });
export const badge = (identity) => h("span.badge", { style: coloured(identity) }, identity);
export const staffTag = (isStaff) => isStaff && h("span.tag", null, "Staff");

/** The address of a person, which opens their footage at this camera and time. */
export const personAt = (identity, { camera, time_s } = {}) => link(`people/${identity}`, { camera, time_s: time_s?.toFixed(2) });
export const personLink = (identity, at) => h("a.badge.holds", { key: identity, href: personAt(identity, at), style: coloured(identity) }, identity);

export function thumbnail(clip) {
  if (clip) return h("img.thumbnail", { key: clip, loading: "lazy", src: url(`clips/${clip}/thumbnail`), alt: "" });
  const outline = h("path", { d: "M10 7a2.4 2.4 0 1 0 .01 0zM5 20c0-9 10-9 10 0z" });
  return h("svg.thumbnail", { viewBox: "0 0 20 27", role: "img", "aria-label": "No thumbnail" }, outline);
}

/** A card in a grid of people. */
export function personCard({ identity, clip, staff }, attributes, remark, ...lines) {
  return h(
    attributes.href ? "a.person.holds" : "button.person",
    { ...attributes, key: identity, "data-identity": identity },
    thumbnail(clip),
    h("span.title", null, badge(identity), staffTag(staff), h("b", null, remark)),
    lines.map((line) => h("small", { title: line }, line)),
  );
}
