// How a person is shown everywhere: their colour, their id and their thumbnail.
import { link, site } from "./api.js";
import { h, svg } from "./dom.js";

export const coloured = (identity) => ({ "--own": identity ? site.colours[identity % site.colours.length] : "#b8bec9" });
export const badge = (identity) => h("span.badge", { style: coloured(identity) }, identity);
export const personLink = (identity, at) => h("a.badge", { href: link(`people/${identity}`, at), style: coloured(identity) }, identity);
export const staffTag = (isStaff) => isStaff && h("span.tag", null, "Staff");

export function thumbnail(clip) {
  if (clip) return h("img.thumbnail", { src: `api/clips/${clip}/thumbnail`, alt: "", loading: "lazy" });
  const outline = svg("path", { d: "M10 7a2.4 2.4 0 1 0 .01 0zM5 20c0-9 10-9 10 0z" });
  return svg("svg.thumbnail", { viewBox: "0 0 20 27", role: "img", "aria-label": "No thumbnail" }, outline);
}

/** A card in a grid of people. */
export function personCard({ identity, clip, staff }, attributes, remark, ...lines) {
  return h(
    attributes.href ? "a.person" : "button.person",
    { ...attributes, "data-identity": identity },
    thumbnail(clip),
    h("span.title", null, badge(identity), staffTag(staff), h("b", null, remark)),
    lines.map((line) => h("small", { title: line }, line)),
  );
}
