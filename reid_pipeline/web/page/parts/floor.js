// The floor from above: the site's plan, or a grid of metres.
import { get } from "./api.js";
import { fill, h, percent, svg, toast } from "./dom.js";
import { coloured, personLink } from "./portraits.js";

/** Nothing if the plan cannot be read, so that the rest of a view still shows. */
export const getFloor = () => get("floor").catch((error) => toast(error.message));

export function floorPlan({ area_m: [left, top, right, bottom], has_plan }) {
  const [width, height] = [right - left, bottom - top];
  const step = 10 ** Math.max(Math.ceil(Math.log10(Math.max(width, height) / 40)), 0);
  const marks = (from, to) => Array.from({ length: (to - from) / step + 1 }, (_, n) => step * (Math.ceil(from / step) + n));
  const grid = [...marks(left, right).map((x) => `M${x} ${top}V${bottom}`), ...marks(top, bottom).map((y) => `M${left} ${y}H${right}`)];
  const ground = has_plan
    ? svg("image", { href: "api/floor/plan", x: left, y: top, width, height })
    : svg("path.grid", { d: grid.join("") });
  const [walks, overlay] = [svg("g"), h("div.overlay")];
  const drawing = svg("svg", { viewBox: [left, top, width, height].join(" "), role: "img", "aria-label": "Floor" }, ground, walks);
  const at = (x, y) => ({ left: percent(x - left, width), top: percent(y - top, height) });

  return {
    element: h("div.floor", { style: { "--ratio": width / height } }, drawing, overlay),
    remark: has_plan ? null : `A square is ${step} m`,

    drawPaths(identity, paths) {
      const style = coloured(identity);
      const lines = paths.map(({ points }) => points.map(([, x, y]) => `${x},${y}`).join(" "));
      fill(walks, ["casing", "walk"].map((kind) => lines.map((points) => svg(`polyline.${kind}`, { points, style }))));
    },

    /** Somebody whom several cameras see is drawn once, between their spots. */
    drawPeople(figures) {
      const people = Map.groupBy(figures.filter((figure) => figure.identity && figure.floor_m), (figure) => figure.identity);
      const mean = (own, axis) => own.reduce((sum, figure) => sum + figure.floor_m[axis], 0) / own.length;
      fill(overlay, [...people].map(([identity, own]) => h("span.spot", { style: at(mean(own, 0), mean(own, 1)) }, personLink(identity))));
    },
  };
}
