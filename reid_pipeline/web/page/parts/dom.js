// Describing elements. Preact changes only what differs, so focus and typed text stay. A string is never markup.
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { createElement, render } from "../vendor/preact.js";

/** h("a.button", {href}, "text"), or h(Component, {property}). Children that are false or absent are skipped. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = typeof selector === "string" ? selector.split(".") : [selector];
  return createElement(tag, classes.length ? { ...attributes, class: classes.join(" ") } : attributes, ...children);
}

export const percent = (part, whole) => `${(100 * part) / whole}%`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const note = (...text) => h("p.note", null, text);
export const problem = (...text) => h("p.problem", { role: "alert" }, text);
export const heading = (title, ...tools) => h("header.heading", null, h("h1", null, title), tools);
export const empty = (title, ...text) => h("div.empty", null, h("h2", null, title), h("p", null, text));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export function card(title, remark, ...content) {
  return h("section.card", null, h("header", null, h("h2", null, title), remark && note(remark)), content);
}

/** Draws what `useAnswer` returned. An answer that is about to be replaced is dimmed. */
export function answered({ answer, error, isBusy }, draw) {
  return h("div", { "aria-busy": isBusy }, error ? empty("This cannot be shown", error.message) : answer !== undefined && draw(answer));
}

/** It ignores presses until its action has ended, so nothing is done twice. Disabling it would take its focus. */
function Button({ selector, action, children, ...attributes }) {
  const [isBusy, setBusy] = useState(false);
  const onclick = async () => {
    if (isBusy) return;
    setBusy(true);
    await Promise.resolve().then(action).finally(() => setBusy(false));
  };
  return h(selector, { type: "button", "aria-disabled": isBusy, onclick, ...attributes }, children);
}

export const button = (label, action, kind, attributes) => h(Button, { selector: kind ? `button.${kind}` : "button", action, ...attributes }, label);

/** A field that shows `value` until somebody types. Their text is committed when they leave it or press Enter. */
export function Typed({ value, commit, ...attributes }) {
  const [typed, [, redraw]] = [useRef(null), useState()];
  useLayoutEffect(() => () => (typed.current = null), []); // Chromium blurs a field as it removes it, when the address is another view's
  const finish = () => {
    const text = typed.current;
    typed.current = null;
    redraw({});
    if (text !== null) commit(text.trim());
  };
  const events = { oninput: ({ target }) => (typed.current = target.value), onblur: finish, onkeydown: ({ key }) => key === "Enter" && finish() };
  return h("input", { autocomplete: "off", ...attributes, ...events, value: typed.current ?? String(value ?? "") });
}

export function numberInput(value, commit, attributes) {
  const checked = (text) => {
    const number = Number(text.replace(",", ".").replace("−", "-"));
    return text && Number.isFinite(number) ? commit(number) : toast(`"${text}" is not a number.`);
  };
  return h(Typed, { size: 4, ...attributes, value, commit: checked });
}

/** `options` are pairs of a value and its label. */
export function select(options, chosen, onchange) {
  const items = options.map(([value, label]) => h("option", { value }, label));
  return h("select", { value: chosen ?? "", onchange: ({ target }) => onchange(target.value) }, items);
}

let toastTimer;

export function toast(...content) {
  const element = document.querySelector("#toast");
  render(content, element);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(null, element), 8000);
}

/** A form over the page. It closes once `action` has succeeded with its values, and otherwise shows why it did not. */
export function dialog(title, content, label, action, kind = "primary") {
  const element = Object.assign(document.createElement("dialog"), { className: "card", onclose: () => element.remove() });
  const onsubmit = (event) => {
    event.preventDefault();
    draw({ isBusy: true });
    action(Object.fromEntries(new FormData(event.target))).then(() => element.close(), (error) => draw({ error }));
  };
  function draw({ isBusy, error }) {
    const footer = h("footer.tools", null, button("Cancel", () => element.close()), h(`button.${kind}`, { disabled: isBusy }, label));
    render(h("form.stack", { onsubmit }, h("h2", null, title), content, error && problem(error.message), footer), element);
  }
  draw({});
  document.body.append(element);
  element.showModal();
}
