// Requests to `batchline ui`, and the addresses of the console's pages.

import { banner } from "./dom.js";

export function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/);
  if (given) {
    localStorage.setItem("token", given[1]);
    history.replaceState(null, "", "#/");
  }
}

const token = () => localStorage.getItem("token") ?? "";

// A file's name may hold bytes that are not UTF-8. They arrive as lone surrogates, and go back as those bytes.
const encoded = (value) =>
  [...String(value)]
    .map((each) => (/^[\udc80-\udcff]$/.test(each) ? `%${(each.charCodeAt(0) & 255).toString(16)}` : encodeURIComponent(each)))
    .join("");

const search = (query) =>
  Object.entries(query)
    .flatMap(([name, values]) => [values].flat().filter((value) => value != null).map((value) => `${name}=${encoded(value)}`))
    .join("&");

export async function request(path, query = {}, options = {}) {
  const reply = await fetch(`/api/${path}?${search(query)}`, { ...options, headers: { "Batchline-Token": token() } }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("There is no answer from `batchline ui`. Is it still running?");
  });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

export const get = async (path, query, signal) => (await request(path, query, { signal })).json();
export const post = async (path, body) => (await request(path, {}, { method: "POST", body: JSON.stringify(body) })).json();
export const download = (namespace, route, query) => `/api/joblogs/${namespace}/${route}?${search({ ...query, token: token() })}`;

export const runPath = (run) => ["runs", run.kind, run.namespace, run.name].map(encodeURIComponent).join("/");
export const runLink = (run) => `#/${runPath(run)}`;
export const logLink = (run, query = {}) => `${runLink(run)}/log?${search(query)}`;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Call it again and again, for as long as the page is shown. */
export async function repeat(signal, milliseconds, refresh) {
  while (!signal.aborted) {
    try {
      banner(await refresh());
    } catch (error) {
      if (signal.aborted) return;
      banner(error.message);
      await pause(1500);
    }
    await pause(milliseconds);
  }
}
