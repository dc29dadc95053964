// The page of one job or chain.

import { downloadUrl, get, logLink, repeat, runLink, runPath } from "./api.js";
import { confirmAbandon, confirmRestart, confirmStop } from "./dialogs.js";
import { card, h, show, table, wideCell } from "./dom.js";
import { bytes, isActive, timestamp, pill, phaseClass, elapsed } from "./format.js";
import { graph } from "./graph.js";
import { partitionCard, reachedSteps, timeline } from "./steps.js";

const FILES = 200;

/** @typedef {{name: string, path: string, size: number, joblog: string, execution: number}} PrintFile */
/**
 * @typedef {object} Stored What the page has read from the store server.
 * @property {ExecutionLogs[]} executions
 * @property {FailureExcerpt[]} failures
 * @property {number} [execution] The execution that `failures` belong to.
 * @property {PrintFile[]} files
 * @property {string[]} unreadable
 * @property {string | null} [trouble]
 */

/**
 * @param {HTMLElement} page
 * @param {ObjectRef} address
 * @param {AbortSignal} signal
 */
export function runPage(page, address, signal) {
  /** @type {Run} */
  let run;
  /**
   * It is read again when the run has moved on, or if the store server did not answer.
   * @type {Stored}
   */
  let stored = { executions: [], failures: [], files: [], unreadable: [] };
  /** @type {[string | null, boolean]} */
  let [storedFor, loading] = [null, false];

  /** @param {{execution?: number}} state */
  async function loadFromStore(state) {
    loading = true;
    try {
      const executions = await get(`${runPath(run)}/executions`, {}, signal);
      const failures = run.phase === "Failed" ? await get(`${runPath(run)}/failures`, {}, signal) : [];
      stored = { ...stored, executions, failures, trouble: null, execution: state.execution };
      draw();
      Object.assign(stored, await printFiles(run, executions, signal));
      storedFor = JSON.stringify(state);
    } catch (error) {
      stored.trouble = /** @type {Error} */ (error).message;
    }
    loading = false;
    draw();
  }

  function draw() {
    if (signal.aborted || !run) return;
    const steps = reachedSteps(run);
    /** @param {Item} item */
    const linkOf = (item) =>
      item.steps && item.steps.main.length + item.steps.final.length > 1
        ? runLink({ ...run, kind: "BatchJob", name: /** @type {string} */ (item.job) })
        : logLink(run, { execution: item.execution, [run.kind === "BatchJob" ? "step" : "entry"]: item.name });
    show(page,
      heading(run, () => run),
      h("div", {}, causeCard(run, stored)),
      h("div", {}, run.main.length > 0 && card("Flow", null, h("div", { class: "scroll" }, graph(run, linkOf)))),
      h("div", {}, timeline(run, steps)),
      h("div", {}, steps.filter((step) => step.partitions?.count).map((step) => partitionCard(run, step))),
      executionCard(run, stored),
      h("div", { class: "pair" }, fileCard(run, stored), parameterCard(run)));
  }

  repeat(signal, 1000, async () => {
    try {
      run = await get(runPath(address), {}, signal);
    } catch (caught) {
      const error = /** @type {RequestError} */ (caught);
      if (error.status !== 404) throw error;
      run = /** @type {any} */ (null);
      show(page, h("h1", {}, address.name), h("p", { class: "card empty" }, `${error.message} `, h("a", { href: logLink(address) }, "Look for its joblogs")));
      return null;
    }
    draw();
    const steps = reachedSteps(run);
    const state = { instance: run.instance, execution: run.execution, phase: run.phase, ended: steps.filter((step) => !isActive(step)).length };
    if (!loading && steps.some((step) => step.startTime) && JSON.stringify(state) !== storedFor) loadFromStore(state);
    return run.trouble;
  });
}

/**
 * The run's print files, each from the latest execution that has it.
 * @param {Run} run
 * @param {ExecutionLogs[]} executions
 * @param {AbortSignal} signal
 */
async function printFiles(run, executions, signal) {
  /** @type {[Map<string, PrintFile>, string[]]} */
  const [files, unreadable] = [new Map(), []];
  for (const execution of executions.slice(-10)) {
    for (const joblog of execution.joblogs) {
      /** @type {JoblogContents} */
      const contents = await get(`joblogs/${run.namespace}/contents`, { joblog: joblog.path, files: FILES + 1 }, signal);
      /** @param {string} path */
      const named = (path) => [joblog.entry, path].filter(Boolean).join("/");
      unreadable.push(...contents.unreadable.map(named));
      for (const file of contents.files.sort((a, b) => (a.path < b.path ? -1 : 1))) {
        const name = named(file.path);
        files.set(name, { ...file, name, joblog: joblog.path, execution: execution.number });
      }
    }
  }
  return { files: [...files.values()], unreadable };
}

