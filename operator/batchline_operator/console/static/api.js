// Requests to `batchline ui`, and the addresses of the console's pages.

import { banner } from "./dom.js";

/** Move the token from the address to localStorage. */
export function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/);
  if (given) {
    localStorage.setItem("token", given[1]);
    history.replaceState(null, "", "#/");
  }
}

const token = () => localStorage.getItem("token") ?? "";

// A file's name may hold bytes that are not UTF-8. They arrive as lone surrogates, and go back as those bytes.
/** @param {unknown} value */
const encoded = (value) =>
  [...String(value)]
    .map((each) => (/^[\udc80-\udcff]$/.test(each) ? `%${(each.charCodeAt(0) & 255).toString(16)}` : encodeURIComponent(each)))
    .join("");

/** @param {Query} query */
const queryString = (query) =>
  Object.entries(query)
    .flatMap(([name, values]) => [values].flat().filter((value) => value != null).map((value) => `${name}=${encoded(value)}`))
    .join("&");

/**
 * Send a request to `batchline ui`. Throws a RequestError unless the reply is a success.
 * @param {string} path
 * @param {Query} [query]
 * @param {RequestInit} [options]
 */
export async function request(path, query = {}, options = {}) {
  const reply = await fetch(`/api/${path}?${queryString(query)}`, { ...options, headers: { "Batchline-Token": token() } }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("There is no answer from `batchline ui`. Is it still running?");
  });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

/** @type {(path: string, query?: Query, signal?: AbortSignal) => Promise<any>} */
export const get = async (path, query, signal) => (await request(path, query, { signal })).json();
/** @type {(path: string, body: object) => Promise<{message: string}>} */
export const post = async (path, body) => (await request(path, {}, { method: "POST", body: JSON.stringify(body) })).json();
/** @type {(namespace: string, route: string, query: Query) => string} */
export const downloadUrl = (namespace, route, query) => `/api/joblogs/${namespace}/${route}?${queryString({ ...query, token: token() })}`;

/** @param {ObjectRef} run */
export const runPath = (run) => ["runs", run.kind, run.namespace, run.name].map(encodeURIComponent).join("/");
/** @param {ObjectRef} run */
export const runLink = (run) => `#/${runPath(run)}`;
/** @type {(run: ObjectRef, query?: Query) => string} */
export const logLink = (run, query = {}) => `${runLink(run)}/log?${queryString(query)}`;

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Call `refresh` again and again until the signal aborts. The banner shows the text that it returns, or its error.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 * @param {() => Promise<string | null | void>} refresh
 */
export async function repeat(signal, milliseconds, refresh) {
  while (!signal.aborted) {
    try {
      banner(await refresh());
    } catch (error) {
      if (signal.aborted) return;
      banner(/** @type {Error} */ (error).message);
      await pause(1500);
    }
    await pause(milliseconds);
  }
}
