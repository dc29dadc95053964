// Times, in the zone that the user has chosen, and clocks that stop when the pages are not live.

import { liveAt } from "./connection.js";
import { duration } from "./format.js";
import { html } from "./html.js";
import { Store, useStore } from "./store.js";

/** Whether times are in the browser's zone. If not, they are in UTC, as joblogs have them. */
export const isLocalTime = new Store(localStorage.getItem("zone") === "local");

/** @param {boolean} isLocal */
export function chooseLocalTime(isLocal) {
  localStorage.setItem("zone", isLocal ? "local" : "UTC");
  isLocalTime.set(isLocal);
}

/**
 * A time such as `2026-12-31 23:00:00Z` or `2027-01-01 00:00:00+01:00`.
 * @param {string | number} time
 * @param {boolean} isLocal
 */
export function formatTime(time, isLocal) {
  const date = new Date(time);
  const minutes = isLocal ? -date.getTimezoneOffset() : 0;
  const clock = new Date(date.getTime() + minutes * 60_000).toISOString().slice(0, 19).replace("T", " ");
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return minutes ? `${clock}${minutes > 0 ? "+" : "-"}${offset}` : `${clock}Z`;
}

/** The time in milliseconds. The component is drawn again each second, while the pages are live. */
export const useNow = () => useStore(liveAt);

/** @param {{value?: string | null}} props */
export function Time({ value }) {
  const isLocal = useStore(isLocalTime);
  return value ? html`<time datetime=${value}>${formatTime(value, isLocal)}</time>` : null;
}

/**
 * How long something took, or has taken so far.
 * @param {{of: PhaseStatus}} props
 */
export function Elapsed({ of: { startTime, completionTime } }) {
  if (!startTime) return null;
  if (!completionTime) return html`<${Since} time=${startTime} />`;
  return duration(Date.parse(completionTime) - Date.parse(startTime));
}

/** @param {{time: string}} props */
export const Since = ({ time }) => duration(useNow() - Date.parse(time));
