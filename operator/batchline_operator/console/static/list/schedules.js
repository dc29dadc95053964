// The list's card of schedules.

import { runLink, runsOfLink, scheduleLink } from "../shell/addresses.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, LongText, Table } from "../shell/parts.js";
import { phaseText, Pill } from "../shell/phases.js";
import { formatTime, Time } from "../shell/time.js";
import { labelOf } from "./runs.js";

/** @param {Schedule} each */
const whenOf = (each) => (each.schedule ? `${each.schedule} ${each.timeZone ?? "UTC"}` : "on demand");
/** @param {Schedule} each */
const lastFailedOf = (each) => each.failedDates && `last ${each.failedDates.at(-1)}`;
/** @param {Schedule} each */
const holdUpOf = (each) => each.reason ?? (each.suspend ? "Suspended" : undefined);
/** @type {(named: ScheduledRun | null, runs: Map<string, RunRow>) => PhaseStatus | undefined} */
const statusOf = (named, runs) => runs.get(named?.uid ?? "") ?? named?.status;

/**
 * The words in a schedule's row.
 * @param {Schedule} each
 * @param {Map<string, RunRow>} runs
 * @param {boolean} isLocal
 */
export function wordsOfSchedule(each, runs, isLocal) {
  const times = [each.lastFiring?.time, each.nextTime].map((time) => time && formatTime(time, isLocal));
  const results = [each.lastFiring, each.otherRun].flatMap((named) => statusOf(named, runs) ?? []).map(phaseText);
  const texts = [whenOf(each), each.otherRun?.name, lastFailedOf(each), holdUpOf(each), each.message];
  return [`${each.namespace}/${each.name}`, ...times, ...results, ...texts];
}

/** @param {{named: ScheduledRun, runs: Map<string, RunRow>}} props */
function Result({ named, runs }) {
  const run = runs.get(named.uid ?? "");
  if (run) return html`<a href=${runLink(run)}><${Pill} of=${run} /></a>`;
  return named.status ? html`<${Pill} of=${named.status} />` : html`<span class="soft">Its run is deleted</span>`;
}

/** @param {{schedule: Schedule, runs: Map<string, RunRow>}} props */
function Row({ schedule, runs }) {
  const { lastFiring, otherRun } = schedule;
  const holdUp = holdUpOf(schedule);
  const tone = holdUp === "Awaiting" || holdUp === "Suspended" ? "Stopped" : "Failed";
  return html`
    <tr>
      <td class="name">
        <a href=${scheduleLink(schedule)}>${labelOf(schedule)}</a>
        <div class="remark mono">${whenOf(schedule)}</div>
      </td>
      <td>
        ${lastFiring && html`
          <${Result} named=${lastFiring} runs=${runs} />
          <div class="remark"><${Time} value=${lastFiring.time} /></div>`}
      </td>
      <td>
        ${otherRun && html`<${Result} named=${otherRun} runs=${runs} /><div class="remark">${otherRun.name}</div>`}
      </td>
      <td>
        ${schedule.failed && html`
          <span class="pill Failed">${count(schedule.failed)}</span>
          <div class="remark">${lastFailedOf(schedule)}</div>`}
      </td>
      <td>
        ${holdUp ? html`<span class="pill ${tone}">${holdUp}</span>` : html`<${Time} value=${schedule.nextTime} />`}
        <div class="remark"><${LongText} text=${schedule.message} /></div>
      </td>
      <td><a href=${runsOfLink("schedule", schedule)}>Its runs</a></td>
    </tr>`;
}

/** @param {{schedules: Schedule[], runs: Map<string, RunRow>}} props */
export function SchedulesCard({ schedules, runs }) {
  return schedules.length > 0 && html`
    <div class="schedules">
      <${Card} title="Schedules">
        <${Table} columns=${["Name", "Last firing", "Other run that ended last", "Failed dates", "Next", "Runs"]}>
          ${schedules.map((each) => html`<${Row} key=${each.uid} schedule=${each} runs=${runs} />`)}
        <//>
      <//>
    </div>`;
}
