// The live list of runs, schedules, queues and pools.

import { get, repeat, runLink } from "./api.js";
import { card, h, show, table, wideCell } from "./dom.js";
import { count, isActive, timestamp, pill, elapsed } from "./format.js";

/** @typedef {(each: ObjectRef) => string} Label */

const ROWS = 300;
/** @type {Record<string, (run: RunSummary) => boolean>} */
const VIEWS = {
  All: () => true,
  Failed: (run) => run.phase === "Failed",
  Stopped: (run) => run.phase === "Stopped",
  Active: isActive,
  Completed: (run) => run.phase === "Completed",
};
/**
 * The colours of a pool's states. Any other state is the reason why it is stalled.
 * @type {Record<string, string>}
 */
const POOL_CLASSES = { Ready: "Completed", Starting: "Pending" };

/**
 * @param {HTMLElement} page
 * @param {URLSearchParams} parameters
 * @param {AbortSignal} signal
 */
export function listPage(page, parameters, signal) {
  /** @type {Overview} */
  let data;
  const requested = parameters.get("view") ?? "";
  let view = Object.hasOwn(VIEWS, requested) ? requested : "All";
  const filter = h("input", {
    type: "search", placeholder: "Filter by name, reason or message", "aria-label": "Filter", "aria-keyshortcuts": "/",
    value: parameters.get("filter"), oninput: () => choose(view),
    onkeydown: (event) => event.key === "Enter" && /** @type {HTMLElement | null} */ (lists.querySelector("td a"))?.focus(),
  });
  const [views, lists] = [h("div", { class: "row" }), h("div")];
  page.append(h("div", { class: "row" }, h("h1", { class: "grow" }, "Runs"), views, filter), lists);

  /** @param {string} name */
  function choose(name) {
    view = name;
    history.replaceState(null, "", `#/?${new URLSearchParams({ view, filter: filter.value })}`);
    draw();
  }

  function draw() {
    if (!data) return;
    const words = filter.value.toLowerCase().split(/\s+/);
    /** @param {ObjectRef & PhaseStatus} each */
    const matches = (each) => {
      const text = [each.namespace, each.name, each.phase, each.reason, each.exitStatus, each.message, each.queue?.name].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    // A chain's jobs are listed only when there is a filter.
    const runs = data.runs.filter((run) => matches(run) && (filter.value || !run.chain));
    runs.sort((a, b) => (b.startTime ?? b.created).localeCompare(a.startTime ?? a.created) || a.name.localeCompare(b.name));
    show(views, Object.entries(VIEWS).map(([name, holds]) =>
      h("button", { type: "button", "aria-pressed": String(name === view), onclick: () => choose(name) },
        `${name} `, h("span", { class: "soft" }, count(runs.filter(holds).length)))));
    /** @type {Label} */
    const label = (each) => (data.namespace ? each.name : `${each.namespace} / ${each.name}`);
    show(lists, runCard(runs.filter(VIEWS[view]), label, data.runs.length),
      scheduleCard(data.schedules.filter(matches), label, data.runs), queueCard(data.queues.filter(matches), label),
      poolCard(data.pools.filter(matches), label));
  }

  const clock = setInterval(draw, 1000);
  signal.addEventListener("abort", () => clearInterval(clock));
  repeat(signal, 500, async () => {
    data = await get("overview", { since: data?.version }, signal);
    draw();
    return data.trouble;
  });
}

/** @type {(text: string, label: Child) => HTMLElement} */
const filterLink = (text, label) => h("a", { href: `#/?${new URLSearchParams({ filter: text })}` }, label);

/** @type {(runs: RunSummary[], label: Label, total: number) => Child} */
function runCard(runs, label, total) {
  const rows = runs.slice(0, ROWS).map((run) => [
    h("a", { href: runLink(run) }, h("b", {}, label(run))),
    h("span", { class: "soft" }, run.kind.slice(5)), pill(run), run.endCode, run.exitStatus, timestamp(run.startTime), elapsed(run), wideCell(run.message),
  ]);
  const nothing = total ? "No run matches." : "Nothing has run here yet. Start with `batchline submit FILE`.";
  return card("Jobs and chains", runs.length > ROWS && `the latest ${ROWS} of ${count(runs.length)}`,
    rows.length ? table(["Name", "Kind", "Phase", "End code", "Exit status", "Started", "Took", "Message"], rows) : h("p", { class: "empty" }, nothing));
}

/** @type {(schedules: Schedule[], label: Label, runs: RunSummary[]) => Child} */
function scheduleCard(schedules, label, runs) {
  const rows = schedules.map((each) => {
    const last = each.lastRun && runs.find((run) => run.namespace === each.namespace && run.name === each.lastRun?.name);
    return [
      filterLink(each.name, h("b", {}, label(each))),
      h("span", { class: "mono" }, each.schedule ?? "on demand"), each.schedule && (each.timeZone ?? "UTC"), timestamp(each.lastTime),
      each.lastRun && (last ? h("a", { href: runLink(last) }, pill(each.lastRun)) : pill(each.lastRun)),
      each.failed ? h("span", { class: "pill Failed", title: each.failedDates?.join(", ") }, `${count(each.failed)}, last ${each.failedDates?.at(-1)}`) : null,
      each.reason ? h("span", { class: `pill ${each.reason === "Awaiting" ? "Stopped" : "Failed"}` }, each.reason) : each.suspend ? h("span", { class: "pill Stopped" }, "Suspended") : timestamp(each.nextTime),
      wideCell(each.message),
    ];
  });
  return rows.length > 0 && card("Schedules", null, table(["Name", "When", "Zone", "Last", "Last result", "Failed dates", "Next", ""], rows));
}

/** @type {(queues: Queue[], label: Label) => Child} */
function queueCard(queues, label) {
  const rows = queues.map((each) => [
    filterLink(each.name, h("b", {}, label(each))), `${each.running ?? 0} of ${each.maxRunning ?? 1}`, each.waiting ?? 0,
    each.hold && h("span", { class: "pill Stopped" }, "On hold"), wideCell(each.admitted?.map((job) => job.name).join(", ")),
  ]);
  return rows.length > 0 && card("Queues", null, table(["Name", "Running", "Waiting", "", "Jobs that hold a place"], rows));
}

/** @type {(pools: Pool[], label: Label) => Child} */
function poolCard(pools, label) {
  const rows = pools.map((each) => [
    filterLink(each.name, h("b", {}, label(each))), h("span", { class: `pill ${POOL_CLASSES[each.state] ?? "Failed"}` }, each.state),
    each.size, each.runners ?? 0, each.busy ?? 0, each.idle ?? 0, count(each.waiting ?? 0), waitingCell(each),
  ]);
  const troubles = pools.filter((each) => each.message).map((each) =>
    h("div", { class: `cause ${Object.hasOwn(POOL_CLASSES, each.state) ? "Stopped" : "Failed"}` },
      h("div", {}, h("b", {}, label(each)), `: ${each.message}`),
      each.traceback && h("pre", { tabindex: 0, "aria-label": `The traceback of ${each.name}` }, h("span", {}, each.traceback))));
  return rows.length > 0 && card("Pools", null, table(["Name", "State", "Size", "Runners", "Busy", "Idle", "Waiting", "Jobs that wait, in order"], rows), troubles);
}

/** @param {Pool} pool */
function waitingCell({ namespace, waiting = 0, waitingJobs = [] }) {
  const links = waitingJobs.map((name, index) => [index > 0 && ", ", h("a", { href: runLink({ kind: "BatchJob", namespace, name }) }, name)]);
  return h("td", { class: "wide wrapping" }, links, waiting > links.length && ` and ${count(waiting - links.length)} more`);
}
