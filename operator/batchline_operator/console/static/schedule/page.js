// The page of one schedule.

import { html } from "../shell/html.js";
import { Crumbs } from "../shell/parts.js";

/** @param {{schedule: {namespace: string, name: string}, query: URLSearchParams}} props */
export function SchedulePage({ schedule }) {
  return html`<${Crumbs} namespace=${schedule.namespace}>BatchSchedule<//><h1>${schedule.name}</h1>`;
}
