// The joblog viewer: choosing a joblog, following it, and searching it.

import { download, get, logLink, pause, repeat, runLink, runPath } from "./api.js";
import { banner, h, show } from "./dom.js";
import { bytes, isActive, pill } from "./format.js";
import { Lines } from "./lines.js";

const MATCHES = 200; // What the server gives at a time.

export async function viewerPage(page, run, parameters, signal) {
  const crumbs = h("nav", { class: "crumbs" }, h("a", { href: "#/" }, "Runs"), ` / ${run.namespace} / `,
    h("a", { href: runLink(run), "aria-keyshortcuts": "u" }, run.name), " / Joblog");
  let found;
  while (!signal.aborted && !found) {
    try {
      found = await locate(run, parameters, signal);
    } catch (error) {
      if (signal.aborted) return;
      show(page, crumbs, h("p", { class: "card empty" }, error.message));
      await pause(1500);
    }
  }
  if (!signal.aborted) view(page, run, found, crumbs, signal);
}

/** The stream that the address names, and the others of its execution. */
async function locate(run, parameters, signal) {
  const [entry, step, partition] = ["entry", "step", "partition"].map((name) => parameters.get(name));
  const every = await get(`${runPath(run)}/executions`, {}, signal);
  const executions = every.filter((each) => each.instance === every.at(-1).instance);
  const number = Number(parameters.get("execution"));
  const isWanted = (each) =>
    (!entry || each.entry === entry) && (!step || each.step === step) && (!partition || each.partition === Number(partition));
  // What did not run again after a restart is in an earlier execution's joblog.
  for (const execution of executions.filter((each) => !number || each.number <= number).reverse()) {
    const attempts = [];
    for (const joblog of execution.joblogs) {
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

function view(page, run, { executions, execution, attempts, attempt, atEnd }, crumbs, signal) {
  const stream = { joblog: attempt.joblog, branch: attempt.branch };
  const label = (each) => [each.entry, each.step, each.partition].filter((part) => part != null).join(".");
  let places;
  const [choosers, phase] = [h("span", { class: "row" }), h("span", { role: "status" })];
  const chooser = (name, options, chosen, linkOf) =>
    h("select", { "aria-label": name, onchange: (event) => (location.hash = linkOf(event.target.value)) },
      options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

  const size = h("span", { class: "soft" });
  const slider = h("input", { type: "range", class: "grow", min: 0, max: 1000, "aria-label": "Position", onchange: () => jump(Math.floor((lines.size * slider.value) / 1000)) });
  const follow = h("button", { type: "button", "aria-keyshortcuts": "f", onclick: () => (lines.following ? pauseFollowing() : jump()) }, "Follow");
  const hits = h("div", { class: "card hits", role: "region", "aria-label": "Matches", hidden: true });
  const lines = new Lines(run.namespace, stream, signal, { onmove, onerror: (error) => banner(error.message) });
  const query = h("input", { type: "search", placeholder: "Search the whole joblog", "aria-label": "Search", "aria-keyshortcuts": "/", onsearch: () => query.value || search(0) });

  function onmove() {
    follow.setAttribute("aria-pressed", lines.following);
    size.textContent = bytes(lines.size);
    if (document.activeElement !== slider) slider.value = lines.following ? 1000 : (1000 * lines.position) / (lines.size || 1);
  }

  function pauseFollowing() {
    lines.following = false;
    onmove();
  }

  function jump(offset, options) {
    lines.following = offset == null;
    return lines.jump(offset, options);
  }

  async function search(start) {
    const text = (lines.wanted = query.value);
    hits.hidden = !text;
    if (!text) return;
    if (!start) hits.replaceChildren(h("p", { class: "empty" }, "Searching…"));
    const matches = await get(`joblogs/${run.namespace}/search`, { ...stream, text, start }, signal).catch((error) => banner(error.message));
    if (!matches || text !== lines.wanted) return;
    const button = (caption, onclick) => h("button", { type: "button", onclick }, caption);
    hits.lastChild.remove();
    hits.append(
      ...matches.slice(start ? 1 : 0).map((match) => button(match.text.replace(/^\d{4}-\S+ \S+ ([|+] )?/, ""), () => jump(match.offset, { mark: true }))),
      matches.length === MATCHES ? button("More…", () => search(matches.at(-1).offset)) : h("p", { class: "empty" }, matches.length ? "That is all." : "No line has that."));
    if (matches.length && !start) jump(matches[0].offset, { mark: true });
  }

  const linkTo = ({ entry, step, partition }, end) => logLink(run, { execution: execution.number, entry, step, partition, end });
  const isHere = (each) => each.joblog === attempt.joblog && each.branch === attempt.branch;

  function offer(executions, attempts) {
    places = new Map(attempts.map((each) => [label(each), each]));
    show(choosers,
      chooser("Execution", executions.map((each) => [each.number, `Execution ${each.number}`]), execution.number, (number) => logLink(run, { execution: number })),
      chooser("Step", [...places].map(([name, each]) => [name, `${name} (${each.phase ?? "not ended"})`]), label(attempt), (name) => linkTo(places.get(name))));
  }

  // A run goes on in other joblogs. One who follows is taken there once this one has ended.
  let [lastState, known] = [null, attempts.length];
  async function keepUp() {
    const now = await get(runPath(run), {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    show(phase, now && ["The run is ", pill(now)]);
    const state = `${now?.execution} ${now?.phase}`;
    if (!now || (state === lastState && !isActive(now))) return now?.trouble;
    const found = await locate(run, new URLSearchParams({ execution: execution.number }), signal);
    offer(found.executions, found.attempts);
    const hasEnded = found.attempts.findLast(isHere)?.phase === "Completed";
    if (lines.following && hasEnded && found.attempts.length > known && !isHere(found.attempt)) location.hash = linkTo(found.attempt, 1);
    [lastState, known] = [state, hasEnded ? found.attempts.length : known];
    return now.trouble;
  }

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
      h("a", { class: "button", download: true, href: download(run.namespace, "text", { ...stream, save: `${save}.${label(attempt)}.log` }) }, "Download"),
      h("a", { class: "button", download: true, href: download(run.namespace, "zip", { joblog: execution.joblogs.map((each) => each.path), save: `${save}.zip` }) }, "Zip")),
    h("div", { class: "panes" }, lines.element, hits),
    h("div", { class: "row" }, slider, size)));
  offer(executions, attempts);
  lines.element.focus();
  repeat(signal, 2000, keepUp);

  const isLast = !attempts.some((each) => isHere(each) && each.start > attempt.start);
  const offset = !atEnd ? attempt.start : isLast ? undefined : attempt.end - 1;
  jump(offset, { mark: atEnd }).then(() => repeat(signal, 300, () => lines.poll()));
}
