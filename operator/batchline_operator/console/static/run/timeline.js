// The table of a run's steps or jobs: when each ran, what it cost, and what those to come wait for.

import { duration } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, LongText, Table } from "../shell/parts.js";
import { Elapsed, useNow } from "../shell/time.js";
import { isSplit, logOf, ownItems } from "./items.js";
import { ItemPill, memory, origin, pace, progress, shortDuration, stateOf } from "./step_text.js";

const COLUMNS = ["Step", "Phase", "", "Took", "End code", "Peak memory", "CPU"];

/** @typedef {{start: number, end: number}} Span */

/** @param {{run: Run}} props */
export function Timeline({ run }) {
  const now = useNow();
  const span = { start: Date.parse(run.startTime ?? ""), end: run.completionTime ? Date.parse(run.completionTime) : now };
  const items = ownItems(run).filter((item) => !isSplit(item) && (item.phase || item.notStarted));
  if (!items.length) return null;
  const rows = items.flatMap((item) => [item, ...item.steps.filter((step) => step.phase)]).map((item) => html`
    <${Row} key=${item.name} run=${run} item=${item} span=${span} isInner=${!items.includes(item)} />`);
  return html`
    <${Card} title="Timeline" note=${run.startTime && duration(span.end - span.start)}>
      <div class="limited tall"><${Table} columns=${COLUMNS}>${rows}<//></div>
    <//>`;
}

/** @param {{run: Run, item: Item, span: Span, isInner: boolean}} props */
function Row({ run, item, span, isInner }) {
  const { usage } = item;
  const link = logOf(item);
  const hasBar = Boolean(item.startTime) && !origin(item, run);
  return html`
    <tr>
      <td class=${isInner ? "step inner" : "step"}><${link ? "a" : "span"} href=${link}>${item.name}<//></td>
      <td><${ItemPill} item=${item} run=${run} /></td>
      <td class="wide" colspan=${item.startTime ? 1 : COLUMNS.length - 2}>
        ${hasBar && html`<${Bar} run=${run} item=${item} span=${span} />`}
        ${pace(item) && html`<div class="pace">${pace(item)}</div>`}
        <${LongText} text=${remarks(item, run)} />
      </td>
      ${item.startTime && html`
        <td><${Elapsed} of=${item} /></td>
        <td>${item.endCode}</td>
        <td>${usage && memory(usage.peakMemoryBytes, usage.memoryLimitBytes)}</td>
        <td>${usage?.cpuSeconds ? shortDuration(usage.cpuSeconds) : null}</td>`}
    </tr>`;
}

/** @type {(item: Item, run: Run) => string} */
function remarks(item, run) {
  const nodes = item.node ?? item.partitions?.nodes?.join(", ");
  return [
    origin(item, run),
    item.notStarted?.cause,
    item.handled && "the flow went on",
    progress(item),
    item.message,
    nodes && `on ${nodes}`,
  ].filter(Boolean).join(" · ");
}

/** @param {{run: Run, item: Item, span: Span}} props */
function Bar({ run, item, span: { start, end } }) {
  const began = Math.max(Date.parse(item.startTime ?? ""), start);
  const ended = item.completionTime ? Date.parse(item.completionTime) : end;
  /** @param {number} milliseconds */
  const share = (milliseconds) => `${(100 * Math.max(milliseconds, 0)) / Math.max(end - start + 1000, 1)}%`;
  const place = { left: share(began - start), width: share(ended - began) };
  return html`<div class="lane ${stateOf(item, run).tone}"><div style=${place} /></div>`;
}
