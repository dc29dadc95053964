// The list's cards of queues and pools.

import { runLink, runsOfLink } from "../shell/addresses.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, Table } from "../shell/parts.js";
import { labelOf } from "./runs.js";

const NAMED_HOLDERS = 10;
/**
 * The colours of a pool's states. Any other state is the reason why it is stalled.
 * @type {Record<string, string>}
 */
const POOL_TONES = { Ready: "Completed", Starting: "Pending" };

/** @param {Queue} queue */
const loadOf = (queue) => `${queue.admitted.length} of ${queue.maxRunning}`;
/** @param {NamedJob[]} jobs */
const namesOf = (jobs) => jobs.map((job) => job.name);

/** @param {Queue} each */
export const wordsOfQueue = (each) => [
  `${each.namespace}/${each.name}`, loadOf(each), each.hold ? "On hold" : "", ...namesOf([...each.admitted, ...each.waitingJobs]),
];
/** @param {Pool} each */
export const wordsOfPool = (each) => [
  `${each.namespace}/${each.name}`, each.state, each.size, each.message, each.traceback, ...namesOf(each.waitingJobs),
];

/** @param {{namespace: string, jobs: NamedJob[], total: number}} props */
function JobLinks({ namespace, jobs, total }) {
  const links = jobs.map((job, index) => html`
    <span key=${job.name}>
      ${index > 0 && ", "}<a href=${runLink({ kind: "BatchJob", namespace, ...job })}>${job.name}</a>
    </span>`);
  return html`${links}${total > jobs.length && ` and ${count(total - jobs.length)} more`}`;
}

/** @param {{queues: Queue[]}} props */
export function QueuesCard({ queues }) {
  const rows = queues.map((each) => html`
    <tr key=${each.uid}>
      <td class="name"><a href=${runsOfLink("queue", each)}>${labelOf(each)}</a></td>
      <td>${loadOf(each)} ${each.hold && html`<span class="pill Stopped">On hold</span>`}</td>
      <td>
        <${JobLinks} namespace=${each.namespace} jobs=${each.admitted.slice(0, NAMED_HOLDERS)} total=${each.admitted.length} />
      </td>
      <td>${count(each.waiting)}</td>
      <td><${JobLinks} namespace=${each.namespace} jobs=${each.waitingJobs} total=${each.waiting} /></td>
    </tr>`);
  const columns = ["Name", "Running", "Jobs that hold a place", "Waiting", "Jobs that wait, in order"];
  return rows.length > 0 && html`<div class="queues"><${Card} title="Queues"><${Table} columns=${columns}>${rows}<//><//></div>`;
}

/** @param {{pool: Pool}} props */
function PoolTrouble({ pool }) {
  return html`
    <div class="cause ${Object.hasOwn(POOL_TONES, pool.state) ? "Stopped" : "Failed"}">
      <div><b>${labelOf(pool)}</b>: ${pool.message}</div>
      ${pool.traceback && html`<pre tabindex="0" aria-label="The traceback of ${pool.name}"><span>${pool.traceback}</span></pre>`}
    </div>`;
}

/** @param {{pools: Pool[]}} props */
export function PoolsCard({ pools }) {
  const rows = pools.map((each) => html`
    <tr key=${each.uid}>
      <td class="name"><a href=${runsOfLink("pool", each)}>${labelOf(each)}</a></td>
      <td><span class="pill ${POOL_TONES[each.state] ?? "Failed"}">${each.state}</span></td>
      <td>${each.size}</td>
      ${[each.runners, each.busy, each.idle, each.waiting].map((number) => html`<td>${count(number ?? 0)}</td>`)}
      <td><${JobLinks} namespace=${each.namespace} jobs=${each.waitingJobs} total=${each.waiting ?? 0} /></td>
    </tr>`);
  const columns = ["Name", "State", "Size", "Runners", "Busy", "Idle", "Waiting", "Jobs that wait, in order"];
  return rows.length > 0 && html`
    <div class="pools">
      <${Card} title="Pools">
        <${Table} columns=${columns}>${rows}<//>
        ${pools.filter((each) => each.message).map((each) => html`<${PoolTrouble} key=${each.uid} pool=${each} />`)}
      <//>
    </div>`;
}
