import { amend } from "../parts/address.js";
import { site, useAnswer } from "../parts/api.js";
import { ChangedConfig } from "../parts/config.js";
import { button, card, empty, field, h, heading, note, numberInput, problem, select } from "../parts/dom.js";
import { FEWEST_PAIRS, amendDraft, cameraField, fit, fitAll, pairsOf, readDraft, useBackdrop } from "../parts/draft.js";
import { BLANK_AREA_M, floorPlan, floorRemark, useFloor } from "../parts/floor.js";
import { at, clickable, screen } from "../parts/screen.js";

const SAME_FLOOR_M = 1; // two good calibrations put one person's feet closer than this

export function Calibration({ params }) {
  const [draft, camera] = [readDraft(), params.camera ?? site.cameras[0]?.id];
  const own = { points: [], matches: [], ...draft[camera] };
  const { points, matches, other } = own;
  const [here, there, plan] = [useBackdrop(camera, params), useBackdrop(other, params), useFloor()];
  const ask = async () => pairsOf(own) >= FEWEST_PAIRS && fit(camera, own, await fitAll(draft));
  const outcome = useAnswer(ask, [camera, draft]);
  if (!camera) return [heading("Calibration"), empty("No cameras", "They appear here with their first frame.")];

  // The grid stays where the user put it, so that a square means the same for every camera.
  const floor = plan && (plan.has_plan ? plan : { ...plan, area_m: params.grid?.split(",").map(Number) ?? BLANK_AREA_M });
  const fitted = outcome.answer?.fitted ?? [];
  const add = (side) => (point) => amendDraft(camera, { [side]: [...own[side], point] });
  const earlier = Object.entries(draft).flatMap(([id, theirs]) => (id === camera || theirs.other ? [] : (theirs.matches ?? [])));
  const target = other
    ? [there.view && screen(there.view, { places: null }, there.area && pins(there.area, 1, add("matches"), matches, { fitted })), there.controls]
    : floor && [
        floorPlan(floor, pins(floor.area_m, 2, add("matches"), matches, { fitted, earlier })),
        h("div.stack.under", null, !floor.has_plan && gridFields(floor.area_m), floor.problem && problem(floor.problem)),
      ];
  const isCalibrated = ({ id, calibrated }) => id !== camera && (calibrated || pairsOf(draft[id]) >= FEWEST_PAIRS) && draft[id]?.other !== camera;
  const options = [["", floor?.has_plan ? "Floor plan" : "Floor, in metres"], ...site.cameras.filter(isCalibrated).map(({ id }) => [id, id])];
  const against = field("Against", select(options, other, (id) => amendDraft(camera, { other: id || undefined, matches: [] })));
  const axes = !other && floor && !floor.has_plan && `. ${floorRemark(floor)}; x runs right, and y down`;
  return [
    heading("Calibration", h("div.tools", null, cameraField(camera), against)),
    h(
      "div.halves",
      null,
      card(camera, "Click a spot on the floor", here.view && screen(here.view, { places: null }, here.area && pins(here.area, 1, add("points"), points)), here.controls),
      card(other ?? "Floor", ["Click the same spot", axes], target),
      card("Points", null, pointTable(camera, own, outcome.answer?.errors_m)),
      card("Result", null, h("div.stack", { "aria-busy": outcome.isBusy }, result(outcome, pairsOf(own)))),
      Object.keys(draft).length > 0 && h(ChangedConfig, { draft }),
    ),
  ];
}

function pins(area, decimals, onpoint, points, rings = {}) {
  const marks = Object.entries(rings).map(([kind, own]) => own.map((point) => h(`span.${kind}`, { style: at(point, area) })));
  return clickable(area, decimals, onpoint, marks, points.map((point, n) => h("span.pin", { style: at(point, area) }, h("b", null, n + 1))));
}

function gridFields([left, top, right]) {
  const grid = { Left: left, Top: top, Width: Number((right - left).toFixed(2)) };
  const move = ({ Left, Top, Width }) => Width > 0 && amend({ grid: [Left, Top, Left + Width, Top + 0.75 * Width].join(",") });
  return h("div.tools", null, Object.entries(grid).map(([label, value]) => field(label, numberInput(value, (typed) => move({ ...grid, [label]: typed })))));
}

function pointTable(camera, own, errors_m) {
  const count = Math.max(own.points.length, own.matches.length);
  if (!count) return note("Choose spots that lie far apart, such as the corners of tiles and the feet of door frames. You can then type exact values here.");
  const inputs = (side, n, name) =>
    own[side][n]?.map((value, axis) => {
      const commit = (typed) => amendDraft(camera, { [side]: own[side].with(n, own[side][n].with(axis, typed)) });
      return numberInput(value, commit, { "aria-label": `${name} ${n + 1} ${"xy"[axis]}` });
    });
  const rows = Array.from({ length: count }, (_, n) => {
    const remove = () => amendDraft(camera, { points: own.points.toSpliced(n, 1), matches: own.matches.toSpliced(n, 1) });
    const cells = [inputs("points", n, "Point"), inputs("matches", n, "Match")].map((pair) => h("td", null, h("div.pair", null, pair)));
    const error = h("td.number.error", null, errors_m?.[n] !== undefined && `${errors_m[n].toFixed(2)} m`);
    return h("tr", null, h("td.number", null, n + 1), cells, error, h("td", null, button("✕", remove, "quiet", { "aria-label": `Remove pair ${n + 1}` })));
  });
  return h("table.points", null, h("tr", null, ["", "Camera (px)", `Match (${own.other ? "px" : "m"})`, "Error", ""].map((name) => h("th", null, name))), rows);
}

function result({ answer, error }, pairs) {
  if (error) return problem(error.message);
  if (!answer) return note(`${Math.min(pairs, FEWEST_PAIRS)} of the ${FEWEST_PAIRS} pairs that a fit needs. With five or more you also see its error.`);
  const others = Object.entries(answer.apart_m).map(([id, apart_m]) => {
    const finding = `This camera and ${id} put the same person ${apart_m.toFixed(2)} m apart.`;
    return apart_m < SAME_FLOOR_M ? h("p.apart", null, finding) : h("p.apart.problem", null, finding, " They do not share one floor: check that both use the same origin and axes.");
  });
  return [
    answer.error_m === null
      ? note("Four pairs always fit exactly. Add a fifth to see the error.")
      : h("p", null, h("b.large", null, `${answer.error_m.toFixed(2)} m`), " typical error among these pairs. Rings show where the fit puts each point."),
    others.length ? others : note("Nothing checks it against another camera, since no calibrated one saw the same people at the same time."),
  ];
}
