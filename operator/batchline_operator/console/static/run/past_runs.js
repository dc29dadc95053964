// Small charts of one step's duration and peak memory over its past runs.

import { useState } from "preact/hooks";
import { runPath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Card, Table } from "../shell/parts.js";
import { isActive, MARKS, phaseClass, Pill } from "../shell/phases.js";
import { Time } from "../shell/time.js";
import { workItems } from "./items.js";
import { withValue } from "./request_dialogs.js";
import { memory, quantity, shortDuration } from "./step_text.js";

/** @param {{run: Run}} props */
export function PastRunsCard({ run }) {
  const steps = workItems(run).filter((item) => !item.onlyWaits && (item.phase || run.kind === "BatchJob"));
  return steps.length > 0 && html`<${PastRuns} run=${run} steps=${steps} />`;
}

/** @param {{run: Run, steps: Item[]}} props */
function PastRuns({ run, steps }) {
  const [name, setName] = useState(() => (steps.find((step) => step.phase === "Failed") ?? steps.find(isActive) ?? steps[0]).name);
  const step = steps.find((each) => each.name === name) ?? steps[0];
  const query = { instance: run.instance, step: step.name };
  const fetched = useData(`${runPath(run)}/step-history`, query, { refreshOn: `${run.execution} ${step.phase}` });
  const choice = html`
    <select aria-label="Step" value=${step.name} onChange=${withValue(setName)}>
      ${steps.map((each) => html`<option key=${each.name} value=${each.name}>${each.name}</option>`)}
    </select>`;
  return html`<${Card} title="Past runs" note=${choice}><${Loaded} from=${fetched}>${charts}<//><//>`;
}

/** @param {{runs: StepRun[], warnings: string[]}} found */
function charts({ runs, warnings }) {
  const ended = runs.filter((each) => each.seconds !== null);
  const problems = warnings.map((warning) => html`<p class="problem">${warning}</p>`);
  if (!ended.length) return problems.length ? problems : html`<p class="empty">No run of it that has ended is recorded.</p>`;
  return html`
    ${problems}
    <div class="charts">
      <${Chart} title="Duration" runs=${ended} format=${shortDuration} value=${(/** @type {StepRun} */ each) => each.seconds} />
      <${Chart} title="Peak memory" runs=${ended} format=${quantity} limit=${ended.at(-1)?.memoryLimitBytes}
        value=${(/** @type {StepRun} */ each) => each.peakMemoryBytes} />
    </div>
    <details class="in-card"><summary>The numbers</summary><${Numbers} runs=${ended.toReversed()} /></details>`;
}

/**
 * A bar for each run, oldest first. One that did not complete has its phase's mark.
 * @param {object} props
 * @param {string} props.title
 * @param {StepRun[]} props.runs
 * @param {(run: StepRun) => number | null} props.value
 * @param {(value: number) => string} props.format
 * @param {number | null} [props.limit]
 */
function Chart({ title, runs, value, format, limit }) {
  const values = runs.map(value).filter((each) => each !== null);
  if (!values.length) return html`<figure><figcaption>${title}</figcaption><p class="soft">Not measured.</p></figure>`;
  const top = Math.max(...values, limit ?? 0) || 1;
  const bars = runs.map((run) => {
    const own = value(run);
    const text = `${run.date ?? run.instance}, execution ${run.execution}: ${own === null ? "not measured" : format(own)}, ${run.phase}`;
    return html`
      <div class=${phaseClass(run)} role="img" aria-label=${text} title=${text} style=${{ height: `${(100 * (own ?? 0)) / top}%` }}>
        ${run.phase !== "Completed" && html`<span>${MARKS[run.phase]}</span>`}
      </div>`;
  });
  const range = `at most ${format(Math.max(...values))}${limit ? `, limit ${format(limit)}` : ""}`;
  return html`
    <figure aria-label=${title}>
      <figcaption>${title} <span class="soft">${range}</span></figcaption>
      <div class=${limit && limit >= top ? "bars with-limit" : "bars"}>${bars}</div>
    </figure>`;
}

/** @param {{runs: StepRun[]}} props */
function Numbers({ runs }) {
  const rows = runs.map((run) => html`
    <tr key="${run.instance} ${run.execution}">
      <td><${Time} value=${run.startTime} /></td>
      <td><${Pill} of=${run} /></td>
      <td>${shortDuration(run.seconds ?? 0)}</td>
      <td>${run.peakMemoryBytes && memory(run.peakMemoryBytes, run.memoryLimitBytes)}</td>
    </tr>`);
  return html`<${Table} columns=${["Started", "Phase", "Took", "Peak memory"]}>${rows}<//>`;
}
