// The live list of runs, schedules, queues and pools.

import { runLink } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Table } from "../shell/parts.js";

export function ListPage() {
  /** @param {Overview} data */
  const draw = (data) => html`
    <${Table} columns=${["Name"]}>
      ${data.runs.map((run) => html`<tr key=${run.uid}><td><a href=${runLink(run)}>${run.name}</a></td></tr>`)}
    <//>`;
  return html`<${Loaded} from=${useData("overview", {}, { every: 1000 })}>${draw}<//>`;
}
