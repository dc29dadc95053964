// A run's executions, the parameters of the current one, and the record of who did what.

import { logLink, runPath } from "../shell/addresses.js";
import { html } from "../shell/html.js";
import { Card, DownloadButton, LongText, Table } from "../shell/parts.js";
import { isActive, MARKS, Pill } from "../shell/phases.js";
import { Elapsed, Time } from "../shell/time.js";

const COLUMNS = ["", "Phase", "End code", "Exit status", "Started", "Took", ""];

/** @param {{history: Fetched<RunHistory>}} props */
function Partial({ history: { error } }) {
  return error ? html`<p class="problem">This may be incomplete. ${error.message}</p>` : null;
}

/** @param {{run: Run, history: Fetched<RunHistory>, withJoblogs: number[]}} props */
export function ExecutionsCard({ run, history, withJoblogs }) {
  // The status is the later word on the phase, and only the store server knows what earlier executions ran.
  const byNumber = new Map((history.data?.executions ?? []).map((each) => [each.execution, each]));
  for (const each of run.history.executions) {
    const stored = byNumber.get(each.execution);
    const isWhole = each.execution === run.execution || !stored || isActive(stored);
    byNumber.set(each.execution, isWhole ? each : { ...stored, phase: each.phase });
  }
  const rows = [...byNumber.values()].sort((a, b) => b.execution - a.execution).map((each) => html`
    <${Execution} key=${each.execution} run=${run} execution=${each} hasJoblog=${withJoblogs.includes(each.execution)} />`);
  return html`
    <${Card} title="Executions">
      <${Partial} history=${history} />
      <${Table} columns=${COLUMNS}>${rows}<//>
    <//>`;
}

/** @param {{run: Run, execution: Execution, hasJoblog: boolean}} props */
function Execution({ run, execution, hasJoblog }) {
  const query = { instance: run.instance, execution: execution.execution };
  return html`
    <tr>
      <td><a href=${logLink(run, query)}>Execution ${execution.execution}</a></td>
      <td>${execution.phase && html`<${Pill} of=${execution} />`}</td>
      <td>${execution.endCode}</td>
      <td class="status"><${LongText} text=${execution.exitStatus} /></td>
      <td><${Time} value=${execution.startTime} /></td>
      <td>${execution.phase && html`<${Elapsed} of=${execution} />`}</td>
      <td class="last">${hasJoblog && html`<${DownloadButton} path="${runPath(run)}/execution.zip" query=${query}>Download zip<//>`}</td>
    </tr>
    <tr class="details" aria-label="What execution ${execution.execution} did">
      <td></td>
      <td class="wide" colspan=${COLUMNS.length - 1}><${Details} execution=${execution} /></td>
    </tr>`;
}

/** @param {{execution: Execution}} props */
function Details({ execution: { message, ran, skipped, parameters } }) {
  // A Completed step has a reason if it went wrong, and a transition took that.
  const results = ran
    ?.map(({ name, phase, reason }) => `${MARKS[phase]} ${name}${phase === "Completed" && reason ? ` (${reason})` : ""}`)
    .join(", ");
  const facts = {
    Message: message,
    Ran: results === undefined ? "not known" : results || "nothing",
    Skipped: skipped.join(", "),
    Parameters: parameters,
  };
  return html`
    <dl class="values">
      ${Object.entries(facts).filter(([, text]) => text).map(([name, text]) => html`
        <dt>${name}</dt><dd><${LongText} text=${text} /></dd>`)}
    </dl>`;
}

/** @param {{run: Run}} props */
export function ParametersCard({ run }) {
  const rows = Object.entries(run.parameters ?? {}).map(([name, value]) => html`
    <tr key=${name}><td class="step"><span>${name}</span></td><td class="wide"><${LongText} text=${value} /></td></tr>`);
  const none = run.parameters ? "None." : "The spec has been edited, and the parameters that ran were not recorded.";
  return html`
    <${Card} title="Parameters" note=${run.execution && `of execution ${run.execution}`}>
      ${rows.length ? html`<div class="limited"><${Table} columns=${["Name", "Value"]}>${rows}<//></div>` : html`<p class="empty">${none}</p>`}
    <//>`;
}

/** @param {{run: Run, history: Fetched<RunHistory>}} props */
export function RecordCard({ run, history }) {
  const latest = run.history.requests;
  const earlier = (history.data?.requests ?? []).filter(({ id }) => !latest.some((each) => each.id === id));
  const rows = [...latest, ...earlier].sort((a, b) => Date.parse(b.time) - Date.parse(a.time)).map((request) => html`
    <tr key=${request.id}><td><${Time} value=${request.time} /></td><td class="sentence">${request.text}</td></tr>`);
  return html`
    <${Card} title="Who did what">
      <${Partial} history=${history} />
      ${rows.length
        ? html`<div class="limited"><${Table} columns=${["When", "What"]}>${rows}<//></div>`
        : html`<p class="empty">Nothing has been recorded.</p>`}
    <//>`;
}
