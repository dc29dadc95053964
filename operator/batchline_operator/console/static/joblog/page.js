// The joblog viewer.

import { runLink } from "../shell/addresses.js";
import { html } from "../shell/html.js";
import { Crumbs } from "../shell/parts.js";

/** @param {{run: RunRef, query: URLSearchParams}} props */
export function JoblogPage({ run }) {
  return html`
    <${Crumbs} namespace=${run.namespace}><a href=${runLink(run)} aria-keyshortcuts="u">${run.name}</a> / Joblog<//>`;
}
