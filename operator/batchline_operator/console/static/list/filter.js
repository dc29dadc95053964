// Which rows the list's filter and its buttons leave.

import { duration } from "../shell/format.js";
import { isActive, phaseText } from "../shell/phases.js";
import { formatTime } from "../shell/time.js";

/** @type {Record<string, (run: RunRow) => boolean>} */
export const VIEWS = {
  All: () => true,
  Failed: (run) => run.phase === "Failed",
  Stopped: (run) => run.phase === "Stopped",
  Active: isActive,
  Completed: (run) => run.phase === "Completed",
};

/** @param {ObjectRef} each */
export const kindWord = (each) => each.kind.replace("Batch", "");

/**
 * What a run's row says below its phase.
 * @param {RunRow} run
 */
export function remarksOn({ questions, skipped, isLate }) {
  const remarks = [
    questions && `To approve: ${questions.map((each) => each.name).join(", ")}`,
    skipped && `Skipped: ${skipped.join(", ")}`,
    isLate && "Late",
  ];
  return remarks.filter((each) => typeof each === "string");
}

/**
 * The words in a run's row, and the names of its schedule and queue.
 * @param {RunRow} run
 * @param {boolean} isLocal
 */
export function wordsOfRun(run, isLocal) {
  const { startTime, completionTime } = run;
  return [
    `${run.namespace}/${run.name}`, kindWord(run), run.date && `for ${run.date}`, phaseText(run), ...remarksOn(run),
    run.endCode, run.exitStatus, run.message, run.schedule, run.queue?.name,
    ...[startTime, ...(run.questions ?? []).map((each) => each.since)].map((time) => time && formatTime(time, isLocal)),
    startTime && completionTime && duration(Date.parse(completionTime) - Date.parse(startTime)),
  ];
}

/**
 * A test of whether a row's words have each word of the filter, in any case.
 * @param {string} filter
 * @returns {(getWords: () => unknown[]) => boolean}
 */
export function matcherFor(filter) {
  const wanted = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (getWords) => {
    const text = wanted.length ? getWords().join(" ").toLowerCase() : "";
    return wanted.every((word) => text.includes(word));
  };
}

/**
 * Only the runs of one schedule, queue or pool, with those that have an order first.
 * @param {Overview} overview
 * @param {Members} members
 */
export function membersInOrder({ runs, byUid }, { all, first }) {
  const others = new Set(all);
  for (const uid of first) others.delete(uid);
  return [...first.flatMap((uid) => byUid.get(uid) ?? []), ...runs.filter((run) => others.has(run.uid))];
}
