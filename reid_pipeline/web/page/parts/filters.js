// The fields that narrow a view to a camera and a period. In the address, `from` and `to` keep text that is no time.
import { change } from "./address.js";
import { site } from "./api.js";
import { Typed, empty, field, h, select } from "./dom.js";
import { isDated, moment, notATime, parseMoment } from "./time.js";

export function periodFields(params) {
  return [["From", "from", site.start_s], ["To", "to", site.end_s && Math.ceil(site.end_s)]].map(([label, name, bound_s]) => {
    const own_s = params[`${name}_s`] ? Number(params[`${name}_s`]) : null;
    const commit = (text) => {
      const time_s = parseMoment(text, own_s ?? (params.from_s ? Number(params.from_s) : bound_s));
      change({ [`${name}_s`]: time_s, [name]: time_s === null ? text : null, now: null, pages: null });
    };
    const value = params[name] ?? (own_s === null ? "" : moment(own_s));
    const attributes = { value, commit, placeholder: moment(bound_s ?? site.now_s), "aria-invalid": name in params };
    return h(isDated() ? "div.when.dated" : "div.when", null, field(label, h(Typed, attributes)), isDated() && calendar(value || attributes.placeholder, commit));
  });
}

/** The browser's own, for the mouse. It is no field to type in, since it hides a date that has no time yet. */
function calendar(shown, commit) {
  const events = { onclick: ({ target }) => target.showPicker(), onchange: ({ target }) => commit(target.value) };
  const icon = h("svg", { viewBox: "0 0 20 20" }, h("path", { d: "M3 5h14v12H3zM3 9h14M7 3v4M13 3v4" }));
  return h("span.calendar", { "aria-hidden": true }, icon, h("input", { type: "date", tabIndex: -1, value: shown.slice(0, 10), ...events }));
}

/** Returns what to show in place of an answer while the fields name no period. */
export function periodProblem({ from, to, from_s, to_s }) {
  if (from ?? to) return empty("This is no period", notATime(from ?? to));
  return Number(from_s) > Number(to_s) && empty("This is no period", "It ends before it begins. Change From or To.");
}

export function filters(params, ...more) {
  const options = [["", "All"], ...site.cameras.map(({ id }) => [id, id])];
  return h("div.tools", null, field("Camera", select(options, params.camera, (camera) => change({ camera, pages: null }))), periodFields(params), more);
}
