// Searches an execution's joblogs. The store server answers after each short turn, so matches come as they are found.

import { get } from "../shell/requests.js";
import { Store } from "../shell/store.js";

const MATCHES_AT_A_TIME = 200;

export class Search {
  /** @type {Store<SearchState>} */
  state = new Store(/** @type {SearchState} */ ({ matches: [], chosen: -1, isBusy: false, isDone: false, error: "" }));
  #controller = new AbortController();
  /** The joblogs that are left, and the place in the first of them at which to go on. */
  #left;
  #place;
  #path;

  /**
   * @param {string} namespace
   * @param {string} text
   * @param {JoblogPage} page
   * @param {boolean} isNarrow Whether to search only the stream that is shown.
   */
  constructor(namespace, text, { stream, joblogs }, isNarrow) {
    this.text = text;
    this.isNarrow = isNarrow;
    this.execution = stream.execution;
    this.#path = `joblogs/${namespace}/matches`;
    this.#left = joblogs.filter((each) => !isNarrow || each.path === stream.joblog);
    this.#place = { branch: isNarrow ? stream.branch : "", line: 1 };
  }

  end() {
    this.#controller.abort();
  }

  /** Fetch more matches, unless that is under way already. */
  async more() {
    if (this.state.value.isBusy) return;
    const enough = this.state.value.matches.length + MATCHES_AT_A_TIME;
    this.#change({ isBusy: true, error: "" });
    try {
      while (this.#left.length && this.state.value.matches.length < enough) await this.#takeTurn();
      this.#change({ isBusy: false, isDone: !this.#left.length });
    } catch (error) {
      this.#change({ isBusy: false, error: /** @type {Error} */ (error).message });
    }
  }

  /**
   * Choose a match by its place. One that has not been found yet is searched for.
   * @param {number} index
   */
  choose(index) {
    const { matches, isDone } = this.state.value;
    if (isDone && !matches.length) return;
    const chosen = isDone ? (index + matches.length) % matches.length : Math.min(Math.max(index, 0), matches.length);
    // A new value each time, so that choosing the same match again goes back to it.
    this.#change({ chosen, choice: {} });
    if (chosen >= matches.length) this.more();
  }

  async #takeTurn() {
    const [{ path, entry }] = this.#left;
    const query = { joblog: path, text: this.text, ...this.#place, only: this.isNarrow ? 1 : null };
    /** @type {MatchesReply} */
    const reply = await get(this.#path, query, this.#controller.signal);
    const found = reply.matches.map((line) => ({
      line,
      stream: { execution: this.execution, entry, branch: line.branch, joblog: path },
    }));
    if (!reply.next) this.#left = this.#left.slice(1);
    this.#place = reply.next ?? { branch: "", line: 1 };
    if (found.length) this.#change({ matches: [...this.state.value.matches, ...found] });
  }

  /** @param {Partial<SearchState>} changes */
  #change(changes) {
    const state = { ...this.state.value, ...changes };
    // The match that was waited for does not exist, so the search goes round to the first.
    if (state.isDone && state.chosen >= state.matches.length) state.chosen = 0;
    this.state.set(state);
  }
}
