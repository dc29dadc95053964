// A schedule's dates against its jobs. The state of each cell comes from remote/schedule_grid.py.

import { logLink, runLink, schedulePath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Card } from "../shell/parts.js";
import { MARKS } from "../shell/phases.js";
import { changeQuery } from "../shell/router.js";

/**
 * The mark and the CSS class of the states that are not phases.
 * @type {Record<string, [string, string]>}
 */
const LOOKS = {
  Skipped: ["»", "Skipped"],
  "Partly skipped": ["✓»", "Skipped"],
  "Partly failed": ["!", "Stopped"],
  Rejected: ["✕", "Stopped"],
  WaitTimeout: ["◷", "Stopped"],
  "Held up": ["‖", "Unreached"],
  "Passed over": ["–", "Unreached"],
  "Not reached": ["·", "Unreached"],
  Unknown: ["?", "Unreached"],
  "No run": ["", "Unreached"],
};

/** @param {string} state */
const lookOf = (state) => LOOKS[state] ?? [MARKS[/** @type {Phase} */ (state)], state];
/** @type {(date: string, options: Intl.DateTimeFormatOptions) => string} */
const part = (date, options) => new Date(date).toLocaleDateString("en", { ...options, timeZone: "UTC" });

/**
 * A run's page or, if the run has been pruned, its joblog.
 * @param {GridRun} run
 * @param {string} namespace
 * @param {string} [row]
 */
function linkOf(run, namespace, row) {
  if (!run.isPruned) return runLink({ ...run, namespace });
  return logLink({ ...run, namespace }, { [run.kind === "BatchChain" ? "entry" : "step"]: row });
}

/** @param {{cell: GridCell, date: string, row?: string, grid: Grid, namespace: string}} props */
function cellOf({ cell: [state, place], date, row, grid, namespace }) {
  const [mark, style] = lookOf(state);
  const run = place === null ? null : grid.runs[place];
  const label = `${row ?? "The run"} on ${date}: ${state}${run?.isPruned ? " (pruned)" : ""}`;
  const box = run
    ? html`<a class="cell ${style}" href=${linkOf(run, namespace, row)} aria-label=${label} title=${label}>${mark}</a>`
    : html`<span class="cell ${style}" role="img" aria-label=${label} title=${label}>${mark}</span>`;
  return html`<td key=${date}>${box}</td>`;
}

/** @param {{dates: string[]}} props */
function Heading({ dates }) {
  const months = [...new Set(dates.map((date) => date.slice(0, 7)))];
  const monthOf = (/** @type {string} */ month) => {
    const days = dates.filter((date) => date.startsWith(month));
    const name = part(days[0], { month: "short" });
    const year = days.length > 2 ? ` ${month.slice(0, 4)}` : html`<br />’${month.slice(2, 4)}`;
    return html`<th key=${month} class="month" colspan=${days.length}>${name}${year}</th>`;
  };
  const dayOf = (/** @type {string} */ date) => html`
    <th key=${date} scope="col" aria-label=${date} title=${date}>
      ${part(date, { weekday: "short" }).slice(0, 2)}<br /><b>${Number(date.slice(8))}</b>
    </th>`;
  return html`
    <thead>
      <tr><td></td>${months.map(monthOf)}</tr>
      <tr><td></td>${dates.map(dayOf)}</tr>
    </thead>`;
}

/** @param {{grid: Grid}} props */
function Legend({ grid }) {
  const states = new Set(grid.dates.flatMap(({ result, cells }) => [result, ...cells].map(([state]) => state)));
  return html`
    <p class="legend">
      ${[...states].sort().map((state) => html`
        <span><span class="cell ${lookOf(state)[1]}" aria-hidden="true">${lookOf(state)[0]}</span>${state}</span>`)}
    </p>`;
}

/** @param {{grid: Grid, namespace: string}} props */
function GridTable({ grid, namespace }) {
  if (!grid.dates.length) return html`<p class="empty">There are no dates to show.</p>`;
  const rowOf = (/** @type {string} */ row, /** @type {number} */ index) => html`
    <tr key=${row}>
      <th scope="row">${row}</th>
      ${grid.dates.map(({ date, cells }) => cellOf({ cell: cells[index], date, row, grid, namespace }))}
    </tr>`;
  return html`
    ${grid.trouble && html`<p class="problem">The jobs of pruned runs cannot be read now. ${grid.trouble}</p>`}
    <div class="scroll">
      <table class="grid">
        <${Heading} dates=${grid.dates.map((each) => each.date)} />
        <tbody>
          <tr class="results">
            <th scope="row">The run</th>
            ${grid.dates.map(({ date, result }) => cellOf({ cell: result, date, grid, namespace }))}
          </tr>
          ${grid.rows.map(rowOf)}
        </tbody>
      </table>
    </div>
    <${Legend} grid=${grid} />`;
}

/** @param {{schedule: {namespace: string, name: string}, before: string | null}} props */
export function DatesCard({ schedule, before }) {
  /** @type {Fetched<Grid>} */
  const fetched = useData(`${schedulePath(schedule)}/grid`, { before }, { every: 2000 });
  const earlier = fetched.data?.mayHaveEarlier && fetched.data.dates[0].date;
  const paging = html`
    <span class="row">
      ${earlier && html`<button type="button" class="link" onClick=${() => changeQuery({ before: earlier })}>Earlier dates</button>`}
      ${before && html`<button type="button" class="link" onClick=${() => changeQuery({ before: null })}>Latest dates</button>`}
    </span>`;
  return html`
    <${Card} title="Dates" note=${paging}>
      <${Loaded} from=${fetched}>${(/** @type {Grid} */ grid) => html`<${GridTable} grid=${grid} namespace=${schedule.namespace} />`}<//>
    <//>`;
}
