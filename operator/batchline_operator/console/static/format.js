// Formats phases, times and sizes. Times are in UTC, as joblogs have them.

import { h } from "./dom.js";

// Each phase has a mark, so that colour is never the only sign of a result.
export const MARKS = { Completed: "✓", Failed: "✕", Running: "●", Stopping: "◐", Stopped: "■", Pending: "○", Abandoned: "⊘" };

/** @param {PhaseStatus} each */
export const isActive = (each) => ["Pending", "Running", "Stopping"].includes(each.phase ?? "");
/**
 * The CSS class that gives a phase its colour.
 * @param {PhaseStatus} each
 */
export function phaseClass(each) {
  if (each.reason === "SpecChanged") return "Outdated";
  // A rejection that a transition has taken is Completed, but must not have the colour of an approval.
  return each.reason === "Rejected" && each.phase === "Completed" ? "Stopped" : (each.phase ?? "Unreached");
}

/**
 * What has become of an approval. Undefined for any other step, and for one that ended with no answer.
 * @param {Item} item
 */
export function approvalState(item) {
  if (item.approval?.approved != null) return item.approval.approved ? "Approved" : "Rejected";
  return item.approval && isActive(item) ? "Awaiting approval" : undefined;
}

/**
 * A coloured label with the phase and its reason.
 * @param {PhaseStatus} each
 */
export function pill(each) {
  const position = each.reason === "Queued" && each.queue?.position ? ` #${each.queue.position}` : "";
  const text = each.phase ? `${MARKS[each.phase]} ${each.phase}${each.reason ? ` · ${each.reason}${position}` : ""}` : "Not reached";
  return h("span", { class: `pill ${phaseClass(each)}` }, text);
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  for (const [size, unit, partSize, part] of /** @type {const} */ ([[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]])) {
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit} ${Math.floor((seconds % size) / partSize)}${part}`;
  }
  return `${seconds}s`;
}

/** @param {PhaseStatus} each */
export const endTimeOf = (each) => (each.completionTime ? Date.parse(each.completionTime) : Date.now());
/** @param {PhaseStatus} each */
export const elapsed = (each) => each.startTime && duration(endTimeOf(each) - Date.parse(each.startTime));
/** @param {string | undefined} time */
export const timestamp = (time) => time && `${new Date(time).toISOString().slice(0, 19).replace("T", " ")}Z`;
/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return power ? `${(size / 1000 ** power).toFixed(1)} ${"kMG"[power - 1]}B` : `${size} B`;
}

/**
 * A size in the units of `resources.limits.memory`.
 * @param {number} size
 */
function quantity(size) {
  const mebibytes = Math.max(1, Math.round(size / 2 ** 20));
  return mebibytes < 1024 ? `${mebibytes}Mi` : `${Number((size / 2 ** 30).toFixed(2))}Gi`;
}

/** @param {number} number */
const rounded = (number) => count(number >= 10 ? Math.round(number) : Number(number.toPrecision(2)));

/**
 * How far a running step has come, its rate and its time left, as one line.
 * @param {Item} step
 */
export function pace(step) {
  if (!step.pace || !isActive(step)) return "";
  const { done, total, rate, unit, secondsLeft } = step.pace;
  const [period, seconds] = /** @type {const} */ ([["s", 1], ["min", 60]]).find(([, size]) => (rate ?? 0) * size >= 1) ?? ["h", 3600];
  return [
    step.fraction !== null && `${Math.floor(100 * step.fraction)}%`,
    done !== null && `${rounded(done)} ${total === null ? "done" : `of ${rounded(total)}`}`,
    rate !== null && `${rounded(rate * seconds)} ${unit}/${period}`,
    secondsLeft !== null && `${duration(1000 * Math.ceil(secondsLeft))} left`,
  ].filter(Boolean).join(", ");
}

/**
 * A step's peak memory against its limit, and its CPU time.
 * @param {Item} step
 */
export function cost({ usage }) {
  if (!usage) return [];
  const { peakMemoryBytes: peak, memoryLimitBytes: limit, cpuSeconds: cpu } = usage;
  return [
    limit ? `${quantity(peak)} of ${quantity(limit)} (${Math.floor((100 * peak) / limit)}%)` : quantity(peak),
    cpu ? (cpu < 10 ? `${cpu.toFixed(2)}s` : duration(1000 * cpu)) : "",
  ];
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
