// The card of a run's print files.

import { useState } from "preact/hooks";
import { runPath } from "../shell/addresses.js";
import { Loaded, usePolled } from "../shell/data.js";
import { bytes, count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { Card, DownloadButton, Table } from "../shell/parts.js";
import { isActive } from "../shell/phases.js";
import { get } from "../shell/requests.js";
import { withValue } from "./request_dialogs.js";

const PAGE = 200;
const UNFILTERED = 10;
const UNREADABLE_NAMED = 10;
const ACTIVE_MILLISECONDS = 5000;

/**
 * The run's print files, with the filter and the limit that choose among them.
 * @param {Run} run
 */
export function usePrintFiles(run) {
  const [choice, choose] = useState({ text: "", limit: PAGE });
  /** @type {Fetched<PrintFiles>} */
  const fetched = usePolled(
    run.instance,
    (signal) => get(`${runPath(run)}/print-files`, { instance: run.instance, ...choice }, signal),
    { every: isActive(run) ? ACTIVE_MILLISECONDS : undefined, refreshOn: JSON.stringify([run.lastRecord, choice]) },
  );
  return { fetched, choice, choose };
}

/** @param {{run: Run, files: ReturnType<typeof usePrintFiles>}} props */
export function PrintFilesCard({ run, files: { fetched, choice, choose } }) {
  const total = fetched.data?.total ?? 0;
  const note = total > 0 && html`
    ${count(total)}, newest first${" · "}
    <${DownloadButton} path="${runPath(run)}/print-files.zip" query=${{ instance: run.instance }}>Download all<//>`;
  /** @param {PrintFiles} found */
  const draw = (found) => html`
    ${found.files.length > 0 ? html`<${Files} run=${run} files=${found.files} />` : html`<p class="empty">${whyNone(run, found)}</p>`}
    ${found.matching > found.files.length && html`
      <p class="empty">
        ${count(found.files.length)} of ${count(found.matching)} are shown.${" "}
        <button type="button" class="link" onClick=${() => choose({ ...choice, limit: 2 * choice.limit })}>Show more</button>
      </p>`}
    ${found.unreadable.length > 0 && html`
      <p class="problem">The store server cannot read ${found.unreadable.slice(0, UNREADABLE_NAMED).join(", ")}.</p>`}`;
  return html`
    <${Card} title="Print files" note=${note}>
      ${total > UNFILTERED && html`
        <input class="in-card" aria-label="Filter the print files" placeholder="Filter by name" value=${choice.text}
          onInput=${withValue((text) => choose({ text, limit: PAGE }))} />`}
      <${Loaded} from=${fetched}>${draw}<//>
    <//>`;
}

/** @type {(run: Run, found: PrintFiles) => string} */
function whyNone(run, { total, lacksJoblogs }) {
  if (total) return "No name has that text.";
  if (isActive(run)) return "None so far. A step's files arrive when it commits, and when it ends.";
  return lacksJoblogs ? "The volume has no joblog of this run, and so none of its files. It may have been purged." : "None.";
}

/** @param {{run: Run, files: PrintFile[]}} props */
function Files({ run, files }) {
  const rows = files.map(({ name, joblog, path, size, execution }) => html`
    <tr key=${name}>
      <td class="sentence">
        <${DownloadButton} path="joblogs/${run.namespace}/file" query=${{ joblog, path, save: path.split("/").pop() }}>${name}<//>
      </td>
      <td>${bytes(size)}</td>
      <td>${execution}</td>
    </tr>`);
  return html`<div class="limited"><${Table} columns=${["File", "Size", "Execution"]}>${rows}<//></div>`;
}
