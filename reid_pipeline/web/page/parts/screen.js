// A camera's picture with its boxes, zones and lines, and the controls that move it through time.
import { get, link, ofCamera, pause, site } from "./api.js";
import { fill, h, percent, svg } from "./dom.js";
import { coloured, personLink } from "./portraits.js";
import { moment } from "./time.js";

const FRAME_MS = 100;

/** `show(camera, time_s)` draws a moment, or with no time the newest, and returns it. */
export function screen({ followed, bare } = {}) {
  const [picture, overlay] = [h("img", { alt: "", draggable: "false" }), h("div.overlay")];
  const element = h("div.screen", null, picture, overlay);
  let asked = 0;

  async function show(camera, time_s) {
    const turn = ++asked;
    const view = await get(ofCamera(camera, "view"), { time_s });
    if (turn !== asked) return view;
    picture.hidden = !view.picture;
    if (!view.picture) {
      const recorder = view.playback && h("a.button", { href: view.playback, target: "_blank" }, "Open in the recorder");
      const present = view.figures.filter((figure) => figure.identity).map((figure) => personLink(figure.identity));
      fill(overlay, h("div.absent", null, h("p", null, view.problem), !bare && present.length > 0 && h("p.tools", null, present), recorder));
      return view;
    }
    picture.src = view.picture;
    element.style.setProperty("--ratio", view.width / view.height);
    fill(overlay, !bare && [places(camera, view), view.figures.map((figure) => box(figure, camera, view, followed))]);
    return view;
  }

  return { element, show };
}

function box({ identity, xyxy: [left, top, right, bottom] }, camera, { width, height, time_s }, followed) {
  const style = {
    ...coloured(identity),
    left: percent(left, width),
    top: percent(top, height),
    width: percent(right - left, width),
    height: percent(bottom - top, height),
  };
  const href = identity && link(`people/${identity}`, { camera, time_s: time_s.toFixed(2) });
  // On the press, since a box that plays is replaced before a click can end.
  const onpointerdown = (event) => href && event.pointerType === "mouse" && !event.button && (location.hash = href);
  const selector = followed && identity !== followed ? "a.box.other" : "a.box";
  return h(selector, { href, style, onpointerdown }, identity && h("span", null, identity));
}

function places(camera, { width, height }) {
  const { zones, lines } = site.cameras.find(({ id }) => id === camera);
  const shapes = [
    Object.values(zones).map((points) => svg("polygon", { points: points.join(" ") })),
    Object.values(lines).map(([[x1, y1], [x2, y2]]) => {
      const reach = (0.05 * width) / Math.hypot(x2 - x1, y2 - y1);
      const [dx, dy] = [(x2 - x1) * reach, (y2 - y1) * reach];
      const arrow = `m${-dy} ${dx}l${(dy + dx) / 3} ${(dy - dx) / 3}m${-(dy + dx) / 3} ${(dx - dy) / 3}l${(dy - dx) / 3} ${-(dx + dy) / 3}`;
      const middle = `M${(x1 + x2) / 2} ${(y1 + y2) / 2}`;
      return svg("path", { d: `M${x1} ${y1}L${x2} ${y2}${middle}l${-dy} ${dx}${middle}${arrow}` });
    }),
  ];
  const names = [...Object.entries(zones), ...Object.entries(lines)].map(([name, [[x, y]]]) =>
    h("span.place", { style: { left: percent(x, width), top: percent(y, height) } }, name),
  );
  return [svg("svg", { viewBox: `0 0 ${width} ${height}` }, shapes), names];
}

/** Play, pause and a slider. `draw(time_s)` is never called twice at once: what it has no time for is skipped. */
export function transport(start_s, end_s, signal, draw) {
  const slider = h("input", { type: "range", min: start_s, max: end_s, step: "any", "aria-label": "Time" });
  const [toggle, time] = [h("button.play", { "aria-label": "Play or pause", "aria-pressed": "false" }), h("output")];
  let drawing = Promise.resolve();
  let [wanted_s, plays] = [start_s, 0];

  function seek(time_s) {
    slider.value = wanted_s = Math.min(Math.max(time_s, start_s), end_s);
    time.textContent = moment(wanted_s);
    const own_s = wanted_s;
    return (drawing = drawing.catch(() => {}).then(() => own_s === wanted_s && draw(own_s)));
  }

  async function play(isOn = true) {
    const turn = ++plays;
    toggle.ariaPressed = isOn;
    if (isOn && wanted_s >= end_s) wanted_s = start_s;
    try {
      for (let step_s = 0; isOn && turn === plays && wanted_s < end_s && !signal.aborted; ) {
        const before = performance.now();
        await Promise.all([seek(wanted_s + step_s), pause(FRAME_MS)]);
        step_s = (performance.now() - before) / 1000;
      }
    } finally {
      if (turn === plays) toggle.ariaPressed = false;
    }
  }

  toggle.addEventListener("click", () => play(toggle.ariaPressed !== "true"));
  slider.addEventListener("input", () => seek(Number(slider.value)));
  return { element: h("div.transport", null, toggle, slider, time), seek, play };
}
