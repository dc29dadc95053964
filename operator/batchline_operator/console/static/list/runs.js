// The list's cards of runs, and of the approvals that wait.

import { runLink } from "../shell/addresses.js";
import { launch } from "../shell/connection.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, LongText, Table } from "../shell/parts.js";
import { Pill } from "../shell/phases.js";
import { changeQuery } from "../shell/router.js";
import { Elapsed, Since, Time } from "../shell/time.js";
import { kindWord, remarksOn } from "./filter.js";

export const ROWS_AT_A_TIME = 100;

/**
 * An object's name, with its namespace if the console shows several.
 * @param {ObjectRef} each
 */
export const labelOf = (each) => (launch.value?.namespace ? each.name : `${each.namespace}/${each.name}`);

/** @param {{run: RunRow}} props */
function NameCell({ run }) {
  return html`
    <td class="name">
      <a href=${runLink(run)}>${labelOf(run)}</a>
      <div class="remark">${kindWord(run)}${run.date && ` for ${run.date}`}</div>
    </td>`;
}

/** @param {{run: RunRow}} props */
function Row({ run }) {
  return html`
    <tr>
      <${NameCell} run=${run} />
      <td>
        <${Pill} of=${run} />
        ${remarksOn(run).map((text) => html`<div class="remark notable"><${LongText} text=${text} /></div>`)}
      </td>
      <td>${run.endCode}</td>
      <td><${LongText} text=${run.exitStatus} /></td>
      <td><${Time} value=${run.startTime} /></td>
      <td><${Elapsed} of=${run} /></td>
      <td class="soft"><${LongText} text=${run.message} /></td>
    </tr>`;
}

/** @param {{runs: RunRow[], limit: number, ifEmpty: string}} props */
export function RunsCard({ runs, limit, ifEmpty }) {
  const left = runs.length - limit;
  const more = html`
    <p class="empty">
      <button type="button" onClick=${() => changeQuery({ rows: limit + ROWS_AT_A_TIME })}>
        Show ${Math.min(left, ROWS_AT_A_TIME)} more
      </button>
    </p>`;
  const table = html`
    <${Table} columns=${["Name", "Phase", "End code", "Exit status", "Started", "Took", "Message"]}>
      ${runs.slice(0, limit).map((run) => html`<${Row} key=${run.uid} run=${run} />`)}
    <//>`;
  return html`
    <div class="runs">
      <${Card} title="Jobs and chains" note=${left > 0 && `the first ${count(limit)} of ${count(runs.length)}`}>
        ${runs.length ? table : html`<p class="empty">${ifEmpty}</p>`}
        ${left > 0 && more}
      <//>
    </div>`;
}

/**
 * The approvals that wait, the longest first.
 * @param {{runs: RunRow[]}} props
 */
export function ApprovalsCard({ runs }) {
  const asked = runs.flatMap((run) => (run.questions ?? []).map((question) => ({ run, ...question })));
  asked.sort((a, b) => (a.since ?? "").localeCompare(b.since ?? ""));
  const rows = asked.slice(0, ROWS_AT_A_TIME).map(({ run, name, since }) => html`
    <tr key="${run.uid} ${name}">
      <${NameCell} run=${run} />
      <td>${name}</td>
      <td><${Time} value=${since} /></td>
      <td>${since && html`<${Since} time=${since} />`}</td>
    </tr>`);
  const note = asked.length > rows.length ? `the first ${rows.length} of ${count(asked.length)}` : "open a run to answer";
  return rows.length > 0 && html`
    <div class="approvals">
      <${Card} title="Waiting for approval" note=${note}>
        <${Table} columns=${["Run", "Approval", "Asked", "Has waited"]}>${rows}<//>
      <//>
    </div>`;
}
