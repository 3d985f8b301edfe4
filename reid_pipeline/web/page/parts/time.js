// Times are shown in the site's zone. Footage with no known start begins at 0, and shows the time since.
import { site } from "./api.js";

const DAY_S = 86400;
const UNDATED_S = 365 * DAY_S;
const DATED = /^(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?))?[T\s,]*(?:(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?)?\s*(Z|[+-]\d\d:?\d\d)?$/i;
const two = (number) => String(number).padStart(2, "0");
const asUtc = (wall) => Date.parse(`${wall.replace(" ", "T")}Z`) / 1000;

const formats = {};

/** 2026-03-01 08:00:00, which is how Swedish writes it. */
function wall(time_s, timeZone = site.timezone) {
  formats[timeZone] ??= new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  return formats[timeZone].format(1000 * time_s);
}

const offset_s = (time_s) => asUtc(wall(time_s)) - Math.floor(time_s);

/** Returns the times at which the site's clocks read this: none in an hour that is skipped, and two in one that repeats. */
function readings(text) {
  const guesses = [-DAY_S, DAY_S].map((away_s) => asUtc(text) - offset_s(asUtc(text) + away_s));
  return { times_s: [...new Set(guesses)].filter((time_s) => wall(time_s) === text), earlier_s: guesses[0] };
}

export const isDated = () => (site.end_s ?? Infinity) >= UNDATED_S;

/** In an hour that repeats, a time names its offset from UTC. */
export function moment(time_s) {
  if (time_s >= UNDATED_S) {
    if (readings(wall(time_s)).times_s.length < 2) return wall(time_s);
    const minutes = offset_s(time_s) / 60;
    return `${wall(time_s)}${minutes < 0 ? "-" : "+"}${two(Math.floor(Math.abs(minutes) / 60))}:${two(Math.abs(minutes) % 60)}`;
  }
  const [minutes, seconds] = [Math.floor(time_s / 60), two(Math.floor(time_s % 60))];
  return minutes < 60 ? `${minutes}:${seconds}` : `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${seconds}`;
}

export const clock = (time_s) => moment(time_s).split(" ").at(-1);
export const middle = ({ start_s, end_s }) => (start_s + end_s) / 2;

/** For a narrow card: 1 Mar 08:00, or the time alone on the last day that the results cover. */
export function brief(time_s) {
  if (!isDated() || wall(time_s).slice(0, 10) === wall(site.end_s).slice(0, 10)) return clock(time_s);
  const day = new Date(1000 * time_s).toLocaleString("en-GB", { timeZone: site.timezone, day: "numeric", month: "short" });
  return `${day} ${clock(time_s).slice(0, 5)}`;
}

export function span(start_s, end_s) {
  const isOneDay = moment(start_s).slice(0, 10) === moment(end_s).slice(0, 10);
  return `${moment(start_s)} – ${isOneDay ? clock(end_s) : moment(end_s)}`;
}

export function duration(time_s) {
  const [minutes, seconds] = [Math.floor(Math.round(time_s) / 60), Math.round(time_s) % 60];
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${seconds} s` : `${time_s < 0.95 ? time_s.toFixed(1) : seconds} s`;
}

/**
 * The inverse of `moment`, or null. As in `report`, a date alone is its midnight, a time that repeats is the first, and
 * one that is skipped has the offset from before. A time of day alone is on the day of `near_s`.
 */
export function parseMoment(text, near_s) {
  if (!isDated()) return /^\d{1,6}(:[0-5]\d){0,2}(\.\d+)?$/.test(text) ? text.split(":").reduce((total, part) => 60 * total + Number(part), 0) : null;
  const [, year, month, day, hour, minute = 0, second = 0, fraction = 0, zone] = text.match(DATED) ?? [];
  if (!year && !hour) return null;
  const date = year ? `${year}-${two(month)}-${two(day)}` : wall(near_s ?? site.now_s).slice(0, 10);
  const typed = `${date} ${two(hour ?? 0)}:${two(minute)}:${two(second)}`;
  if (!(asUtc(typed) >= UNDATED_S) || wall(asUtc(typed), "UTC") !== typed) return null; // such as 30 February
  const { times_s, earlier_s } = readings(typed);
  const time_s = zone ? Date.parse(typed.replace(" ", "T") + zone.toUpperCase().replace(/(\d\d)(\d\d)/, "$1:$2")) / 1000 : (times_s[0] ?? earlier_s);
  return Number.isNaN(time_s) ? null : time_s + Number(fraction);
}

export const notATime = (text) => `"${text}" is not a time. Write it as ${isDated() ? "2026-03-01 08:00" : "1:30"}.`;
