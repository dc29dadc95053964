// The card of a partitioned step.

import { useState } from "preact/hooks";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, LongText, Table } from "../shell/parts.js";
import { MARKS, Pill } from "../shell/phases.js";
import { Elapsed } from "../shell/time.js";
import { logOf } from "./items.js";
import { origin } from "./step_text.js";

const CELLS = 500;
const NUMBERED_CELLS = 120;
const FAILURES_AT_FIRST = 60;
const WORST_FIRST = ["Failed", "Stopped", "Running", "Pending", "Unreached", "Completed"];

/**
 * The numbers in ranges such as `0-5,7`.
 * @param {string} [ranges]
 */
function indexesIn(ranges = "") {
  return ranges.split(",").filter(Boolean).flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

/** @param {{run: Run, step: Item & {partitions: Partitions}}} props */
export function PartitionsCard({ run, step }) {
  const { partitions } = step;
  const listed = [...(partitions.failures ?? []), ...(partitions.active ?? [])];
  const items = new Map(listed.map((each) => [each.index, each.item]));
  /** @param {number} index */
  const nameOf = (index) => `Partition ${index}${items.get(index) ? ` (${items.get(index)})` : ""}`;
  const counts = `${count(partitions.completed)} of ${count(partitions.count)} completed, ${count(partitions.failed)} failed`;
  const rows = listed.map((each) => html`
    <tr key=${each.index}>
      <td><a href=${logOf(step, { partition: each.index })}>${nameOf(each.index)}</a></td>
      <td><${Pill} of=${each} /></td>
      <td><${Elapsed} of=${each} /></td>
      <td>${each.node}</td>
      <td class="wide"><${LongText} text=${each.message} /></td>
    </tr>`);
  return html`
    <${Card} title="Partitions of ${step.name}" note=${[counts, origin(step, run)].filter(Boolean).join(", ")}>
      <${Cells} step=${step} listed=${listed} nameOf=${nameOf} />
      <${Failed} step=${step} />
      ${rows.length > 0 && html`<div class="limited"><${Table} columns=${["", "Phase", "Took", "Node", "Message"]}>${rows}<//></div>`}
    <//>`;
}

/**
 * A cell for each partition. If there are too many, a cell shows the worst phase of several.
 * @param {{step: Item & {partitions: Partitions}, listed: Partition[], nameOf: (index: number) => string}} props
 */
function Cells({ step, listed, nameOf }) {
  const { count: total, completedIndexes, failedIndexes } = step.partitions;
  const phases = Array(total).fill("Unreached");
  for (const index of indexesIn(completedIndexes)) phases[index] = "Completed";
  for (const index of indexesIn(failedIndexes)) phases[index] = "Failed";
  for (const each of listed) phases[each.index] = each.phase;
  const size = Math.ceil(total / CELLS);
  const cells = Array.from({ length: Math.ceil(total / size) }, (_, cell) => {
    const group = phases.slice(cell * size, (cell + 1) * size);
    const phase = WORST_FIRST.find((each) => group.includes(each));
    const index = cell * size + group.indexOf(phase);
    const mark = phase === "Failed" || phase === "Stopped" ? MARKS[phase] : "";
    const text = total <= NUMBERED_CELLS ? `${mark}${index}` : mark;
    if (phase === "Unreached") return html`<span class=${phase} title="${nameOf(index)}: not started">${text}</span>`;
    const title = `${nameOf(index)}: ${phase}`;
    return html`<a class=${phase} title=${title} aria-label=${title} tabindex="-1" href=${logOf(step, { partition: index })}>${text}</a>`;
  });
  return html`<div class=${total > NUMBERED_CELLS ? "cells many" : "cells"}>${cells}</div>`;
}

/**
 * A link for each failed partition. The status has the causes of only the first few.
 * @param {{step: Item & {partitions: Partitions}}} props
 */
function Failed({ step }) {
  const [isWhole, setWhole] = useState(false);
  const failed = indexesIn(step.partitions.failedIndexes);
  if (!failed.length) return null;
  const shown = isWhole ? failed : failed.slice(0, FAILURES_AT_FIRST);
  return html`
    <p class="failed-partitions" role="group" aria-label="Failed partitions">
      <b>Failed:</b>
      ${shown.map((index) => html`${" "}<a key=${index} href=${logOf(step, { partition: index, end: 1 })}>${index}</a>`)}
      ${shown.length < failed.length && html`
        ${" "}<button type="button" class="link" onClick=${() => setWhole(true)}>Show all ${count(failed.length)}</button>`}
    </p>`;
}
