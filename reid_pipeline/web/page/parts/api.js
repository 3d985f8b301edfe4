// Talking to the server, and moving between views.
import { sentence } from "./dom.js";

/** The answer of /api/site, as of the last change of view. */
export const site = {};

export function withQuery(path, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== "")).toString();
  return query ? `${path}?${query}` : path;
}

export async function call(method, path, query, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(withQuery(`api/${path}`, query), {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { "Content-Type": "application/json" } : {},
  }).catch(() => Promise.reject(new Error("The server does not answer.")));
  const answer = response.headers.get("Content-Type") === "application/json" ? await response.json() : await response.text();
  if (!response.ok) throw new Error(`${sentence(answer.detail ?? answer)}.`);
  return answer;
}

export const get = (path, query) => call("GET", path, query);
export const ofCamera = (camera, what) => `cameras/${encodeURIComponent(camera)}/${what}`;
export const link = (path, values) => withQuery(`#/${path}`, values);

/** Show a view, or show it afresh if it is the current one. */
export function go(hash = location.hash) {
  if (hash === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Each round waits for the last, so a slow line gets fewer pictures and nothing queues up. */
export async function poll(signal, everyMs, round) {
  while (!signal.aborted) {
    await pause(everyMs);
    if (!document.hidden && !signal.aborted) await round().catch(() => {});
  }
}
