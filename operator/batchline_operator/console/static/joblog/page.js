// The joblog viewer: choosing a joblog, following it, and searching it.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { logLink, runLink, runPath } from "../shell/addresses.js";
import { trouble } from "../shell/connection.js";
import { Loaded } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Crumbs, DownloadButton } from "../shell/parts.js";
import { isActive, Pill } from "../shell/phases.js";
import { useStore } from "../shell/store.js";
import { Lines } from "./lines.js";
import { Matches, SearchField } from "./matches.js";
import { isSame, moveTo, queryOf, usePlace } from "./place.js";
import { Search } from "./search.js";

/**
 * The step that the reader has gone to: the last to have begun by the target's line.
 * @param {JoblogPage} page
 * @param {Target} target
 */
function attemptAt({ attempts, stream }, { line = Infinity }) {
  const here = attempts.filter((each) => isSame(each.stream, stream)).sort((one, other) => one.line - other.line);
  return here.findLast((each) => each.line <= line) ?? here[0];
}

/** @param {{page: JoblogPage, attempt?: LoggedAttempt}} props */
function Choosers({ page, attempt }) {
  const { execution } = page.stream;
  /** @param {{currentTarget: HTMLSelectElement}} event */
  function chooseStep({ currentTarget: { value } }) {
    const chosen = page.attempts.find((each) => each.label === value);
    if (chosen) moveTo({ execution, entry: chosen.stream.entry, step: chosen.step, partition: chosen.partition });
  }
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const chooseExecution = ({ currentTarget: { value } }) => moveTo({ execution: value });
  return html`
    <select aria-label="Execution" value=${execution} onChange=${chooseExecution}>
      ${page.executions.map((number) => html`<option value=${number}>Execution ${number}</option>`)}
    </select>
    <select aria-label="Step" value=${attempt?.label} onChange=${chooseStep}>
      ${page.attempts.map(({ label, outcome }) => html`<option key=${label} value=${label}>${label} (${outcome})</option>`)}
    </select>`;
}

/** @param {{run: RunRef, page: JoblogPage}} props */
function Downloads({ run, page: { instance, stream } }) {
  const { execution, entry, joblog, branch } = stream;
  const save = [instance, "execution", execution, entry, ...branch.split("/"), "log"].filter(Boolean).join(".");
  return html`
    <${DownloadButton} class="" path="joblogs/${run.namespace}/text" query=${{ joblog, branch, save }}>Download<//>
    <${DownloadButton} class="" path="${runPath(run)}/joblog/zip" query=${{ instance, execution }}>Zip<//>`;
}

/**
 * Home and End work wherever the focus is, unless it is in a field.
 * @param {(target: Target) => void} go
 */
function useHomeAndEnd(go) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      const isInField = /** @type {Element} */ (event.target).closest("input, select, textarea, dialog");
      if (isInField || event.shiftKey || !["Home", "End"].includes(event.key)) return;
      event.preventDefault();
      go(event.key === "Home" ? { line: 1, atTop: true } : {});
    }
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  });
}

/** @param {{run: RunRef, page: JoblogPage, place: ReturnType<typeof usePlace>}} props */
function Viewer({ run, page, place }) {
  const [search, setSearch] = useState(/** @type {Search | null} */ (null));
  const isExplained = useStore(trouble);
  useEffect(() => () => search?.end(), [search]);
  useLayoutEffect(() => /** @type {HTMLElement | null} */ (document.querySelector("[role=log]"))?.focus(), []);
  useHomeAndEnd(place.go);

  /** @type {(text: string, isNarrow?: boolean) => void} */
  function startSearch(text, isNarrow = search?.isNarrow ?? false) {
    const started = text ? new Search(run.namespace, text, page, isNarrow) : null;
    started?.choose(0);
    setSearch(started);
  }

  const { stream } = page;
  const isRunning = isActive(page.run ?? {});
  const goesOn = isRunning && !place.isPinned && place.elsewhere;
  return html`
    <div class="row">
      <${Choosers} page=${page} attempt=${attemptAt(page, place.target)} />
      <${SearchField} search=${search} execution=${stream.execution} onSearch=${startSearch} />
      <button type="button" aria-keyshortcuts="f" aria-pressed=${place.follows}
        onClick=${place.follows ? place.pause : place.follow}>Follow</button>
      <${Downloads} run=${run} page=${page} />
    </div>
    <div class="notes">
      ${page.note && html`<p class="note">${page.note}</p>`}
      ${goesOn && html`
        <p class="note">The run goes on in ${goesOn.label}.${" "}
          <button type="button" class="link" onClick=${place.follow}>Go there</button></p>`}
      ${place.error && !isExplained && html`<p class="problem" role="alert">This may be out of date. ${place.error.message}</p>`}
    </div>
    <div class="panes">
      <${Lines} key="${stream.joblog} ${stream.branch}" namespace=${run.namespace} stream=${stream}
        target=${place.target} wanted=${search?.text ?? ""} isLive=${isRunning} isPinned=${place.isPinned}
        linkTo=${(/** @type {number} */ line) => logLink(run, { ...queryOf(stream), line })}
        onGo=${place.go} onLeaveEnd=${place.pause} onReachEnd=${place.resume} />
      ${search && html`
        <${Matches} search=${search} onNarrow=${(/** @type {boolean} */ isNarrow) => startSearch(search.text, isNarrow)}
          onChoose=${(/** @type {Match} */ match) => moveTo({ ...queryOf(match.stream), line: match.line.number })} />`}
    </div>`;
}

/** @param {{run: RunRef, query: URLSearchParams}} props */
export function JoblogPage({ run, query }) {
  const place = usePlace(run, query);
  const { page, error } = place;
  return html`
    <div class="viewer">
      <div class="row heading">
        <${Crumbs} namespace=${run.namespace}><a href=${runLink(run)} aria-keyshortcuts="u">${run.name}</a> / Joblog<//>
        ${page?.run && html`<span role="status">The run is <${Pill} of=${page.run} /></span>`}
      </div>
      ${page
        ? html`<${Viewer} run=${run} page=${page} place=${place} />`
        : html`<div class="card"><${Loaded} from=${{ error }}>${() => null}<//></div>`}
    </div>`;
}
