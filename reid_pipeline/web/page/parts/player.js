// The controls that move footage through time. The moment itself is the caller's, who keeps it in the address.
import { useEffect, useRef, useState } from "../vendor/hooks.js";
import { get, site, useAnswer } from "./api.js";
import { Typed, h, percent, toast } from "./dom.js";
import { isDated, moment, notATime, parseMoment, span } from "./time.js";

const FRAME_MS = 100;
const MARKS_SHARE = 0.005; // by which a site's time moves on before its marks are asked for again

/**
 * With no `time_s` it stands at the present. `skip` returns the first time worth playing from a given one.
 * `marks` has the intervals with `footage` and with `people`.
 */
export function Player({ start_s, end_s, time_s, seek, skip, marks = {}, children }) {
  const [isPlaying, setPlaying] = useState(false);
  const advance = useRef();
  advance.current = (step_s) => {
    const next_s = time_s === undefined ? Infinity : skip(time_s + step_s);
    if (time_s !== undefined) seek(Math.min(next_s, end_s));
    if (next_s >= end_s) setPlaying(false);
  };
  useEffect(() => {
    let before = performance.now();
    const timer = isPlaying && setInterval(() => advance.current((-before + (before = performance.now())) / 1000), FRAME_MS);
    return () => clearInterval(timer);
  }, [isPlaying]);

  function toggle() {
    if (!isPlaying && !(time_s < end_s - 0.01)) seek(start_s);
    setPlaying(!isPlaying);
  }

  function commit(text) {
    const typed_s = parseMoment(text, time_s ?? end_s);
    if (typed_s === null) toast(notATime(text));
    else if (typed_s < Math.floor(start_s) || typed_s > end_s) toast(`That is not within ${span(start_s, end_s)}.`);
    else seek(Math.max(typed_s, start_s));
  }

  const length_s = end_s - start_s || 1;
  const bars = Object.entries(marks).map(([kind, intervals]) =>
    intervals.map(([from_s, to_s]) => h(`span.has-${kind}`, { style: { left: percent(from_s - start_s, length_s), width: percent(to_s - from_s, length_s) } })),
  );
  const slider = { type: "range", min: 0, max: length_s, step: "any", value: (time_s ?? end_s) - start_s, oninput: ({ target }) => seek(start_s + target.valueAsNumber) };
  return h(
    isDated() ? "div.transport.dated" : "div.transport",
    null,
    h("button.play", { "aria-label": "Play or pause", "aria-pressed": isPlaying, disabled: time_s === undefined, onclick: toggle }),
    h("div.track", { title: "Grey is footage, and blue is people" }, h("div.marks", null, bars), h("input", { ...slider, "aria-label": "Position", "aria-valuetext": moment(time_s ?? end_s) })),
    h(Typed, { "aria-label": "Time", placeholder: "Now", value: time_s === undefined ? "" : moment(time_s), commit, onfocus: () => setPlaying(false) }),
    children,
  );
}

/** A player for all of the site's footage. It skips the time that none of `views` has. */
export function SitePlayer({ views, time_s, seek, children }) {
  const { start_s, end_s, live } = site;
  const step_s = 2 ** Math.ceil(Math.log2(MARKS_SHARE * (end_s - start_s) + 1));
  const marks = useAnswer(() => get("timeline"), [start_s, end_s].map((edge_s) => Math.floor(edge_s / step_s))).answer;
  const isInGap = (next_s) => views?.length > 0 && views.every((view) => !view.seen && view.time_s <= next_s);
  const skip = (next_s) => (isInGap(next_s) ? Math.max(next_s, Math.min(...views.map((view) => view.next_s ?? Infinity))) : next_s);
  const present = live && h(time_s === undefined ? "button.primary" : "button", { "aria-pressed": time_s === undefined, onclick: () => seek() }, "Live");
  return end_s !== null && h(Player, { start_s, end_s, time_s, seek, skip, marks }, present, children);
}
