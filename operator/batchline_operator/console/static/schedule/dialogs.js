// The confirmations of Run now, of a backfill, and of cancelling one.
// Each sends the `basis` of what it has shown. The request then acts once, and only if that still holds.

import { useState } from "preact/hooks";
import { schedulePath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { Dialog } from "../shell/dialog.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { post } from "../shell/requests.js";

/** @typedef {{schedule: SchedulePage, onClose: () => void}} DialogProps */

/** @param {{label: string, value: string, type?: string, onInput: (value: string) => void}} props */
function Field({ label, value, type = "text", onInput }) {
  /** @param {{currentTarget: HTMLInputElement}} event */
  const changed = ({ currentTarget }) => onInput(currentTarget.value);
  const control = value.includes("\n")
    ? html`<textarea rows="3" value=${value} onInput=${changed}></textarea>`
    : html`<input type=${type} value=${value} onInput=${changed} />`;
  return html`<label class="field"><span>${label}</span>${control}</label>`;
}

/** @param {ScheduledWork} work */
function describe({ kind, parts }) {
  const [whole, part] = kind === "BatchChain" ? ["chain", "job"] : ["job", "step"];
  return `the schedule's ${whole}, with the ${part}${parts.length === 1 ? "" : "s"} ${parts.join(", ")}`;
}

/**
 * Send a request. If it fails, fetch the proposal again only if it was refused: when there was no answer,
 * the request may have acted, and only the same basis is safe to send again.
 * @param {string} path
 * @param {object} body
 * @param {Fetched<unknown>} proposal
 */
async function send(path, body, proposal) {
  try {
    return await post(path, body);
  } catch (error) {
    if (/** @type {RequestError} */ (error).status === 400) proposal.reload();
    throw error;
  }
}

/** @param {DialogProps} props */
export function RunNowDialog({ schedule, onClose }) {
  const path = `${schedulePath(schedule)}/run`;
  const [date, setDate] = useState(/** @type {string | null} */ (null));
  const [parameters, setParameters] = useState(/** @type {Record<string, string>} */ ({}));
  const [reason, setReason] = useState("");
  /** @type {Fetched<RunProposal>} */
  const proposal = useData(date === "" ? null : path, { date });
  const act = () => send(path, { date: date ?? "", parameters, reason, basis: proposal.data?.basis }, proposal);
  const details = (/** @type {RunProposal} */ shown) => html`
    <div class="proposal">
      <p>This starts one run for <b>${shown.date}</b>: ${describe(shown.work)}.</p>
      ${shown.warnings.map((text) => html`<p class="warning">${text}</p>`)}
      ${Object.entries(shown.parameters).map(([name, value]) => html`
        <${Field} key=${name} label=${name} value=${parameters[name] ?? value}
          onInput=${(/** @type {string} */ text) => setParameters({ ...parameters, [name]: text })} />`)}
    </div>`;
  return html`
    <${Dialog} title="Run ${schedule.name} now?" verb="Run now" disabled=${!proposal.data} act=${act} onClose=${onClose}>
      <${Field} label="Date" type="date" value=${date ?? proposal.data?.date ?? ""} onInput=${setDate} />
      <${Field} label="Reason" value=${reason} onInput=${setReason} />
      ${date === "" ? html`<p class="soft">Choose a date.</p>` : html`<${Loaded} from=${proposal}>${details}<//>`}
    <//>`;
}

/** @param {{proposal: BackfillProposal, isSuspended: boolean}} props */
function Plan({ proposal: { plan, toRun, work }, isSuspended }) {
  const runs = toRun === 1 ? "one run" : `${count(toRun)} runs, oldest first and one at a time`;
  return html`
    <div class="proposal">
      <p>${toRun ? `This starts ${runs}: ${describe(work)}.` : "There is no date to run."}</p>
      ${isSuspended && html`<p class="warning">The schedule is suspended, and the backfill pauses for as long as it is.</p>`}
      <table class="plan">
        <thead><tr><th scope="col">Date</th><th scope="col">Action</th><th scope="col">Why</th></tr></thead>
        <tbody>${plan.map((row) => html`<tr>${row.map((text) => html`<td>${text}</td>`)}</tr>`)}</tbody>
      </table>
    </div>`;
}

/** @param {DialogProps} props */
export function BackfillDialog({ schedule, onClose }) {
  const path = `${schedulePath(schedule)}/backfill`;
  const [first, setFirst] = useState("");
  const [last, setLast] = useState("");
  const [again, setAgain] = useState(false);
  const [reason, setReason] = useState("");
  const dates = first && `${first}..${last || first}`;
  /** @type {Fetched<BackfillProposal>} */
  const proposal = useData(dates ? path : null, { dates, again: again ? 1 : null });
  const act = () => send(path, { dates, again, reason, basis: proposal.data?.basis }, proposal);
  const plan = (/** @type {BackfillProposal} */ shown) => html`<${Plan} proposal=${shown} isSuspended=${schedule.isSuspended} />`;
  return html`
    <${Dialog} title="Backfill ${schedule.name}?" verb="Backfill" disabled=${!proposal.data?.toRun} act=${act} onClose=${onClose}>
      <${Field} label="First date" type="date" value=${first} onInput=${setFirst} />
      <${Field} label="Last date" type="date" value=${last} onInput=${setLast} />
      <${Field} label="Reason" value=${reason} onInput=${setReason} />
      <label class="choice">
        <input type="checkbox" checked=${again} onChange=${() => setAgain(!again)} />
        Also run the dates that have run, or may have (--again)
      </label>
      ${dates ? html`<${Loaded} from=${proposal}>${plan}<//>` : html`<p class="soft">Choose dates to see what would run.</p>`}
    <//>`;
}

/** @param {DialogProps} props */
export function CancelBackfillDialog({ schedule, onClose }) {
  const [backfill] = useState(schedule.backfill); // The one that the user saw, whatever takes its place.
  const [reason, setReason] = useState("");
  const act = () => post(`${schedulePath(schedule)}/backfill/cancel`, { reason, basis: backfill?.id });
  return html`
    <${Dialog} title="End the backfill?" verb="End backfill" danger act=${act} onClose=${onClose}>
      <p>No more dates of ${backfill?.first}..${backfill?.last} are started. A run that is active goes on.</p>
      <${Field} label="Reason" value=${reason} onInput=${setReason} />
    <//>`;
}
