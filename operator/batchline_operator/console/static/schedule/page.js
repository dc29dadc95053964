// The page of one schedule.

import { useState } from "preact/hooks";
import { runsOfLink, schedulePath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { count, duration } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, Crumbs, Table } from "../shell/parts.js";
import { Time, useNow } from "../shell/time.js";
import { BackfillDialog, CancelBackfillDialog, RunNowDialog } from "./dialogs.js";
import { DatesCard } from "./grid.js";

/** @typedef {{schedule: SchedulePage, rights: ScheduleRights, ask: (dialog: Function) => void}} PartProps */

/** @param {PartProps} props */
function Header({ schedule, rights: { mayRun, mayBackfill }, ask }) {
  const { failed, failedDates, whyNoBackfill } = schedule;
  const earlier = failed > failedDates.length ? `, and ${count(failed - failedDates.length)} earlier` : "";
  return html`
    <div class="row">
      <h1>${schedule.name}</h1>
      ${schedule.isSuspended && html`<span class="pill Stopped">■ Suspended</span>`}
      <span class="grow"></span>
      <a class="button" href=${runsOfLink("schedule", schedule)}>Its runs</a>
      ${!whyNoBackfill && html`<button type="button" disabled=${!mayBackfill} onClick=${() => ask(BackfillDialog)}>Backfill</button>`}
      ${schedule.isValid && html`
        <button type="button" class="primary" disabled=${!mayRun} onClick=${() => ask(RunNowDialog)}>Run now</button>`}
    </div>
    <dl class="facts">
      <div><dt>Schedule</dt><dd>${schedule.expression ?? "On demand"}</dd></div>
      <div><dt>Time zone</dt><dd>${schedule.timeZone}</dd></div>
      <div><dt>Overlap</dt><dd>${schedule.overlap}</dd></div>
      <div><dt>Starts</dt><dd>A ${schedule.work.kind}</dd></div>
    </dl>
    ${!mayRun && !mayBackfill && html`<p class="note">You may only read this schedule. Running it takes the role edit.</p>`}
    ${schedule.messages.map((text) => html`<p class="card cause Stopped">${text}</p>`)}
    ${failed > 0 && html`<p class="card cause Failed">Failed dates: ${failedDates.join(", ")}${earlier}</p>`}`;
}

/** @param {PartProps} props */
function BackfillCard({ schedule: { backfill, whyNoBackfill }, rights, ask }) {
  if (!backfill) {
    return html`
      <${Card} title="Backfill">
        <p class="empty">${whyNoBackfill ? `It cannot be backfilled: ${whyNoBackfill}.` : "There has been none."}</p>
      <//>`;
  }
  const { first, last, phase, current, started = 0, isActive, by } = backfill;
  const asker = by?.user ?? by?.claimedUser;
  return html`
    <${Card} title="Backfill" note="${first}..${last}">
      <div class="backfill">
        <p><b>${phase}</b>${isActive && ` at ${current}, with ${count(started)} started`}. ${backfill.message}</p>
        ${asker && html`<p class="soft">Asked for by ${asker}${by?.reason && `: ${by.reason}`}</p>`}
        ${isActive && html`
          <button type="button" disabled=${!rights.mayBackfill} onClick=${() => ask(CancelBackfillDialog)}>End backfill</button>`}
      </div>
    <//>`;
}

/** @param {{schedule: SchedulePage}} props */
function NextTimes({ schedule: { waiting, nextTimes, isSuspended, expression } }) {
  const now = useNow();
  /** @type {(each: ScheduledTime, due: string) => Children} */
  const row = ({ time, inZone, date }, due) => html`
    <tr key=${time}><td>${inZone}</td><td><${Time} value=${time} /></td><td>${date}</td><td class="soft wrapping">${due}</td></tr>`;
  /** @param {ScheduledTime} each */
  function dueIn({ time }) {
    const left = Date.parse(time) - now;
    return left > 0 ? `in ${duration(left)}` : `${duration(-left)} overdue`;
  }
  const rows = [...waiting.map((each) => row(each, "waits its turn")), ...nextTimes.map((each) => row(each, dueIn(each)))];
  const none = isSuspended ? "None, since it is suspended." : expression ? "None is known." : "It runs only on demand.";
  return html`
    <${Card} title="Next times">
      ${rows.length
        ? html`<${Table} columns=${["In its zone", "Time", "For date", "Due"]}>${rows}<//>`
        : html`<p class="empty">${none}</p>`}
    <//>`;
}

/** @param {{schedule: {namespace: string, name: string}, query: URLSearchParams}} props */
export function SchedulePage({ schedule: named, query }) {
  /** @type {Fetched<SchedulePage>} */
  const fetched = useData(schedulePath(named), {}, { every: 2000 });
  // Until the cluster has said otherwise, a request is offered, and the cluster refuses it if it must.
  const rights = useData(`${schedulePath(named)}/rights`, {}, { every: 30_000 }).data ?? { mayRun: true, mayBackfill: true };
  const [asked, setAsked] = useState(/** @type {{dialog: Function} | null} */ (null));
  const ask = (/** @type {Function} */ dialog) => setAsked({ dialog });
  function close() {
    setAsked(null);
    fetched.reload();
  }
  const page = (/** @type {SchedulePage} */ schedule) => html`
    <${Header} schedule=${schedule} rights=${rights} ask=${ask} />
    <${DatesCard} schedule=${named} before=${query.get("before")} />
    <div class="pair">
      <${NextTimes} schedule=${schedule} />
      <${BackfillCard} schedule=${schedule} rights=${rights} ask=${ask} />
    </div>`;
  return html`
    <${Crumbs} namespace=${named.namespace}>BatchSchedule<//>
    <${Loaded} from=${fetched}>${page}<//>
    ${asked && fetched.data && html`<${asked.dialog} schedule=${fetched.data} onClose=${close} />`}`;
}
