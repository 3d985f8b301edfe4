import { get, link, poll, site } from "../parts/api.js";
import { counted, fill, h, heading, note, sentence } from "../parts/dom.js";
import { floorPlan, getFloor } from "../parts/floor.js";
import { screen, transport } from "../parts/screen.js";
import { duration, moment } from "../parts/time.js";

const PER_PAGE = 12;
const LIVE_MS = 400;

export async function cameras(params, signal) {
  const first = PER_PAGE * Number(params.page ?? 0);
  const tiles = site.cameras.slice(first, first + PER_PAGE).map(({ id }) => tile(id));
  const floor = site.cameras.some((camera) => camera.calibrated) && (await getFloor());
  const plan = floor?.area_m && floorPlan(floor);
  const inView = note();

  async function draw(time_s) {
    const views = await Promise.all(tiles.map((own) => own.show(time_s)));
    const figures = views.flatMap((view) => view.figures);
    const known = new Set(figures.map((figure) => figure.identity).filter(Boolean));
    const people = Math.max(known.size, ...views.map((view) => view.figures.length)); // some have no id yet
    fill(inView, people ? `${people} ${people === 1 ? "person" : "people"} in view` : "Nobody in view");
    if (plan) plan.drawPeople(figures);
  }

  async function report() {
    for (const health of await get("cameras")) tiles.find((own) => own.id === health.camera)?.report(health);
  }

  const player = !site.live && site.end_s !== null && transport(site.start_s, site.end_s, signal, draw);
  await Promise.all([report(), player ? player.seek(Number(params.time_s ?? (await somebodyInView()))) : draw()]);
  if (!player) poll(signal, LIVE_MS, () => Promise.all([report(), draw()]));
  const ground = plan && h("figure.tile", null, h("figcaption", null, h("h2", null, "Floor"), note(plan.remark)), plan.element);
  return [
    heading("Cameras", inView),
    player && h("div.card.controls", null, player.element),
    h("div.tiles", null, tiles.map((own) => own.element), ground || null),
    site.cameras.length > PER_PAGE && pages(first),
  ];
}

/** Recordings often begin with empty rooms, so they open on the middle of somebody's visit. */
async function somebodyInView() {
  const { people } = await get("people");
  const longest = people.toSorted((a, b) => b.seen_s - a.seen_s)[0];
  const visit = longest && (await get(`people/${longest.identity}`)).visits[0];
  return visit ? (visit.start_s + visit.end_s) / 2 : site.start_s;
}

function tile(id) {
  const [view, state, details] = [screen(), h("span"), note()];
  return {
    id,
    element: h("figure.tile", null, h("figcaption", null, h("h2", null, id), state), view.element, details),
    show: (time_s) => view.show(id, time_s),
    report(health) {
      state.className = `state ${health.state}`;
      fill(state, sentence(health.state));
      fill(details, describe(health).filter(Boolean).join(" · "));
    },
  };
}

function describe({ state, problem, start_s, end_s, frames, delay_s, dropped, connections }) {
  if (state === "recorded" || state === "damaged") {
    return [end_s === null ? "Not read yet" : duration(end_s - start_s), frames && counted(frames, "frame"), problem];
  }
  if (state !== "up" || delay_s === null) return [problem, end_s === null ? "Never seen" : `Last seen ${moment(end_s)}`];
  return [`${delay_s.toFixed(1)} s behind`, counted(frames, "frame"), `${dropped} dropped`, counted(connections, "connection")];
}

function pages(first) {
  const links = Array.from({ length: Math.ceil(site.cameras.length / PER_PAGE) }, (_, page) =>
    h(page * PER_PAGE === first ? "a.button.primary" : "a.button", { href: link("cameras", { page }) }, page + 1),
  );
  return h("div.tools.more", null, links);
}
