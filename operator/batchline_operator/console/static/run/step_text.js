// A step's state, progress and cost, as text.

import { count, duration } from "../shell/format.js";
import { html } from "../shell/html.js";
import { isActive, phaseClass, phaseText } from "../shell/phases.js";

/** @type {[string, number][]} */
const PERIODS = [["s", 1], ["min", 60], ["h", 3600]];

/**
 * An item's state in words, and the CSS class that gives it its colour.
 * @param {Item} item
 * @param {Run} run
 */
export function stateOf(item, run) {
  if (!item.phase) return { text: item.notStarted?.state || (isActive(run) ? "Not started" : "Not reached"), tone: "Unreached" };
  if (item.again && isActive(run)) return { text: "○ To run again", tone: "Pending" };
  if (item.approval && item.approval.approved === null && isActive(item)) return { text: "● Awaiting approval", tone: "Asking" };
  if (item.approval?.approved && item.phase === "Completed") return { text: "✓ Approved", tone: "Completed" };
  return { text: phaseText(item), tone: phaseClass(item) };
}

/**
 * What a Completed item has left undone. It goes before the state, where it is never cut off.
 * @param {Item} item
 */
export function undone({ phase, reason, again, failed = [], skipped = [] }) {
  if (phase !== "Completed" || reason === "Skipped" || again) return "";
  return Object.entries({ failed, skipped }).map(([word, { length }]) => (length ? `${length} ${word} · ` : "")).join("");
}

/** @param {{item: Item, run: Run}} props */
export function ItemPill({ item, run }) {
  const { text, tone } = stateOf(item, run);
  return html`<span class="pill ${tone}">${undone(item)}${text}</span>`;
}

/**
 * Where an item's result is from, if that is not the run's current execution.
 * @param {Item} item
 * @param {Run} run
 */
export function origin(item, run) {
  if (!item.phase || item.execution === run.execution) return "";
  return item.execution ? `from execution ${item.execution}` : "from an earlier execution";
}

/**
 * A size in the units of `resources.limits.memory`.
 * @param {number} size
 */
export function quantity(size) {
  const mebibytes = Math.max(1, Math.round(size / 2 ** 20));
  return mebibytes < 1024 ? `${mebibytes}Mi` : `${Number((size / 2 ** 30).toFixed(2))}Gi`;
}

/** @param {number} seconds */
export const shortDuration = (seconds) => (seconds < 10 ? `${seconds.toFixed(2)}s` : duration(1000 * seconds));

/** @param {number} number */
const rounded = (number) => count(number >= 10 ? Math.round(number) : Number(number.toPrecision(2)));

/** @param {Item} step */
export function timeLeft(step) {
  const seconds = step.pace.secondsLeft;
  return seconds === null || !isActive(step) ? "" : duration(1000 * Math.ceil(seconds));
}

/**
 * How far a running step has come, its rate and its time left, as one line.
 * @param {Item} step
 */
export function pace(step) {
  if (!isActive(step)) return "";
  const { done, total, rate, unit } = step.pace;
  const [period, seconds] = PERIODS.find(([, size]) => (rate ?? 0) * size >= 1) ?? PERIODS[2];
  return [
    step.fraction !== null && `${Math.floor(100 * step.fraction)}%`,
    done !== null && `${rounded(done)} ${total === null ? "done" : `of ${rounded(total)}`}`,
    rate !== null && `${rounded(rate * seconds)} ${unit}/${period}`,
    timeLeft(step) && `${timeLeft(step)} left`,
  ].filter(Boolean).join(", ");
}

/**
 * A peak of memory against its limit.
 * @param {number} peak
 * @param {number | null} [limit]
 */
export function memory(peak, limit) {
  return limit ? `${quantity(peak)} of ${quantity(limit)} (${Math.floor((100 * peak) / limit)}%)` : quantity(peak);
}

/**
 * A step's partitions, item counts and attempt number, as one line.
 * @param {Item} step
 */
export function progress(step) {
  const items = Object.entries(step.items ?? {}).filter(([name, number]) => number && name !== "committed");
  return [
    step.partitions && `${count(step.partitions.completed)} of ${count(step.partitions.count)} partitions`,
    ...items.map(([name, number]) => `${count(number)} ${name}`),
    (step.attempts ?? 0) > 1 && `${step.polls ? "look" : "attempt"} ${step.attempts}`,
  ].filter(Boolean).join(", ");
}
