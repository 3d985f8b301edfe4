// Building elements. A string always becomes text, never markup.

function build(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Those that are false or absent are skipped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** h("a.button", {href}, "text") */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

export const percent = (part, whole) => `${(100 * part) / whole}%`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (number, one) => `${number.toLocaleString("en")} ${one}${number === 1 ? "" : "s"}`;
export const note = (...text) => h("p.note", null, text);
export const heading = (title, ...tools) => h("header.heading", null, h("h1", null, title), tools);
export const empty = (title, ...text) => h("div.empty", null, h("h2", null, title), h("p", null, text));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export function card(title, remark, ...content) {
  return h("section.card", null, h("header", null, h("h2", null, title), remark && note(remark)), content);
}

/** It is disabled until its action has ended, so nothing is done twice. */
export function button(label, action, kind) {
  const onclick = async () => {
    element.disabled = true;
    await Promise.resolve().then(action).finally(() => (element.disabled = false));
  };
  const element = h(kind ? `button.${kind}` : "button", { type: "button", onclick }, label);
  return element;
}

/** `options` are pairs of a value and its label. */
export function select(options, chosen, onchange) {
  const items = options.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { onchange: (event) => onchange(event.target.value) }, items);
}

let toastTimer;

export function toast(...content) {
  const element = fill(document.querySelector("#toast"), content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 8000);
}

/** A form over the page. It closes once `action` has succeeded, and otherwise shows why it did not. */
export function dialog(title, content, label, action, kind = "primary") {
  const problem = h("p.problem", { role: "alert" });
  const submit = h(`button.${kind}`, null, label);
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await action().then(() => element.close(), (error) => fill(problem, error.message));
    submit.disabled = false;
  };
  const footer = h("footer.tools", null, button("Cancel", () => element.close()), submit);
  const form = h("form.stack", { onsubmit }, h("h2", null, title), content, problem, footer);
  const element = h("dialog.card", { onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
}
