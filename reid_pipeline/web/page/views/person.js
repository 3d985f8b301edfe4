import { get, link } from "../parts/api.js";
import { askForget, askMerge, askSplit, tagStaff } from "../parts/correcting.js";
import { button, card, counted, fill, h, note, percent } from "../parts/dom.js";
import { floorPlan, getFloor } from "../parts/floor.js";
import { coloured, staffTag, thumbnail } from "../parts/portraits.js";
import { screen, transport } from "../parts/screen.js";
import { clock, duration, moment, span } from "../parts/time.js";

const CUES = { appearance: "look", continuity: "same track", floor: "floor position", transit: "walking time", at_once: "seen at once", prior: "crowd" };
const BY_HAND = { merged: "Merged by hand", split: "Split off by hand" };
const DOUBTFUL = 0.7;

export async function person(params, signal) {
  const { aliases, visits, paths, ...journey } = await get(`people/${encodeURIComponent(params.identity)}`);
  const person = { ...journey.person, seen: journey.revision }; // a correction is refused if they have changed since
  const floor = paths.length > 0 && (await getFloor());
  const plan = floor?.area_m && floorPlan(floor);
  if (plan) plan.drawPaths(person.identity, paths);
  const [view, caption] = [screen({ followed: person.identity }), h("span")];
  const lanes = timeline(person, visits, jump);
  let camera = params.camera ?? visits[0].camera;

  // The footage follows the person from camera to camera.
  const player = transport(person.start_s, person.end_s, signal, async (time_s) => {
    const here = visits.filter((visit) => visit.start_s <= time_s && time_s <= visit.end_s).map((visit) => visit.camera);
    if (here.length && !here.includes(camera)) camera = here[0];
    const { figures } = await view.show(camera, time_s);
    fill(caption, camera);
    lanes.mark(time_s);
    if (plan) plan.drawPeople(figures.filter((figure) => figure.identity === person.identity));
  });

  async function jump(to, time_s, isScrolledTo = true) {
    camera = to;
    player.play(false);
    await player.seek(time_s);
    if (isScrolledTo) footage.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  const footage = card("Footage", caption, view.element, player.element);
  await player.seek(Number(params.time_s ?? middle(visits[0])));
  const canSplit = visits.flatMap((visit) => visit.sightings).length > 1;
  const steps = visits.map((visit, index) => step(person, visit, visits[index - 1], jump, canSplit));
  return [
    header(person, aliases, visits),
    h(
      "div.journey",
      { style: coloured(person.identity) },
      h("div.wide", null, card("Timeline", "Click to see that moment", lanes.element)),
      h("div.stack.aside", null, footage, plan && card("Path", plan.remark, plan.element)),
      card("Visits", "With the evidence for each link, as log odds", h("ol.visits", null, steps)),
    ),
  ];
}

const middle = ({ start_s, end_s }) => (start_s + end_s) / 2;

function header(person, aliases, visits) {
  const facts = [span(person.start_s, person.end_s), `${duration(person.seen_s)} in view`, counted(visits.length, "visit")];
  if (aliases.length) facts.push(`also seen as ${aliases.join(", ")}`);
  const title = h("h1", null, `Person ${person.identity} `, staffTag(person.staff));
  return h(
    "header.heading",
    null,
    h("div.beside", null, thumbnail(person.clip), h("div", null, title, note(facts.join(" · ")))),
    h(
      "div.tools",
      null,
      h("a.button", { href: link("search", { like: person.identity }) }, "Find similar"),
      button("Merge", () => askMerge(person)),
      !person.staff && button("Tag as staff", () => tagStaff(person)),
      button("Forget", () => askForget(person), "caution"),
    ),
  );
}

function timeline({ start_s, end_s, cameras }, visits, jump) {
  const length_s = end_s - start_s || 1;
  const element = h("div.timeline");
  for (const camera of cameras) {
    const bars = visits.filter((visit) => visit.camera === camera).map((visit) => {
      const style = { left: percent(visit.start_s - start_s, length_s), width: percent(visit.end_s - visit.start_s, length_s) };
      const onclick = ({ detail, offsetX, target }) => {
        const share = detail ? offsetX / target.offsetWidth : 0.5; // a key has no position
        jump(camera, visit.start_s + share * (visit.end_s - visit.start_s));
      };
      return h("button", { style, onclick, title: `${camera}, ${span(visit.start_s, visit.end_s)}` });
    });
    element.append(h("small", { title: camera }, camera), h("div.lane", null, bars));
  }
  element.append(h("div.ticks.note", null, h("span", null, moment(start_s)), h("span", null, moment(end_s))));
  return { element, mark: (time_s) => element.style.setProperty("--now", percent(time_s - start_s, length_s)) };
}

/** A visit's sightings, of which the chosen one is explained. At first that is the one that began it. */
function step(person, visit, before, jump, canSplit) {
  const { camera, start_s, end_s, playback, sightings } = visit;
  const recorder = playback && h("a", { href: playback, target: "_blank" }, "Recorder");
  const [explained, hasChoice] = [h("div.sighting"), sightings.length > 1];

  function explain(sighting) {
    const { startup, track, clip } = sighting;
    const similar = link("search", { seen_by: camera, startup, track, time_s: middle(sighting), clip });
    const split = canSplit && button("Split", () => askSplit(person, camera, sighting), "quiet");
    fill(
      explained,
      h("div", null, grounds(sighting.link), cues(sighting.link)),
      h("div.tools", null, h("a.button.quiet", { href: similar }, "Search"), split),
    );
    strip.forEach((choice, n) => (choice.ariaPressed = hasChoice && sightings[n] === sighting));
  }

  const strip = sightings.map((sighting) => {
    const onclick = () => {
      explain(sighting);
      return jump(camera, middle(sighting), !hasChoice);
    };
    const title = `${duration(sighting.end_s - sighting.start_s)} from ${clock(sighting.start_s)}`;
    return h("button.watch", { onclick, title }, thumbnail(sighting.clip), hasChoice && confidence(sighting.link));
  });
  explain(sightings[0]);
  return h(
    "li",
    null,
    h("header", null, h("h3", null, camera), note(`${arrival(visit, before)} · ${duration(end_s - start_s)} from ${clock(start_s)}`), recorder),
    h("div.strip", null, strip, explained),
  );
}

function arrival(visit, before) {
  if (!before) return "First seen";
  const gap_s = visit.start_s - before.end_s;
  if (before.camera === visit.camera) return `Back after ${duration(gap_s)}`;
  return gap_s > 0 ? `${duration(gap_s)} after ${before.camera}` : `While in ${before.camera}`;
}

function confidence(cause) {
  if (!cause || cause.corrected || cause.kind === "new" || cause.confidence === null) return null;
  return h(cause.confidence < DOUBTFUL ? "b.doubtful" : "b", null, `${Math.round(100 * cause.confidence)}%`);
}

function grounds(cause) {
  if (cause?.corrected) return h("p", null, BY_HAND[cause.kind] ?? "Corrected by hand");
  const share = confidence(cause);
  if (!share) return h("p", null, cause?.kind === "new" ? "Given a new id" : "Linked");
  return h("p", null, share, cause.kind === "matched" ? " confidence" : " confidence, on a later look");
}

function cues(cause) {
  const entries = Object.entries(cause?.kind === "new" ? {} : (cause?.evidence ?? {})).filter(([, odds]) => Math.abs(odds) >= 0.05);
  const chip = ([cue, odds]) => h(odds < 0 ? "span.cue.against" : "span.cue", null, `${CUES[cue] ?? cue} `, h("b", null, `${odds < 0 ? "−" : "+"}${Math.abs(odds).toFixed(1)}`));
  return h("p.cues", null, entries.map(chip));
}
