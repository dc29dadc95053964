// The search field, and the list of what a search has found.

import { useEffect, useRef, useState } from "preact/hooks";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { useStore } from "../shell/store.js";
import { textOf } from "./line.js";

/** @typedef {import("./search.js").Search} Search */

/**
 * Enter searches, and then goes to the next match, or with Shift to the one before.
 * @param {{search: Search | null, execution: number, onSearch: (text: string) => void}} props
 */
export function SearchField({ search, execution, onSearch }) {
  const [text, setText] = useState("");
  /** @param {KeyboardEvent & {currentTarget: HTMLInputElement}} event */
  function onKeyDown({ key, shiftKey, isComposing, currentTarget: { value } }) {
    if (key !== "Enter" || isComposing) return;
    const { chosen = 0, matches = [], isDone = false } = search?.state.value ?? {};
    // Past the last match it searches again, since the joblog may have grown.
    const isSpent = isDone && chosen >= matches.length - 1 && !(shiftKey && matches.length);
    if (search?.text !== value || search.execution !== execution || isSpent) onSearch(value);
    else search.choose(chosen + (shiftKey ? -1 : 1));
  }
  /** @param {{currentTarget: HTMLInputElement}} event */
  function onInput({ currentTarget: { value } }) {
    setText(value);
    if (!value) onSearch("");
  }
  return html`
    <input type="search" class="grow" placeholder="Search all joblogs of this execution" aria-label="Search"
      aria-keyshortcuts="/" maxlength="500" value=${text} onInput=${onInput} onKeyDown=${onKeyDown} />`;
}

/** @param {SearchState} state */
function tally({ matches, chosen, isDone, error }) {
  if (!matches.length) return isDone ? "No line has that." : error ? "" : "Searching…";
  return `${count(Math.min(chosen + 1, matches.length))} of ${count(matches.length)}${isDone ? "" : " so far"}`;
}

/** @param {{match: Match, isChosen: boolean, onClick: () => void}} props */
function MatchButton({ match: { line, stream }, isChosen, onClick }) {
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => void (isChosen && button.current?.scrollIntoView({ block: "nearest" })), [isChosen]);
  const place = [stream.entry, line.step].filter(Boolean).join(".");
  return html`
    <button ref=${button} type="button" class="hit" aria-current=${isChosen || undefined} onClick=${onClick}>
      <span class="soft">${place}:${line.number}</span>${" "}
      ${textOf(line)}
    </button>`;
}

/**
 * @param {object} props
 * @param {Search} props.search
 * @param {(match: Match) => void} props.onChoose
 * @param {(isNarrow: boolean) => void} props.onNarrow
 */
export function Matches({ search, onChoose, onNarrow }) {
  const state = useStore(search.state);
  const { matches, chosen, choice, isBusy, isDone, error } = state;
  const match = matches[chosen];
  useEffect(() => void (match && onChoose(match)), [match, choice]);
  /** @type {(label: string, key: string, by: number) => Children} */
  const mover = (label, key, by) => html`
    <button type="button" aria-keyshortcuts=${key} disabled=${!matches.length}
      onClick=${() => search.choose(chosen + by)}>${label}</button>`;
  return html`
    <section class="card hits" aria-label="Matches">
      <header>
        <span class="grow" role="status">${tally(state)}</span>
        ${mover("Previous", "N", -1)}${mover("Next", "n", 1)}
        <label>
          <input type="checkbox" checked=${search.isNarrow} onChange=${() => onNarrow(!search.isNarrow)} />
          Only the joblog that is shown
        </label>
      </header>
      <div class="list">
        ${matches.map((each, index) => html`
          <${MatchButton} match=${each} isChosen=${index === chosen} onClick=${() => search.choose(index)} />`)}
        ${error && html`<p class="problem" role="alert">The search is not complete. ${error}</p>`}
        ${isBusy && matches.length > 0 && html`<p class="empty">Searching…</p>`}
        ${!isBusy && !isDone && html`
          <button type="button" class="link more" onClick=${() => search.more()}>${error ? "Try again" : "More"}</button>`}
      </div>
    </section>`;
}
