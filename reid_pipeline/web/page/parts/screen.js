// A camera's picture with its boxes, zones and lines.
import { get, ofCamera, site } from "./api.js";
import { h, percent } from "./dom.js";
import { coloured, personAt, personLink } from "./portraits.js";

/** Returns a camera's view of a moment, or with no time of the newest. */
export const getView = async (camera, time_s) => ({ camera, ...(await get(ofCamera(camera, "view"), { time_s })) });

/** The style that puts an element on a point, where its parent shows this area. */
export const at = ([x, y], [left, top, right, bottom]) => ({ left: percent(x - left, right - left), top: percent(y - top, bottom - top) });

/** Where there is no picture, the boxes are drawn on an empty one. */
export function screen(view, { followed, places = site.cameras.find(({ id }) => id === view.camera) } = {}, ...layers) {
  const { picture, width, height, figures, playback } = view;
  const recorder = playback && h("a.button", { href: playback, target: "_blank" }, "Open in the recorder");
  const present = !width && h("p.tools", null, figures.filter(({ identity }) => identity).map(({ identity }) => personLink(identity, view)));
  return h(
    "div.screen",
    { style: { "--ratio": width && width / height } },
    picture && h("img", { src: picture, alt: "", draggable: false }),
    !picture && h(width && view.seen ? "div.absent.low" : "div.absent", null, h("p", null, view.problem), present, recorder),
    width && h("div.overlay", null, places && shapes(places, view), boxes(view, followed)),
    layers,
  );
}

/** A box is known by its id, and the order of the ids holds from frame to frame, so it keeps the focus. */
function boxes(view, followed) {
  const { figures, width, height } = view;
  const area = ({ xyxy: [left, top, right, bottom] }) => (right - left) * (bottom - top);
  return figures.toSorted((a, b) => a.identity - b.identity).map((figure, index, all) => {
    const { identity, xyxy: [left, top, right, bottom] } = figure;
    const style = {
      ...coloured(identity),
      ...at([left, top], [0, 0, width, height]),
      width: percent(right - left, width),
      height: percent(bottom - top, height),
      "--depth": figures.filter((other) => area(other) > area(figure)).length, // a small box lies on a large one
    };
    const key = `${identity} ${index - all.findIndex((other) => other.identity === identity)}`;
    const selector = followed && identity !== followed ? "a.box.holds.other" : "a.box.holds";
    return h(selector, { key, style, href: identity && personAt(identity, view), draggable: false }, identity && h("span", null, identity));
  });
}

function shapes({ zones = {}, lines = {}, ignore = [] }, { width, height }) {
  const drawn = [
    ignore.map((points) => h("polygon.mask", { points: points.join(" ") })),
    Object.values(zones).map((points) => h("polygon", { points: points.join(" ") })),
    Object.values(lines).map(([[x1, y1], [x2, y2]]) => {
      const reach = (0.05 * width) / (Math.hypot(x2 - x1, y2 - y1) || 1);
      const [dx, dy] = [(x2 - x1) * reach, (y2 - y1) * reach];
      const arrow = `m${-dy} ${dx}l${(dy + dx) / 3} ${(dy - dx) / 3}m${-(dy + dx) / 3} ${(dx - dy) / 3}l${(dy - dx) / 3} ${-(dx + dy) / 3}`;
      const middle = `M${(x1 + x2) / 2} ${(y1 + y2) / 2}`;
      return h("path", { d: `M${x1} ${y1}L${x2} ${y2}${middle}l${-dy} ${dx}${middle}${arrow}` });
    }),
  ];
  const named = [...Object.entries(zones), ...Object.entries(lines), ...ignore.map((points, n) => [`mask ${n + 1}`, points])];
  return [h("svg", { viewBox: `0 0 ${width} ${height}` }, drawn), named.map(([name, [first]]) => h("span.place", { style: at(first, [0, 0, width, height]) }, name))];
}

/** A layer that reports where it was clicked, in the units of the area that it covers. */
export function clickable(area, decimals, onpoint, ...marks) {
  const onclick = ({ clientX, clientY, currentTarget }) => {
    const [{ x, y, width, height }, [left, top, right, bottom]] = [currentTarget.getBoundingClientRect(), area];
    const point = [left + ((clientX - x) / width) * (right - left), top + ((clientY - y) / height) * (bottom - top)];
    onpoint(point.map((value) => Number(value.toFixed(decimals))));
  };
  return h("div.overlay.pins", { onclick }, marks);
}
