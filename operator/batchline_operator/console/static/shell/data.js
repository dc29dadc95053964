// Fetches what a component draws, and says when that has failed.

import { useEffect, useState } from "preact/hooks";
import { withQuery } from "./addresses.js";
import { trouble } from "./connection.js";
import { html } from "./html.js";
import { get, pause } from "./requests.js";
import { useStore } from "./store.js";

const RETRY_MILLISECONDS = 2000;

/**
 * Fetch JSON, and try again after a failure, which keeps the last reply. Another path or query drops that.
 * @param {string | null} path With null, nothing is fetched.
 * @param {Query} [query]
 * @param {{every?: number, refreshOn?: unknown}} [options] It is fetched again `every` so many milliseconds,
 *   and whenever `refreshOn` changes.
 * @returns {Fetched<any>}
 */
export function useData(path, query, { every, refreshOn } = {}) {
  const key = path && withQuery(path, query);
  return usePolled(key, (signal) => get(path ?? "", query, signal), { every, refreshOn });
}

/**
 * Like `useData`, for any way to load. `load` is also given what it last returned for this key.
 * @template T
 * @param {string | null} key
 * @param {(signal: AbortSignal, last: T | undefined) => Promise<T>} load
 * @param {{every?: number, refreshOn?: unknown}} [options]
 * @returns {Fetched<T>}
 */
export function usePolled(key, load, { every, refreshOn } = {}) {
  const [state, setState] = useState(/** @type {{key: string | null, data?: T, error?: RequestError}} */ ({ key }));
  const [reloads, setReloads] = useState(0);
  const current = state.key === key ? state : { key };

  /** @param {AbortSignal} signal */
  async function poll(signal) {
    let { data, error } = current;
    while (!signal.aborted) {
      const before = { data, error };
      try {
        [data, error] = [await load(signal, data), undefined];
      } catch (caught) {
        error = /** @type {RequestError} */ (caught);
        if (error.status === 404) data = undefined;
      }
      if (signal.aborted) return;
      if (data !== before.data || error !== before.error) setState({ key, data, error });
      if (!error && !every) return;
      await pause(error ? RETRY_MILLISECONDS : (every ?? 0));
    }
  }

  useEffect(() => {
    const controller = new AbortController();
    if (key !== null) poll(controller.signal);
    return () => controller.abort();
  }, [key, every, refreshOn, reloads]);
  return { data: current.data, error: current.error, reload: () => setReloads((number) => number + 1) };
}

/**
 * Draws fetched data with the function that is its child. After a failure, it says why and dims the old data.
 * @template T
 * @param {{from: Fetched<T>, children: (data: T) => Children}} props
 */
export function Loaded({ from: { data, error }, children }) {
  const isExplained = Boolean(useStore(trouble)); // By the notice, which also dims the whole page.
  if (data === undefined && error) return html`<p class="problem">${error.message}</p>`;
  if (data === undefined) return html`<p class="empty">${isExplained ? "Not read yet." : "Loading…"}</p>`;
  const problem = isExplained ? undefined : error;
  return html`
    ${problem && html`<p class="problem" role="alert">This may be out of date. ${problem.message}</p>`}
    <div class=${problem ? "stale" : ""}>${children(data)}</div>`;
}
