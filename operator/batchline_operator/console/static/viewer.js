// The joblog viewer: choosing a joblog, following it, and searching it.

import { downloadUrl, get, logLink, pause, repeat, runLink, runPath } from "./api.js";
import { banner, h, show } from "./dom.js";
import { bytes, isActive, pill } from "./format.js";
import { Lines } from "./lines.js";

const MATCHES = 200; // The most matches that the store server returns at a time.

/** @typedef {AttemptSpan & {entry: string | null, joblog: string}} Attempt */
/** @typedef {{executions: ExecutionLogs[], execution: ExecutionLogs, attempts: Attempt[], attempt: Attempt, atEnd: boolean}} Located */

/**
 * @param {HTMLElement} page
 * @param {ObjectRef} run
 * @param {URLSearchParams} parameters
 * @param {AbortSignal} signal
 */
export async function viewerPage(page, run, parameters, signal) {
  const crumbs = h("nav", { class: "crumbs" }, h("a", { href: "#/" }, "Runs"), ` / ${run.namespace} / `,
    h("a", { href: runLink(run), "aria-keyshortcuts": "u" }, run.name), " / Joblog");
  let found;
  while (!signal.aborted && !found) {
    try {
      found = await locate(run, parameters, signal);
    } catch (error) {
      if (signal.aborted) return;
      show(page, crumbs, h("p", { class: "card empty" }, /** @type {Error} */ (error).message));
      await pause(1500);
    }
  }
  if (found && !signal.aborted) view(page, run, found, crumbs, signal);
}

/**
 * Find the attempt that the address names, with its execution and the alternatives to both.
 * @param {ObjectRef} run
 * @param {URLSearchParams} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Located>}
 */
async function locate(run, parameters, signal) {
  const [entry, step, partition] = ["entry", "step", "partition"].map((name) => parameters.get(name));
  /** @type {ExecutionLogs[]} */
  const every = await get(`${runPath(run)}/executions`, {}, signal);
  const executions = every.filter((each) => each.instance === every.at(-1)?.instance);
  const number = Number(parameters.get("execution"));
  /** @param {Attempt} each */
  const isWanted = (each) =>
    (!entry || each.entry === entry) && (!step || each.step === step) && (!partition || each.partition === Number(partition));
  // What did not run again after a restart is in an earlier execution's joblog.
  for (const execution of executions.filter((each) => !number || each.number <= number).reverse()) {
    const attempts = [];
    for (const joblog of execution.joblogs) {
      /** @type {AttemptSpan[]} */
      const own = await get(`joblogs/${run.namespace}/attempts`, { joblog: joblog.path }, signal);
      attempts.push(...own.map((each) => ({ ...each, entry: joblog.entry, joblog: joblog.path })));
    }
    const wanted = attempts.filter(isWanted);
    const named = entry || step;
    const attempt = wanted.findLast((each) => each.phase === "Failed") ?? (named && !partition ? wanted[0] : wanted.at(-1));
    if (attempt && (named || !number || execution.number === number)) {
      return { executions, execution, attempts, attempt, atEnd: parameters.has("end") || !named || !attempt.phase };
    }
  }
  throw new Error("There is no joblog for this yet. Its step has not started, or it has been purged.");
}

