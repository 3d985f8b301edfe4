import { amend, link } from "../parts/address.js";
import { get, useAnswer } from "../parts/api.js";
import { StaleVideos, askForget, askMerge, askSplit, tagStaff } from "../parts/correcting.js";
import { answered, button, card, counted, h, note, percent, problem } from "../parts/dom.js";
import { dots, floorPlan, floorRemark, useFloor, walks } from "../parts/floor.js";
import { Player } from "../parts/player.js";
import { coloured, staffTag, thumbnail } from "../parts/portraits.js";
import { getView, screen } from "../parts/screen.js";
import { clock, duration, middle, moment, span } from "../parts/time.js";
import { useMemo, useState } from "../vendor/hooks.js";

const CUES = { appearance: "look", continuity: "same track", floor: "floor position", transit: "walking time", at_once: "seen at once", prior: "crowd" };
const BY_HAND = { merged: "Merged by hand", split: "Split off by hand" };
const DOUBTFUL = 0.7;

export function Person({ params }) {
  const journey = useAnswer(() => get(`people/${encodeURIComponent(params.identity)}`), []);
  return answered(journey, (answer) => h(Journey, { ...answer, params }));
}

function Journey({ person: own, revision, aliases, visits, paths, params }) {
  const person = { ...own, seen: revision }; // a correction is refused if they have changed since
  const { identity, start_s, end_s } = person;
  const time_s = Math.min(Math.max(Number(params.time_s ?? middle(visits[0])), start_s), end_s);
  const camera = person.cameras.includes(params.camera) ? params.camera : following(visits, time_s, visits[0].camera);
  const { answer: view, error } = useAnswer(() => getView(camera, time_s), [camera, time_s]);
  const floor = useFloor(paths.length > 0);

  // The footage follows the person from camera to camera, and skips the time in which none sees them.
  const seek = (to_s) => amend({ camera: following(visits, to_s, camera), time_s: to_s.toFixed(2) });
  const skip = (next_s) => Math.max(next_s, visits.find((visit) => visit.end_s >= next_s)?.start_s ?? Infinity);
  const marks = { people: visits.map((visit) => [visit.start_s, visit.end_s]) };
  const picture = screen(view ?? { figures: [], problem: error?.message }, { followed: identity });
  const footage = card("Footage", view?.camera, picture, h("div.under", null, h(Player, { start_s, end_s, time_s, seek, skip, marks })));
  const spots = view ? [{ ...view, figures: view.figures.filter((figure) => figure.identity === identity) }] : [];
  const path = floor && card("Path", floorRemark(floor), floorPlan(floor, walks(floor, identity, paths), dots(floor, spots)), floor.problem && problem(floor.problem));

  // These two stay as they are while the footage plays.
  const lanes = useMemo(() => timeline(person, visits), [visits]);
  const canSplit = visits.flatMap((visit) => visit.sightings).length > 1;
  const steps = useMemo(() => visits.map((visit, n) => h(Step, { key: `${visit.camera} ${visit.start_s}`, person, visit, before: visits[n - 1], canSplit })), [visits]);
  return [
    header(person, aliases, visits),
    h(StaleVideos),
    h(
      "div.journey",
      { style: { ...coloured(identity), "--now": percent(time_s - start_s, end_s - start_s || 1) } },
      h("div.wide", null, card("Timeline", "Click to see that moment", lanes)),
      h("div.stack.aside", null, footage, path),
      card("Visits", "With the evidence for each link, as log odds", h("ol.visits", null, steps)),
    ),
  ];
}

/** Returns a camera that sees the person at this time, which is the current one for as long as it can be. */
function following(visits, time_s, current) {
  const here = visits.filter((visit) => visit.start_s <= time_s && time_s <= visit.end_s).map((visit) => visit.camera);
  return here.includes(current) ? current : (here[0] ?? current);
}

function jump(camera, time_s, isScrolledTo = true) {
  amend({ camera, time_s: time_s.toFixed(2) });
  if (isScrolledTo) document.querySelector(".aside .card").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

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

function timeline({ start_s, end_s, cameras }, visits) {
  const length_s = end_s - start_s || 1;
  const lanes = cameras.map((camera) => {
    const bars = visits.filter((visit) => visit.camera === camera).map((visit) => {
      const style = { left: percent(visit.start_s - start_s, length_s), width: percent(visit.end_s - visit.start_s, length_s) };
      const onclick = ({ detail, offsetX, target }) => {
        const share = detail ? offsetX / target.offsetWidth : 0.5; // a key has no position
        jump(camera, visit.start_s + share * (visit.end_s - visit.start_s));
      };
      return h("button", { style, onclick, title: `${camera}, ${span(visit.start_s, visit.end_s)}` });
    });
    return [h("small", { title: camera }, camera), h("div.lane", null, bars)];
  });
  return h("div.timeline", null, lanes, h("div.ticks.note", null, h("span", null, moment(start_s)), h("span", null, moment(end_s))));
}

/** A visit's sightings, of which the chosen one is explained. At first that is the one that began it. */
function Step({ person, visit, before, canSplit }) {
  const { camera, start_s, end_s, playback, sightings } = visit;
  const [chosen_s, choose] = useState();
  const [chosen, hasChoice] = [sightings.find((sighting) => sighting.start_s === chosen_s) ?? sightings[0], sightings.length > 1];
  const strip = sightings.map((sighting) => {
    const onclick = () => {
      choose(sighting.start_s);
      jump(camera, middle(sighting), !hasChoice);
    };
    const title = `${duration(sighting.end_s - sighting.start_s)} from ${clock(sighting.start_s)}`;
    return h("button.watch", { onclick, title, "aria-pressed": hasChoice && sighting === chosen }, thumbnail(sighting.clip), hasChoice && confidence(sighting.link));
  });
  const similar = link("search", { seen_by: camera, startup: chosen.startup, track: chosen.track, time_s: middle(chosen), clip: chosen.clip });
  const tools = h("div.tools", null, h("a.button.quiet", { href: similar }, "Search"), canSplit && button("Split", () => askSplit(person, camera, chosen), "quiet"));
  const recorder = playback && h("a", { href: playback, target: "_blank" }, "Recorder");
  return h(
    "li",
    null,
    h("header", null, h("h3", null, camera), note(`${arrival(visit, before)} · ${duration(end_s - start_s)} from ${clock(start_s)}`), recorder),
    h("div.strip", null, strip, h("div.sighting", null, h("div", null, grounds(chosen.link), cues(chosen.link)), tools)),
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
