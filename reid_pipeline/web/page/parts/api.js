// Talking to the server.
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { withQuery } from "./address.js";
import { sentence } from "./dom.js";

/** The newest answer of /api/site, and `isLost` while there is none. */
export const site = {};

/** It is absolute, since `fetch` refuses a URL that inherits the page's user and password. */
export const url = (path, query) => new URL(withQuery(`api/${path}`, query), location.origin + location.pathname).href;

export async function call(method, path, query, body, signal) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const request = { method, signal, body: isJson ? JSON.stringify(body) : body, headers: isJson ? { "Content-Type": "application/json" } : {} };
  const read = async (response) => [response, await (response.headers.get("Content-Type") === "application/json" ? response.json() : response.text())];
  const [response, answer] = await fetch(url(path, query), request).then(read).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (!response.ok) throw new Error(`${sentence(answer.detail ?? answer)}.`);
  return answer;
}

export const get = (path, query, signal) => call("GET", path, query, undefined, signal);
export const ofCamera = (camera, what) => `cameras/${encodeURIComponent(camera)}/${what}`;

const askers = new Set();

/** Asks again for everything that is shown. */
export function refresh() {
  for (const askAgain of askers) askAgain();
}

/**
 * Returns the `answer` or the `error` of `ask`, which is called again when `keys` change, and every `everyMs`.
 * The last one stays while `isBusy`. Each call waits for the one before, so a slow line gets fewer and none queue up.
 */
export function useAnswer(ask, keys, everyMs) {
  const [[shown, show], [refreshes, setRefreshes]] = [useState({}), useState(0)];
  const wanted = JSON.stringify([keys, refreshes]);
  const turn = useRef(Promise.resolve());
  useLayoutEffect(() => {
    let [isWanted, timer] = [true, null];
    const askAgain = () => setRefreshes(refreshes + 1);
    const poll = () => (timer = isWanted && everyMs && setTimeout(() => (document.hidden ? poll() : queue()), everyMs));
    const round = async () => isWanted && show({ wanted, ...(await Promise.resolve().then(ask).then((answer) => ({ answer }), (error) => ({ error }))) });
    const queue = () => (turn.current = turn.current.then(round).then(poll));
    askers.add(askAgain);
    queue();
    return () => {
      isWanted = false;
      clearTimeout(timer);
      askers.delete(askAgain);
    };
  }, [wanted, everyMs]);
  return { ...shown, isBusy: shown.wanted !== wanted };
}