/** @type {(page: HTMLElement, run: ObjectRef, found: Located, crumbs: Child, signal: AbortSignal) => void} */
function view(page, run, { executions, execution, attempts, attempt, atEnd }, crumbs, signal) {
  const stream = { joblog: attempt.joblog, branch: attempt.branch };
  /** @param {Attempt} each */
  const label = (each) => [each.entry, each.step, each.partition].filter((part) => part != null).join(".");
  /** @type {Map<string, Attempt>} */
  let attemptsByLabel;
  const [choosers, phase] = [h("span", { class: "row" }), h("span", { role: "status" })];
  /** @type {(name: string, options: [string | number, string][], chosen: string | number, linkOf: (value: string) => string) => Child} */
  const chooser = (name, options, chosen, linkOf) =>
    h("select", { "aria-label": name, onchange: (event) => (location.hash = linkOf(event.target.value)) },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

  const size = h("span", { class: "soft" });
  /** @type {HTMLInputElement} */
  const slider = h("input", { type: "range", class: "grow", min: 0, max: 1000, "aria-label": "Position", onchange: () => jump(Math.floor((lines.size * Number(slider.value)) / 1000)) });
  const follow = h("button", { type: "button", "aria-keyshortcuts": "f", onclick: () => (lines.following ? pauseFollowing() : jump()) }, "Follow");
  const hits = h("div", { class: "card hits", role: "region", "aria-label": "Matches", hidden: true });
  const lines = new Lines(run.namespace, stream, signal, { onmove, onerror: (error) => banner(error.message) });
  const query = h("input", { type: "search", placeholder: "Search the whole joblog", "aria-label": "Search", "aria-keyshortcuts": "/", onsearch: () => query.value || search(0) });

  function onmove() {
    follow.setAttribute("aria-pressed", String(lines.following));
    size.textContent = bytes(lines.size);
    if (document.activeElement !== slider) slider.value = String(lines.following ? 1000 : (1000 * lines.position) / (lines.size || 1));
  }

  function pauseFollowing() {
    lines.following = false;
    onmove();
  }

  /** @type {Lines["jump"]} */
  function jump(offset, options) {
    lines.following = offset == null;
    return lines.jump(offset, options);
  }

  /** @param {number} start */
  async function search(start) {
    const text = (lines.wanted = query.value);
    hits.hidden = !text;
    if (!text) return;
    if (!start) hits.replaceChildren(h("p", { class: "empty" }, "Searching…"));
    /** @type {SearchMatch[] | undefined} */
    const matches = await get(`joblogs/${run.namespace}/search`, { ...stream, text, start }, signal).catch((error) => banner(error.message));
    if (!matches || text !== lines.wanted) return;
    /** @type {(caption: string, onclick: () => unknown) => HTMLElement} */
    const button = (caption, onclick) => h("button", { type: "button", onclick }, caption);
    hits.lastChild?.remove();
    hits.append(
      ...matches.slice(start ? 1 : 0).map((match) => button(match.text.replace(/^\d{4}-\S+ \S+ ([|+] )?/, ""), () => jump(match.offset, { mark: true }))),
      matches.length === MATCHES ? button("More…", () => search(matches[MATCHES - 1].offset)) : h("p", { class: "empty" }, matches.length ? "That is all." : "No line has that."));
    if (matches.length && !start) jump(matches[0].offset, { mark: true });
  }

  /** @type {(attempt: Attempt, end?: number) => string} */
  const linkTo = ({ entry, step, partition }, end) => logLink(run, { execution: execution.number, entry, step, partition, end });
  /** @param {Attempt} each */
  const isHere = (each) => each.joblog === attempt.joblog && each.branch === attempt.branch;

  /** @type {(executions: ExecutionLogs[], attempts: Attempt[]) => void} */
  function showChoosers(executions, attempts) {
    attemptsByLabel = new Map(attempts.map((each) => [label(each), each]));
    show(choosers,
      chooser("Execution", executions.map((each) => [each.number, `Execution ${each.number}`]), execution.number, (number) => logLink(run, { execution: number })),
      chooser("Step", [...attemptsByLabel].map(([name, each]) => [name, `${name} (${each.phase ?? "not ended"})`]), label(attempt), (name) => linkTo(/** @type {Attempt} */ (attemptsByLabel.get(name)))));
  }

  // A run goes on in other joblogs. While following, move to the latest once this joblog has completed.
  /** @type {[string | null, number]} */
  let [lastState, known] = [null, attempts.length];
  async function followRun() {
    /** @type {Run | null} */
    const now = await get(runPath(run), {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    show(phase, now && ["The run is ", pill(now)]);
    const state = `${now?.execution} ${now?.phase}`;
    if (!now || (state === lastState && !isActive(now))) return now?.trouble;
    const found = await locate(run, new URLSearchParams({ execution: String(execution.number) }), signal);
    showChoosers(found.executions, found.attempts);
    const hasEnded = found.attempts.findLast(isHere)?.phase === "Completed";
    if (lines.following && hasEnded && found.attempts.length > known && !isHere(found.attempt)) location.hash = linkTo(found.attempt, 1);
    [lastState, known] = [state, hasEnded ? found.attempts.length : known];
    return now.trouble;
  }

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    jump(event.key === "Home" ? 0 : undefined);
  };
  lines.element.addEventListener("keydown", onkeydown);
  const save = `${execution.instance}.execution.${execution.number}`;
  page.replaceChildren(h("div", { class: "viewer" }, crumbs,
    h("div", { class: "row" },
      choosers, phase,
      h("form", { class: "grow", onsubmit: (event) => (event.preventDefault(), search(0)) }, query), follow,
      h("a", { class: "button", download: true, href: downloadUrl(run.namespace, "text", { ...stream, save: `${save}.${label(attempt)}.log` }) }, "Download"),
      h("a", { class: "button", download: true, href: downloadUrl(run.namespace, "zip", { joblog: execution.joblogs.map((each) => each.path), save: `${save}.zip` }) }, "Zip")),
    h("div", { class: "panes" }, lines.element, hits),
    h("div", { class: "row" }, slider, size)));
  showChoosers(executions, attempts);
  lines.element.focus();
  repeat(signal, 2000, followRun);

  const isLast = !attempts.some((each) => isHere(each) && each.start > attempt.start);
  const offset = !atEnd ? attempt.start : isLast ? undefined : attempt.end - 1;
  jump(offset, { mark: atEnd }).then(() => repeat(signal, 300, () => lines.poll()));
}
