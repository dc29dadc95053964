// The live list of runs, schedules, queues and pools. All that the user has chosen is in its address.

import { Loaded, useData } from "../shell/data.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { changeQuery } from "../shell/router.js";
import { useStore } from "../shell/store.js";
import { isLocalTime } from "../shell/time.js";
import { matcherFor, membersInOrder, VIEWS, wordsOfRun } from "./filter.js";
import { useOverview } from "./overview.js";
import { PoolsCard, QueuesCard, wordsOfPool, wordsOfQueue } from "./queues_and_pools.js";
import { ApprovalsCard, ROWS_AT_A_TIME, RunsCard } from "./runs.js";
import { SchedulesCard, wordsOfSchedule } from "./schedules.js";

/**
 * @typedef {object} Choice
 * @property {string} view A name in VIEWS.
 * @property {string} filter
 * @property {number} limit How many runs are drawn.
 * @property {{word: string, name: string}} [owner] The one schedule, queue or pool whose runs are listed.
 */

/** @type {(query: URLSearchParams) => Choice} */
function choiceIn(query) {
  const view = query.get("view") ?? "";
  const word = ["schedule", "queue", "pool"].find((each) => query.has(each));
  return {
    view: Object.hasOwn(VIEWS, view) ? view : "All",
    filter: query.get("filter") ?? "",
    limit: Math.max(ROWS_AT_A_TIME, Number.parseInt(query.get("rows") ?? "") || 0),
    owner: word ? { word, name: query.get(word) ?? "" } : undefined,
  };
}

/** @param {KeyboardEvent} event */
function onFilterKey(event) {
  if (event.key !== "Enter") return;
  event.preventDefault(); // Or the same key would also follow the link.
  /** @type {HTMLElement | null} */ (document.querySelector("main td a"))?.focus();
}

/** @param {{choice: Choice, runs?: RunRow[]}} props */
function Controls({ choice: { view, filter, owner }, runs }) {
  /** @param {{currentTarget: HTMLInputElement}} event */
  const onInput = (event) => changeQuery({ filter: event.currentTarget.value || null, rows: null });
  const buttons = Object.entries(VIEWS).map(([name, holds]) => html`
    <button type="button" aria-pressed=${name === view} onClick=${() => changeQuery({ view: name, rows: null })}>
      ${name} <span class="soft">${runs && count(runs.filter(holds).length)}</span>
    </button>`);
  return html`
    <div class="row">
      <h1 class="grow">Runs</h1>
      ${buttons}
      <input type="search" placeholder="Filter by any word" aria-label="Filter" aria-keyshortcuts="/"
        value=${filter} onInput=${onInput} onKeyDown=${onFilterKey} />
    </div>
    ${owner && html`<p class="owner">Only the ${owner.word} <b>${owner.name}</b>. <a href="#/">Show all</a></p>`}`;
}

/** @param {{overview: Overview, runs: RunRow[], choice: Choice}} props */
function Cards({ overview, runs, choice: { view, filter, limit, owner } }) {
  const isLocal = useStore(isLocalTime);
  const matches = matcherFor(filter);
  /** @type {<T extends ObjectRef>(word: string, all: T[], wordsOf: (each: T) => unknown[]) => T[]} */
  const chosen = (word, all, wordsOf) =>
    all.filter((each) => (owner ? owner.word === word && owner.name === `${each.namespace}/${each.name}` : matches(() => wordsOf(each))));
  const schedules = chosen("schedule", overview.schedules, (each) => wordsOfSchedule(each, overview.byUid, isLocal));
  const others = html`
    <${SchedulesCard} schedules=${schedules} runs=${overview.byUid} />
    <${QueuesCard} queues=${chosen("queue", overview.queues, wordsOfQueue)} />
    <${PoolsCard} pools=${chosen("pool", overview.pools, wordsOfPool)} />`;
  const ifEmpty = overview.runs.length ? "No run matches." : "Nothing has run here yet. Start with `batchline submit FILE`.";
  return html`
    <${ApprovalsCard} runs=${runs} />
    ${owner && others}
    <${RunsCard} runs=${runs.filter(VIEWS[view])} limit=${limit} ifEmpty=${ifEmpty} />
    ${!owner && others}`;
}

/**
 * The runs that the owner and the filter leave. A chain's jobs are among them only if there is either.
 * @param {Overview} overview
 * @param {Members | undefined} members
 * @param {string} filter
 * @param {boolean} isLocal
 */
function chosenRuns(overview, members, filter, isLocal) {
  const matches = matcherFor(filter);
  const runs = members ? membersInOrder(overview, members) : overview.runs.filter((run) => filter.trim() || !run.chain);
  return runs.filter((run) => matches(() => wordsOfRun(run, isLocal)));
}

/** @param {{query: URLSearchParams}} props */
export function ListPage({ query }) {
  const choice = choiceIn(query);
  const { owner, filter } = choice;
  const isLocal = useStore(isLocalTime);
  const overview = useOverview();
  const members = useData(owner ? "members" : null, owner && { [owner.word]: owner.name }, { refreshOn: overview.data?.version });
  const data = owner && !members.data ? undefined : overview.data;
  const runs = data && chosenRuns(data, members.data, filter, isLocal);
  return html`
    <div class="list-page">
      <${Controls} choice=${choice} runs=${runs} />
      <${Loaded} from=${{ data, error: overview.error ?? members.error }}>
        ${() => html`<${Cards} overview=${data} runs=${runs} choice=${choice} />`}
      <//>
    </div>`;
}
