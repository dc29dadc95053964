// The cards that show a run's timeline and a step's partitions.

import { logLink } from "./api.js";
import { card, h, table, wideCell } from "./dom.js";
import { cost, count, duration, endTimeOf, pace, pill, progress, phaseClass, elapsed } from "./format.js";

const CELLS = 500;
const NUMBERED_CELLS = 120;

/** @type {(items: Item[]) => Item[]} */
const flattened = (items) => items.flatMap((item) => (item.flows.length ? item.flows.flatMap((flow) => flattened(flow.items)) : [item]));
/**
 * A flow's steps or entries, with each split replaced by what it holds.
 * @param {Flow} flow
 */
export const itemsOf = (flow) => flattened([...flow.main, ...flow.final]);

/**
 * Every step that the run has reached. For a chain, the steps of its jobs.
 * @param {Run} run
 * @returns {ReachedStep[]}
 */
export function reachedSteps(run) {
  return itemsOf(run).filter((item) => item.phase).flatMap(/** @returns {ReachedStep[]} */ (item) => {
    if (run.kind === "BatchJob") return [{ ...item, label: item.name, log: { execution: item.execution, step: item.name } }];
    const log = { execution: item.execution, entry: item.name };
    const steps = item.steps ? itemsOf(item.steps).filter((step) => step.phase) : [];
    // For a job of one step, show the entry's result, since the chain's transitions can overrule the step's.
    if (steps.length < 2 && (steps[0]?.name ?? "main") === "main") {
      const { node, items, partitions, attempts, polls, fraction = null, pace, usage } = steps[0] ?? {};
      return [{ ...item, node, items, partitions, attempts, polls, fraction, pace, usage, label: item.name, log: { ...log, step: "main" } }];
    }
    return steps.map((step) => ({
      ...step,
      label: `${item.name}.${step.name}`,
      execution: step.execution === item.steps?.execution ? item.execution : undefined,
      log: { ...log, step: step.name, execution: step.execution === item.steps?.execution ? item.execution : undefined },
    }));
  });
}

/** @type {(run: Run, steps: ReachedStep[]) => Child} */
export function timeline(run, steps) {
  const [start, end] = [Date.parse(run.startTime ?? ""), endTimeOf(run)];
  /** @param {number} milliseconds */
  const share = (milliseconds) => `${(100 * milliseconds) / Math.max(end - start + 1000, 1)}%`;
  const rows = steps.map((step) => {
    const began = Math.max(Date.parse(step.startTime ?? ""), start);
    const lane = step.execution !== run.execution
      ? h("span", { class: "soft" }, `from ${step.execution ? `execution ${step.execution}` : "an earlier execution"}`)
      : h("div", { class: `lane ${phaseClass(step)}` }, step.startTime && h("div", { style: { left: share(began - start), width: share(endTimeOf(step) - began) } }));
    const [peak, cpu] = cost(step);
    return [step.onlyWaits ? step.label : h("a", { href: logLink(run, step.log) }, step.label), pill(step), h("td", { class: "track" }, lane), elapsed(step),
      step.endCode, step.node ?? step.partitions?.nodes?.join(", "), peak, cpu,
      h("td", { class: "work" }, h("div", {}, pace(step)), h("div", { class: "soft" }, progress(step)))];
  });
  return rows.length > 0 && card("Timeline", duration(end - start), table(["Step", "Phase", "", "Took", "End code", "Node", "Peak memory", "CPU", "Work"], rows));
}

/** @type {(run: Run, step: ReachedStep) => Child} */
export function partitionCard(run, step) {
  const partitions = /** @type {Partitions} */ (step.partitions);
  const phases = Array(partitions.count).fill("Unreached");
  for (const [ranges, phase] of [[partitions.completedIndexes, "Completed"], [partitions.failedIndexes, "Failed"]]) {
    for (const [first, last = first] of (ranges ?? "").split(",").filter(Boolean).map((range) => range.split("-").map(Number))) phases.fill(phase, first, last + 1);
  }
  const listed = [...(partitions.failures ?? []), ...(partitions.active ?? [])];
  for (const each of listed) phases[each.index] = each.phase;
  const items = new Map(listed.map((each) => [each.index, each.item]));
  /** @param {number} index */
  const name = (index) => `Partition ${index}${items.get(index) ? ` (${items.get(index)})` : ""}`;
  /** @param {number} partition */
  const link = (partition) => logLink(run, { ...step.log, partition });
  // A cell that stands for several partitions shows the worst of their phases.
  const size = Math.ceil(partitions.count / CELLS);
  const cells = Array.from({ length: Math.ceil(partitions.count / size) }, (_, cell) => {
    const group = phases.slice(cell * size, (cell + 1) * size);
    const phase = ["Failed", "Stopped", "Running", "Pending", "Unreached", "Completed"].find((each) => group.includes(each));
    const index = cell * size + group.indexOf(phase);
    const [title, text] = [`${name(index)}: ${phase}`, partitions.count <= NUMBERED_CELLS && index];
    return h(phase === "Unreached" ? "span" : "a", { class: phase, title, "aria-label": title, tabindex: -1, href: phase !== "Unreached" && link(index) }, text);
  });
  const rows = listed.slice(0, 12).map((each) => [h("a", { href: link(each.index) }, name(each.index)), pill(each), elapsed(each), each.node, wideCell(each.message)]);
  return card(`Partitions of ${step.label}`, `${count(partitions.completed)} of ${count(partitions.count)} completed, ${count(partitions.failed)} failed`,
    h("div", { class: partitions.count > NUMBERED_CELLS ? "cells many" : "cells" }, cells),
    rows.length > 0 && table(["", "Phase", "Took", "Node", "Message"], rows));
}
