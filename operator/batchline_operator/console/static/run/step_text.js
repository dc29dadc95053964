// A step's progress and cost, as text.

import { count, duration } from "../shell/format.js";
import { isActive } from "../shell/phases.js";

/**
 * What has become of an approval. Undefined for any other step, and for one that ended with no answer.
 * @param {Item} item
 */
export function approvalState(item) {
  if (item.approval?.approved != null) return item.approval.approved ? "Approved" : "Rejected";
  return item.approval && isActive(item) ? "Awaiting approval" : undefined;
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
