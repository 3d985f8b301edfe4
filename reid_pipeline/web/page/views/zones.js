// Drawing a camera's zones, lines and masks. The address holds the corners of the shape that is being drawn.
import { amend } from "../parts/address.js";
import { site } from "../parts/api.js";
import { ChangedConfig } from "../parts/config.js";
import { Typed, button, card, empty, h, heading, note, sentence, toast } from "../parts/dom.js";
import { amendDraft, cameraField, readDraft, useBackdrop } from "../parts/draft.js";
import { at, clickable, screen } from "../parts/screen.js";

const NEAR = 0.015; // of the picture's width: a click this near to a corner or an edge is on it
const KINDS = {
  zone: { key: "zones", fewest: 3, most: Infinity, hint: "Click its corners on the floor, and then the first again. People are in it by their feet" },
  line: { key: "lines", fewest: 2, most: 2, hint: "Click its two ends on the floor. The arrow points in" },
  mask: { key: "ignore", fewest: 3, most: Infinity, hint: "Click its corners, and then the first again. A box whose centre is in it is not tracked" },
};

export function Zones({ params }) {
  const [draft, camera] = [readDraft(), params.camera ?? site.cameras[0]?.id];
  const { view, area, controls } = useBackdrop(camera, params);
  if (!camera) return [heading("Zones"), empty("No cameras", "They appear here with their first frame.")];
  const places = { ...site.cameras.find(({ id }) => id === camera), ...draft[camera] };
  const [kind, corners] = [params.kind ?? "zone", JSON.parse(params.corners ?? "[]")];
  const { fewest, most, hint } = KINDS[kind];
  const setCorners = (all) => amend({ corners: all.length ? JSON.stringify(all) : null });

  function finish(points) {
    const shapes = shapesOf(places, kind);
    let number = 1;
    while (shapes.some(([name]) => name === `${kind} ${number}`)) number++;
    store(camera, kind, [...shapes, [`${kind} ${number}`, points]]);
    setCorners([]);
  }

  function onpoint(clicked) {
    const point = clicked.map((value, axis) => [0, area[2 + axis]].find((edge) => Math.abs(edge - value) < NEAR * area[2]) ?? value);
    const isRepeated = [corners[0], corners.at(-1)].some((corner) => corner && Math.hypot(corner[0] - point[0], corner[1] - point[1]) < NEAR * area[2]);
    if (isRepeated) return corners.length >= fewest && finish(corners);
    return (corners.length + 1 === most ? finish : setCorners)([...corners, point]);
  }

  const outline = area && h("svg", { viewBox: area.join(" ") }, h("polyline", { points: corners.join(" ") }));
  const canvas = view && screen(view, { places }, area && clickable(area, 0, onpoint, outline, corners.map((point) => h("span.pin", { style: at(point, area) }))));
  const kinds = Object.keys(KINDS).map((own) => button(sentence(own), () => amend({ kind: own, corners: null }), own === kind && "primary", { "aria-pressed": own === kind }));
  const steps = [corners.length > 0 && button("Undo corner", () => setCorners(corners.slice(0, -1))), corners.length >= fewest && button("Finish", () => finish(corners))];
  const rows = Object.keys(KINDS).map((own) => shapesOf(places, own).map((_, n, shapes) => row(camera, own, shapes, n)));
  return [
    heading("Zones", h("div.tools", null, cameraField(camera))),
    h(
      "div.halves.drawing",
      null,
      card(camera, null, h("div.tools.over", null, kinds), canvas, h("div.tools.under", null, steps, note(`${hint}.`)), controls),
      card("Zones, lines and masks", null, rows.flat().length ? h("ul.rows.shapes", null, rows) : note("This camera has none yet.")),
      Object.keys(draft).length > 0 && h(ChangedConfig, { draft }),
    ),
  ];
}

/** Returns pairs of a name and its points. In the config, masks have no names. */
function shapesOf(places, kind) {
  const own = places[KINDS[kind].key] ?? [];
  return kind === "mask" ? own.map((points, n) => [`mask ${n + 1}`, points]) : Object.entries(own);
}

function store(camera, kind, shapes) {
  amendDraft(camera, { [KINDS[kind].key]: kind === "mask" ? shapes.map(([, points]) => points) : Object.fromEntries(shapes) });
}

function row(camera, kind, shapes, n) {
  const [[name, points], { fewest, most }] = [shapes[n], KINDS[kind]];
  const replace = (...shape) => store(camera, kind, shapes.with(n, shape));
  const rename = (text) => (text && shapes.every(([other], m) => other !== text || m === n) ? replace(text, points) : toast(`Give each ${kind} a name of its own.`));
  const move = (text) => {
    const numbers = text.match(/-?\d+(\.\d+)?/g)?.map(Number) ?? [];
    const typed = Array.from({ length: numbers.length / 2 }, (_, m) => numbers.slice(2 * m, 2 * m + 2));
    if (numbers.length % 2 === 0 && fewest <= typed.length && typed.length <= most) replace(name, typed);
    else toast(`A ${kind} has ${fewest}${most > fewest ? " or more" : ""} points, each as x,y.`);
  };
  return h(
    "li",
    null,
    h("span.tag", null, sentence(kind)),
    kind === "mask" ? h("span.name", null, name) : h(Typed, { class: "name", "aria-label": `Name of ${kind} ${n + 1}`, value: name, commit: rename }),
    kind === "line" && button("Flip", () => replace(name, points.toReversed()), "quiet"),
    button("✕", () => store(camera, kind, shapes.toSpliced(n, 1)), "quiet", { "aria-label": `Remove ${name}` }),
    h(Typed, { class: "corners", "aria-label": `Points of ${kind} ${n + 1}`, value: points.join("  "), commit: move }),
  );
}
