// Times are shown in the site's zone. Footage with no known start begins at 0, and shows the time since.
import { site } from "./api.js";

const UNDATED_S = 365 * 86400;
const two = (number) => String(number).padStart(2, "0");

export const isDated = () => (site.end_s ?? Infinity) >= UNDATED_S;

/** 2026-03-01 08:00:00, which is how Swedish writes it. */
export function moment(time_s) {
  if (time_s >= UNDATED_S) return new Date(1000 * time_s).toLocaleString("sv-SE", { timeZone: site.timezone });
  const [minutes, seconds] = [Math.floor(time_s / 60), two(Math.floor(time_s % 60))];
  return minutes < 60 ? `${minutes}:${seconds}` : `${Math.floor(minutes / 60)}:${two(minutes % 60)}:${seconds}`;
}

export const clock = (time_s) => moment(time_s).split(" ").at(-1);

/** For a narrow card: 1 Mar 08:00, or the time alone on the last day that the results cover. */
export function brief(time_s) {
  if (!isDated() || moment(time_s).slice(0, 10) === moment(site.end_s).slice(0, 10)) return clock(time_s);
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

/** The inverse of `moment`. */
export function parseMoment(text) {
  if (!isDated()) return text.split(":").reduce((total, part) => 60 * total + Number(part), 0);
  const asUtc = (wall) => Date.parse(`${wall.replace(" ", "T")}Z`) / 1000;
  const nearer = (time_s) => time_s + asUtc(text) - asUtc(moment(time_s));
  return nearer(nearer(asUtc(text))); // twice, in case the zone's offset changes in between
}
