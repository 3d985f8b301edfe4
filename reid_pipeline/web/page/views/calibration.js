import { call, get, go, link, ofCamera, site } from "../parts/api.js";
import { button, card, field, fill, h, heading, note, percent, select, toast } from "../parts/dom.js";
import { floorPlan } from "../parts/floor.js";
import { screen, transport } from "../parts/screen.js";

const FEWEST = 4;
const BLANK_FLOOR = { area_m: [-1, -1, 15, 11], has_plan: false };

export async function calibration({ camera = site.cameras[0].id, other }, signal) {
  const floor = await get("floor");
  const own = await cameraSide(camera, update);
  const target = other ? await cameraSide(other, update) : floorSide(floor.area_m ? floor : BLANK_FLOOR, update);
  const [table, outcome] = [h("div"), h("div.stack")];
  let asked = 0;

  async function update(keepTable) {
    const [turn, pairs] = [++asked, Math.min(own.points.length, target.points.length)];
    const body = { points: own.points.slice(0, pairs), matches: target.points.slice(0, pairs), other };
    const fit = pairs >= FEWEST && (await call("POST", ofCamera(camera, "calibration"), {}, body).catch((error) => error));
    if (turn !== asked) return;
    own.draw();
    target.draw(fit.fitted);
    if (!keepTable) fill(table, pointTable(own, target, other ? "px" : "m", update));
    table.querySelectorAll(".error").forEach((cell, n) => fill(cell, fit.errors_m?.[n] !== undefined && `${fit.errors_m[n].toFixed(2)} m`));
    fill(outcome, result(fit, pairs, camera));
  }

  await update();
  const player = !site.live && site.end_s !== null && transport(site.start_s, site.end_s, signal, (time_s) => Promise.all([own.show(time_s), target.show?.(time_s)]));
  if (player) await player.seek(site.start_s);
  const others = site.cameras.filter(({ id, calibrated }) => calibrated && id !== camera).map(({ id }) => [id, id]);
  const choices = h(
    "div.tools",
    null,
    field("Camera", select(site.cameras.map(({ id }) => [id, id]), camera, (id) => go(link("calibration", { camera: id })))),
    field("Against", select([["", floor.has_plan ? "Floor plan" : "Floor, in metres"], ...others], other, (id) => go(link("calibration", { camera, other: id })))),
  );
  return [
    heading("Calibration", choices),
    h(
      "div.halves",
      null,
      card(camera, "Click a spot on the floor", own.element, player && player.element),
      card(other ?? "Floor", ["Click the same spot", target.remark && `. ${target.remark}`], target.element),
      card("Points", null, table),
      card("Result", null, outcome),
    ),
  ];
}

async function cameraSide(camera, changed) {
  const view = screen({ bare: true });
  const { width, height } = await view.show(camera);
  return { ...clickable(view.element, width && [0, 0, width, height], 1, changed), show: (time_s) => view.show(camera, time_s) };
}

function floorSide(floor, changed) {
  const { element, remark } = floorPlan(floor);
  return { ...clickable(element, floor.area_m, 2, changed), remark };
}

/** Collects the points that are clicked on an element, in the units of the area that it shows. */
function clickable(element, area, decimals, changed) {
  const [points, pins] = [[], h("div.overlay.pins")];
  if (!area) return { element, points, draw() {} };
  const [left, top, right, bottom] = area;
  const at = ([x, y]) => ({ left: percent(x - left, right - left), top: percent(y - top, bottom - top) });
  pins.addEventListener("click", ({ clientX, clientY }) => {
    const shown = pins.getBoundingClientRect();
    const point = [left + ((clientX - shown.left) / shown.width) * (right - left), top + ((clientY - shown.top) / shown.height) * (bottom - top)];
    points.push(point.map((value) => Number(value.toFixed(decimals))));
    changed();
  });
  element.append(pins);
  const draw = (fitted = []) =>
    fill(pins, fitted.map((point) => h("span.fitted", { style: at(point) })), points.map((point, n) => h("span.pin", { style: at(point) }, h("b", null, n + 1))));
  return { element, points, draw };
}

function pointTable(own, target, unit, update) {
  const count = Math.max(own.points.length, target.points.length);
  if (!count) return note("Choose spots that lie far apart, such as the corners of tiles and the feet of door frames. You can then type exact values here.");
  const inputs = (point, name) =>
    point?.map((value, axis) => {
      const onchange = (event) => {
        point[axis] = Number(event.target.value);
        update(true);
      };
      return h("input", { type: "number", step: "any", value, onchange, "aria-label": `${name} ${"xy"[axis]}` });
    });
  const rows = Array.from({ length: count }, (_, n) => {
    const remove = () => {
      for (const side of [own, target]) side.points.splice(n, 1);
      return update();
    };
    const cells = [inputs(own.points[n], `Point ${n + 1}`), inputs(target.points[n], `Match ${n + 1}`)].map((pair) => h("td", null, h("div.pair", null, pair)));
    return h("tr", null, h("td.number", null, n + 1), cells, h("td.number.error"), h("td", null, button("✕", remove, "quiet")));
  });
  return h("table.points", null, h("tr", null, ["", "Camera (px)", `Match (${unit})`, "Error", ""].map((name) => h("th", null, name))), rows);
}

function result(fit, pairs, camera) {
  if (!fit) return note(`${pairs} of the ${FEWEST} pairs that a fit needs. With five or more you also see its error.`);
  if (fit instanceof Error) return h("p.problem", { role: "alert" }, fit.message);
  const yaml = h("pre", null, fit.yaml);
  const copy = async () => {
    getSelection().selectAllChildren(yaml); // the clipboard is closed to pages on plain HTTP
    await navigator.clipboard?.writeText(fit.yaml).then(() => toast("Copied."));
  };
  return [
    fit.error_m === null ? note("Four pairs always fit exactly. Add a fifth to see the error.") : h("p", null, h("b.large", null, `${fit.error_m.toFixed(2)} m`), " typical error. Rings show where the fit puts each point."),
    note(`Add this to the entry of ${camera} in cameras.yaml:`),
    yaml,
    h("div.tools", null, button("Copy", copy)),
  ];
}