/**
 * @param {Run} run
 * @param {() => Run} current Gives the latest run at a click, since a button outlives the drawing that made it.
 */
function heading(run, current) {
  /** @type {(text: string, key: string | null, open: (run: Run) => void, style?: string) => Child} */
  const action = (text, key, open, style) =>
    h("button", { type: "button", class: style, "data-key": text, "aria-keyshortcuts": key, onclick: () => open(current()) }, text);
  const restartable = ["Failed", "Stopped"].includes(run.phase);
  const facts = {
    "End code": run.endCode, "Exit status": run.exitStatus, Execution: run.execution, Started: timestamp(run.startTime),
    [isActive(run) ? "So far" : "Took"]: elapsed(run), Schedule: run.schedule, Queue: run.queue?.name,
    [run.pools.length > 1 ? "Pools" : "Pool"]: run.pools.join(", ") || null, Instance: run.instance,
  };
  const chain = run.chain && h("a", { href: runLink({ ...run, kind: "BatchChain", name: run.chain }), "aria-keyshortcuts": "u" }, run.chain);
  return h("header", {},
    h("nav", { class: "crumbs" }, h("a", { href: "#/", "aria-keyshortcuts": !chain && "u" }, "Runs"), ` / ${run.namespace} / `, chain && [chain, " / "], run.kind),
    h("div", { class: "row" },
      h("h1", {}, run.name), h("span", { class: "grow", id: "phase", role: "status" }, pill(run)),
      h("a", { class: "button", href: logLink(run), "aria-keyshortcuts": "l" }, "Joblog"),
      isActive(run) && action("Stop", "s", confirmStop),
      restartable && [action("Abandon", null, confirmAbandon), action("Restart", "r", confirmRestart, "primary")]),
    h("dl", { class: "facts" }, Object.entries(facts).filter(([, value]) => value != null).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))));
}

/** @type {(run: Run, stored: Stored) => Child} */
function causeCard(run, stored) {
  const failures = run.phase === "Failed" && stored.execution === run.execution ? stored.failures : [];
  const excerpts = failures.map((each) => {
    const place = { entry: each.joblog.entry, step: each.step, partition: each.partition, end: 1 };
    return h("div", {},
      h("a", { href: logLink(run, place) }, `Open the joblog of ${each.label}`),
      each.text && h("pre", { tabindex: 0, "aria-label": `The last lines of ${each.label}` }, h("span", {}, each.text)));
  });
  const notes = [...run.refused, run.phase === "Failed" && stored.trouble].filter(Boolean);
  return (run.message || notes.length > 0) &&
    h("section", { class: `card cause ${phaseClass(run)}`, "aria-label": "Cause" }, h("h2", {}, run.message), excerpts, notes.map((note) => h("p", { class: "soft" }, note)));
}

/** @type {(run: Run, stored: Stored) => Child} */
function executionCard(run, stored) {
  const known = new Map(/** @type {[number, PhaseStatus][]} */ ([
    ...stored.executions.map((each) => [each.number, { execution: each.number, startTime: each.time }]),
    ...[...run.history, run].map((each) => [each.execution ?? 1, each])]));
  const rows = [...known].sort(([a], [b]) => b - a).map(([number, each]) => {
    const joblog = stored.executions.find((kept) => kept.number === number)?.joblogs.map((kept) => kept.path);
    const zip = joblog && downloadUrl(run.namespace, "zip", { joblog, save: `${run.instance}.execution.${number}.zip` });
    return [h("a", { href: logLink(run, { execution: number }) }, `Execution ${number}`), each.phase && pill(each), each.endCode, each.exitStatus,
      timestamp(each.startTime), each.phase && elapsed(each), wideCell(each.message), zip && h("a", { href: zip, download: true }, "Download zip")];
  });
  return card("Executions", null, table(["", "Phase", "End code", "Exit status", "Started", "Took", "Message", ""], rows));
}

/** @type {(run: Run, stored: Stored) => Child} */
function fileCard(run, { files, unreadable }) {
  const rows = files.slice(0, FILES).map((file) => {
    const href = downloadUrl(run.namespace, "file", { joblog: file.joblog, path: file.path, save: file.path.split("/").pop() });
    return [h("a", { href, download: true }, file.name), bytes(file.size), file.execution];
  });
  return card("Print files", files.length > FILES && `only ${FILES} of them; the zip has all`,
    h("div", {},
      rows.length ? table(["File", "Size", "Execution"], rows) : h("p", { class: "empty" }, "None."),
      unreadable.length > 0 && h("p", { class: "empty" }, `The store server cannot read ${unreadable.slice(0, 10).join(", ")}.`)));
}

/** @param {Run} run */
function parameterCard(run) {
  const rows = Object.entries(run.parameters).map(([name, value]) => [name, wideCell(value)]);
  return card("Parameters", null, rows.length ? table(["Name", "Value"], rows) : h("p", { class: "empty" }, "None."));
}
