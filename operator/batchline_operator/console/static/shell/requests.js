// Requests to `batchline ui`.

import { withQuery } from "./addresses.js";
import { Store } from "./store.js";

/** The token that `batchline ui` last accepted. Only connection.js sets it. */
export const token = new Store("");

/** @type {WeakMap<AbortSignal, string>} */
const readers = new WeakMap();

/**
 * The name of the loop that has this signal. When it asks again, it gets the reply of the slow read that it began.
 * @param {AbortSignal} signal
 */
function readerOf(signal) {
  const name = readers.get(signal) ?? crypto.randomUUID();
  readers.set(signal, name);
  return name;
}

/**
 * Whether the error says only that a read goes on.
 * @param {RequestError} error
 */
export const isNotYet = (error) => error.status === 504;

/**
 * Send a request. Throws a RequestError unless the reply is a success.
 * @param {string} path What follows /api/.
 * @param {Query} [query]
 * @param {RequestInit} [options]
 */
export async function request(path, query, options) {
  const headers = { "Batchline-Token": token.value, ...(options?.signal && { "Batchline-Reader": readerOf(options.signal) }) };
  const reply = await fetch(withQuery(`/api/${path}`, query), { headers, ...options }).catch(unanswered);
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

/**
 * @param {Error} error
 * @returns {never}
 */
function unanswered(error) {
  throw error.name === "AbortError" ? error : new Error("There is no answer from `batchline ui`.", { cause: error });
}

/** @type {(path: string, query?: Query, signal?: AbortSignal) => Promise<any>} */
export const get = async (path, query, signal) => (await request(path, query, { signal })).json().catch(unanswered);

/** @type {(path: string, body: object, query?: Query) => Promise<any>} */
export async function post(path, body, query) {
  try {
    return await (await request(path, query, { method: "POST", body: JSON.stringify(body) })).json();
  } catch (error) {
    if (/** @type {RequestError} */ (error).status) throw error;
    throw new Error("There is no answer from `batchline ui`, and the request may have gone through. Look before you repeat it.", { cause: error });
  }
}

/**
 * Have the browser save a reply. Its address holds a ticket for this one download, and never the token.
 * @param {string} path
 * @param {Query} [query]
 */
export async function download(path, query) {
  // A page cannot see why a download fails, so it first asks for the reply's start itself.
  await (await request(path, { ...query, probe: 1 })).body?.cancel();
  const url = new URL(withQuery(`/api/${path}`, query), location.href);
  const reply = await request("tickets", {}, { method: "POST", body: url.pathname + url.search });
  Object.assign(document.createElement("a"), { href: (await reply.json()).address, download: "" }).click();
}

/** @type {(milliseconds: number) => Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
