import { amend, link } from "../parts/address.js";
import { get, site, useAnswer } from "../parts/api.js";
import { counted, empty, h, heading, note, problem, sentence } from "../parts/dom.js";
import { dots, floorPlan, floorRemark, useFloor } from "../parts/floor.js";
import { SitePlayer } from "../parts/player.js";
import { getView, screen } from "../parts/screen.js";
import { middle, moment, span } from "../parts/time.js";

const PER_PAGE = 12;
const LIVE_MS = 400;
const FLOOR_MS = 5000; // with no plan, a live site's floor grows with where people walk
const STATES = { idle: "Not being fed", unknown: "No answer" };

export function Cameras({ params }) {
  const first = PER_PAGE * Number(params.page ?? 0);
  const ids = site.cameras.slice(first, first + PER_PAGE).map(({ id }) => id);
  const opening_s = useAnswer(() => somebodyInView().catch(() => site.start_s ?? 0), [site.live, site.end_s === null]).answer;
  const time_s = params.time_s ? Number(params.time_s) : site.live ? undefined : opening_s;
  const isLive = site.live && time_s === undefined;
  const isReady = isLive || time_s !== undefined;
  const shown = useAnswer(() => isReady && Promise.all(ids.map((id) => getView(id, time_s))), [ids, time_s, isReady], isLive && LIVE_MS);
  const health = useAnswer(() => get("cameras"), [ids, site.live || site.end_s], site.live && LIVE_MS);
  const floor = useFloor(site.cameras.some((camera) => camera.calibrated), site.live && FLOOR_MS);

  // The last picture of a server that is lost is not the present.
  const error = shown.error ?? (isLive && site.isLost && new Error("The server does not answer."));
  const views = (!error && shown.answer) || null;
  const tiles = ids.map((id) => {
    const view = views?.find((own) => own.camera === id) ?? { figures: [], problem: error?.message };
    return tile(id, view, health.error || site.isLost ? { state: "unknown" } : health.answer?.find((own) => own.camera === id));
  });
  const ground = floor && h("figure.tile", null, caption("Floor", note(floorRemark(floor))), floorPlan(floor, dots(floor, views ?? [])), floor.problem && problem(floor.problem));
  const seek = (to_s) => amend({ time_s: to_s?.toFixed(2) });
  return [
    heading("Cameras", note(views && headCount(views))),
    isReady && site.end_s !== null && h("div.card.controls", null, h(SitePlayer, { views, time_s, seek })),
    ids.length ? h("div.tiles", null, tiles, ground) : empty("No cameras", "They appear here with their first frame."),
    site.cameras.length > PER_PAGE && pages(first, params),
  ];
}

/** Recordings often begin with empty rooms, so they open on the middle of somebody's visit. */
async function somebodyInView() {
  if (site.live) return undefined;
  const { people } = await get("people");
  const longest = people.toSorted((a, b) => b.seen_s - a.seen_s)[0];
  const visit = longest && (await get(`people/${longest.identity}`)).visits[0];
  return visit ? middle(visit) : (site.start_s ?? 0);
}

function headCount(views) {
  const blind = views.filter((view) => !view.seen).length;
  if (blind === views.length) return "No camera has footage";
  const known = new Set(views.flatMap((view) => view.figures.map((figure) => figure.identity)).filter(Boolean));
  const people = Math.max(known.size, ...views.map((view) => view.figures.length)); // some have no id yet
  const where = views.length < site.cameras.length ? " of these cameras" : "";
  return `${people ? counted(people, "person", "people") : "Nobody"} in view${where}${blind ? ` · ${counted(blind, "camera has", "cameras have")} no footage` : ""}`;
}

const caption = (title, remark) => h("figcaption", null, h("h2", null, title), remark);

function tile(id, view, health) {
  const state = health && h(`span.state.${health.state}`, null, STATES[health.state] ?? sentence(health.state));
  return h("figure.tile", { key: id }, caption(id, state), screen(view), note(health && describe(health).filter(Boolean).join(" · ")));
}

function describe({ state, problem, start_s, end_s, frames, delay_s, dropped, connections }) {
  if (state === "unknown") return [];
  if (state === "recorded" || state === "damaged") {
    return [end_s === null ? "Not read yet" : span(start_s, end_s), frames && counted(frames, "frame"), problem];
  }
  if (state !== "up" || delay_s === null) return [problem, end_s === null ? "Never seen" : `Last seen ${moment(end_s)}`];
  return [`${delay_s.toFixed(1)} s behind`, counted(frames, "frame"), `${dropped} dropped`, counted(connections, "connection")];
}

function pages(first, params) {
  const links = Array.from({ length: Math.ceil(site.cameras.length / PER_PAGE) }, (_, page) =>
    h(page * PER_PAGE === first ? "a.button.primary" : "a.button", { href: link("cameras", { ...params, page }) }, page + 1),
  );
  return h("div.tools.more", null, links);
}
