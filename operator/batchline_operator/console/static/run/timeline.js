// The table of a run's steps or jobs: when each ran, what it cost, and what those to come wait for.

import { duration } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, LongText, Table } from "../shell/parts.js";
import { isSkipped } from "../shell/phases.js";
import { Elapsed, useNow } from "../shell/time.js";
import { isSplit, logOf, ownItems } from "./items.js";
import { ItemPill, memory, origin, pace, progress, shortDuration, stateOf } from "./step_text.js";

const COLUMNS = ["Step", "Phase", "", "Took", "End code", "Peak memory", "CPU", "Work"];

/** @typedef {{start: number, end: number}} Span */

/** @param {{run: Run}} props */
export function Timeline({ run }) {
  const now = useNow();
  const span = { start: Date.parse(run.startTime ?? ""), end: run.completionTime ? Date.parse(run.completionTime) : now };
  const items = ownItems(run).filter((item) => !isSplit(item) && (item.phase || item.notStarted));
  if (!items.length) return null;
  const rows = items.flatMap((item) => [item, ...item.steps.filter((step) => step.phase)]);
  return html`
    <${Card} title="Timeline" note=${run.startTime && duration(span.end - span.start)}>
      <${Table} columns=${COLUMNS}>
        ${rows.map((item) => html`<${Row} key=${item.name} run=${run} item=${item} span=${span} isInner=${!items.includes(item)} />`)}
      <//>
    <//>`;
}

/** @param {{run: Run, item: Item, span: Span, isInner: boolean}} props */
function Row({ run, item, span, isInner }) {
  const { usage } = item;
  const link = logOf(item);
  const nodes = item.node ?? item.partitions?.nodes?.join(", ");
  const work = [progress(item), item.handled && "the flow went on", nodes && `on ${nodes}`].filter(Boolean).join(", ");
  return html`
    <tr>
      <td class=${isInner ? "step inner" : "step"}><${link ? "a" : "span"} href=${link}>${item.name}<//></td>
      <td><${ItemPill} item=${item} run=${run} /></td>
      <td class="wide track"><${Track} run=${run} item=${item} span=${span} /></td>
      <td><${Elapsed} of=${item} /></td>
      <td>${isSkipped(item) ? null : item.endCode}</td>
      <td>${usage && memory(usage.peakMemoryBytes, usage.memoryLimitBytes)}</td>
      <td>${usage?.cpuSeconds ? shortDuration(usage.cpuSeconds) : null}</td>
      <td class="work"><div>${pace(item)}</div><div class="soft">${work}</div></td>
    </tr>`;
}

/**
 * The item's bar, or else why it has none in this execution.
 * @param {{run: Run, item: Item, span: Span}} props
 */
function Track({ run, item, span: { start, end } }) {
  const elsewhere = origin(item, run);
  if (elsewhere || !item.startTime) {
    const text = [elsewhere, item.notStarted?.cause].filter(Boolean).join("; ") || item.message;
    return html`<${LongText} text=${text} />`;
  }
  const began = Math.max(Date.parse(item.startTime), start);
  const ended = item.completionTime ? Date.parse(item.completionTime) : end;
  /** @param {number} milliseconds */
  const share = (milliseconds) => `${(100 * Math.max(milliseconds, 0)) / Math.max(end - start + 1000, 1)}%`;
  return html`
    <div class="lane ${stateOf(item, run).tone}"><div style=${{ left: share(began - start), width: share(ended - began) }} /></div>
    <${LongText} text=${item.steps.length ? null : item.message} />`;
}
