// The floor from above: the site's plan, or a grid of metres.
import { get, site, url, useAnswer } from "./api.js";
import { h } from "./dom.js";
import { coloured, personLink } from "./portraits.js";
import { at } from "./screen.js";

export const BLANK_AREA_M = [-1, -1, 15, 11];
const MOST_LINES = 40;
const MOST_NUMBERS = 9;

/** A plan that cannot be read gives way to the grid, with a `problem`. It is null until the server has answered. */
export function useFloor(isWanted = true, everyMs = 0) {
  const { answer, error } = useAnswer(() => (isWanted ? get("floor") : null), [isWanted], everyMs);
  if (error) return { area_m: BLANK_AREA_M, problem: !site.isLost && `The floor plan cannot be shown. ${error.message}` };
  return answer ? { ...answer, area_m: answer.area_m ?? BLANK_AREA_M } : null;
}

/** The least of 1, 2, 5, 10 and so on, in metres, that cuts the area into no more than so many parts. */
function step_m([left, top, right, bottom], parts, leads = [1]) {
  const least = Math.max(Math.max(right - left, bottom - top) / parts, 1);
  return [...leads, 10].map((lead) => lead * 10 ** Math.floor(Math.log10(least))).find((step) => step >= least);
}

const multiples = (step, from, to) => Array.from({ length: (to - from) / step + 1 }, (_, n) => step * (Math.ceil(from / step) + n)).filter((value) => from < value && value < to);

export const floorRemark = ({ area_m, has_plan }) => (has_plan ? null : `A square is ${step_m(area_m, MOST_LINES)} m`);

export function floorPlan({ area_m, has_plan }, ...layers) {
  const [left, top, right, bottom] = area_m;
  const [step, numbered] = [step_m(area_m, MOST_LINES), step_m(area_m, MOST_NUMBERS, [1, 2, 5])];
  const grid = [...multiples(step, left, right).map((x) => `M${x} ${top}V${bottom}`), ...multiples(step, top, bottom).map((y) => `M${left} ${y}H${right}`)];
  const ground = has_plan
    ? h("image", { href: url("floor/plan"), x: left, y: top, width: right - left, height: bottom - top })
    : [h("path.grid", { d: grid.join("") }), h("path.axes", { d: `M0 ${top}V${bottom}M${left} 0H${right}` })];
  const numbers = !has_plan && [
    multiples(numbered, left, right).map((x) => h("small.x", { style: at([x, top], area_m) }, x)),
    multiples(numbered, top, bottom).map((y) => h("small.y", { style: at([left, y], area_m) }, y)),
  ];
  return h("div.floor", { style: { "--ratio": (right - left) / (bottom - top) } }, drawing(area_m, ground), h("div.overlay", null, numbers), layers);
}

function drawing([left, top, right, bottom], content) {
  return h("svg", { viewBox: [left, top, right - left, bottom - top].join(" "), "aria-hidden": true }, content);
}

export function walks({ area_m }, identity, paths) {
  const lines = paths.map(({ points }) => points.map(([, x, y]) => `${x},${y}`).join(" "));
  return drawing(area_m, ["casing", "walk"].map((kind) => lines.map((points) => h(`polyline.${kind}`, { points, style: coloured(identity) }))));
}

/** Somebody whom several cameras see is drawn once, between their spots. A dot leads to the moment that it shows. */
export function dots({ area_m }, views) {
  const figures = views.flatMap((view) => view.figures.filter((figure) => figure.identity && figure.floor_m).map((figure) => ({ ...figure, view })));
  const people = [...Map.groupBy(figures, (figure) => figure.identity)].sort(([a], [b]) => a - b);
  const mean = (own) => [0, 1].map((axis) => own.reduce((sum, figure) => sum + figure.floor_m[axis], 0) / own.length);
  return h("div.overlay", null, people.map(([identity, own]) => h("span.spot", { key: identity, style: at(mean(own), area_m) }, personLink(identity, own[0].view))));
}
