// The page of one job or chain.

import { logLink, runPath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Crumbs } from "../shell/parts.js";
import { Pill } from "../shell/phases.js";

/** @param {{run: RunRef, query: URLSearchParams}} props */
export function RunPage({ run }) {
  const fetched = useData(runPath(run), { instance: run.instance }, { every: 1000 });
  /** @param {Run} shown */
  const draw = (shown) => html`
    <div class="row"><h1>${shown.name}</h1><${Pill} of=${shown} /><a href=${logLink(shown)}>Joblog</a></div>`;
  return html`<${Crumbs} namespace=${run.namespace}>${run.kind}<//><${Loaded} from=${fetched}>${draw}<//>`;
}
