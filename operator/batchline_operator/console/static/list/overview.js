// Fetches the list's rows: all of them once, and then only those that have changed.

import { usePolled } from "../shell/data.js";
import { get, token } from "../shell/requests.js";

/**
 * It outlasts the page, so that coming back to the list fetches only what has changed meanwhile.
 * @type {{token: string, overview: Overview} | undefined}
 */
let kept;

/** @type {(a: RunRow, b: RunRow) => number} */
const newestFirst = (a, b) =>
  Date.parse(b.startTime ?? b.created) - Date.parse(a.startTime ?? a.created) || a.name.localeCompare(b.name);

/** @type {(old: Overview | undefined, changes: OverviewChanges) => Overview} */
function withChanges(old, { isWhole, runs, gone, ...rest }) {
  const byUid = new Map(isWhole ? [] : old?.runs.map((run) => [run.uid, run]));
  for (const uid of gone) byUid.delete(uid);
  for (const run of runs) byUid.set(run.uid, run);
  return { ...rest, byUid, runs: [...byUid.values()].sort(newestFirst) };
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const asker = token.value;
  const old = kept?.token === asker ? kept.overview : undefined;
  const changes = await get("overview", { since: old?.version }, signal);
  kept = { token: asker, overview: old && changes.version === old.version ? old : withChanges(old, changes) };
  return kept.overview;
}

export const useOverview = () => usePolled("overview", load, { every: 1000 });
