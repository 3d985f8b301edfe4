// The address after #, which holds all that Back and a reload should bring back.

const WRITE_MS = 300; // browsers refuse more than about ten writes to their history a second

let hash = location.hash; // the address bar may be a moment behind it
let timer = null;
let moved = () => {};

export function withQuery(path, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== "")).toString();
  return query ? `${path}?${query}` : path;
}

export const link = (path, values) => withQuery(`#/${path}`, values);

export function address() {
  const [, path, query] = hash.match(/^#?\/?([^?]*)(.*)/);
  return { path, params: Object.fromEntries(new URLSearchParams(query)) };
}

const changed = (values) => link(address().path, { ...address().params, ...values });

export function onMove(listener) {
  moved = listener;
}

export function go(to) {
  write();
  if (to !== hash) history.pushState(null, "", (hash = to));
  moved();
}

/** Changes some of the parameters, as a step that Back undoes. */
export const change = (values) => go(changed(values));

/** Changes some of the parameters in place, however often. */
export function amend(values) {
  hash = changed(values);
  if (!timer) throttledWrite();
  moved();
}

function write() {
  const isBehind = hash !== location.hash;
  if (isBehind) history.replaceState(null, "", hash);
  return isBehind;
}

function throttledWrite() {
  timer = write() && setTimeout(throttledWrite, WRITE_MS);
}

addEventListener("click", write, true); // before a link leaves this address behind
addEventListener("popstate", () => {
  hash = location.hash;
  moved();
});
