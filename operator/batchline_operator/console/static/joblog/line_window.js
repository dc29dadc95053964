// The few hundred lines of a joblog that the page holds, so that its speed does not depend on the joblog's size.

import { get, pause } from "../shell/requests.js";
import { Store } from "../shell/store.js";

const STEP = 300;
const MOST_LINES = 900;
const LIVE_MILLISECONDS = 400;
const IDLE_MILLISECONDS = 3000;
const RETRY_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 8000;

/** Fetches lines one request at a time, so that no late reply can undo a later move. */
export class LineWindow {
  /** @type {Store<HeldLines>} */
  held = new Store(/** @type {HeldLines} */ ({ lines: [], total: 0, size: 0, isRead: false }));
  /** Why the last request failed, if it did. */
  error = new Store("");
  /** Whether new lines are expected. */
  isLive = false;
  /**
   * What the view needs now. The view sets this.
   * @type {() => {earlier: boolean, later: boolean, end: boolean}}
   */
  needs = () => ({ earlier: false, later: false, end: false });

  #path;
  #query;
  #wanted = "";
  #marked = "";
  /** @type {Target | null} */
  #target = null;
  #wake = () => {};
  #isWoken = false;

  /**
   * @param {string} namespace
   * @param {Stream} stream
   */
  constructor(namespace, { joblog, branch }) {
    this.#path = `joblogs/${namespace}/lines`;
    this.#query = { joblog, branch };
  }

  /** @param {Target} target */
  goTo(target) {
    const { lines } = this.held.value;
    const isHeld = target.line != null && lines.some((each) => each.number === target.line);
    this.#target = isHeld ? null : target;
    if (isHeld) this.held.set({ ...this.held.value, target });
    this.wake();
  }

  /** @param {string} wanted The text whose matches are marked. */
  mark(wanted) {
    this.#wanted = wanted;
    this.wake();
  }

  wake() {
    this.#isWoken = true;
    this.#wake();
  }

  /**
   * One line with all its text.
   * @param {number} number
   * @param {AbortSignal} signal
   * @returns {Promise<Line>}
   */
  async wholeLine(number, signal) {
    const query = { ...this.#query, first: number, whole: 1, text: this.#wanted };
    return (await get(this.#path, query, signal)).lines[0];
  }

  /** @param {AbortSignal} signal */
  async run(signal) {
    while (!signal.aborted) {
      this.#isWoken = false;
      try {
        const slow = setTimeout(() => this.error.set("The store server has yet to answer."), PATIENCE_MILLISECONDS);
        const hasMoreToDo = await this.#step(signal).finally(() => clearTimeout(slow));
        this.error.set("");
        // Even a pause of 0 lets the view draw what has come, before it is asked what it needs.
        await this.#rest(hasMoreToDo ? 0 : this.isLive ? LIVE_MILLISECONDS : IDLE_MILLISECONDS);
      } catch (error) {
        if (signal.aborted) return;
        this.error.set(/** @type {Error} */ (error).message);
        await pause(RETRY_MILLISECONDS);
      }
    }
  }

  /** @param {number} milliseconds */
  async #rest(milliseconds) {
    const woken = new Promise((resolve) => (this.#wake = () => resolve(null)));
    await Promise.race([woken, pause(this.#isWoken ? 0 : milliseconds)]);
  }

  /**
   * Make the one request that is needed most. Returns whether another may be needed at once.
   * @param {AbortSignal} signal
   */
  async #step(signal) {
    const { lines, total, isRead } = this.held.value;
    const [first, last] = [lines[0]?.number ?? 1, lines.at(-1)?.number ?? 1];
    const needs = this.needs();
    if (this.#target) await this.#fetchTarget(this.#target, signal);
    else if (!isRead) return false;
    else if (this.#marked !== this.#wanted) await this.#fetchAgain(first, lines.length, signal);
    else if (needs.earlier && first > 1 && !needs.end) await this.#fetchEarlier(first, signal);
    else {
      await this.#fetchLater(last, needs, signal);
      return needs.later && !needs.end && last < total;
    }
    return true;
  }

  /**
   * @param {Target} target
   * @param {AbortSignal} signal
   */
  async #fetchTarget(target, signal) {
    const wanted = this.#wanted;
    let reply = await this.#fetch(target.line ? Math.max(1, target.line - STEP / 2) : -STEP, STEP, signal);
    if (!reply.lines.length && reply.total) reply = await this.#fetch(-STEP, STEP, signal);
    if (this.#target !== target) return;
    [this.#target, this.#marked] = [null, wanted];
    this.held.set({ ...reply, isRead: true, target });
  }

  /**
   * @param {number} first
   * @param {number} count
   * @param {AbortSignal} signal
   */
  async #fetchAgain(first, count, signal) {
    const wanted = this.#wanted;
    const reply = await this.#fetch(first, count, signal);
    this.#marked = wanted;
    this.#hold(reply, reply.lines);
  }

  /**
   * @param {number} before
   * @param {AbortSignal} signal
   */
  async #fetchEarlier(before, signal) {
    const first = Math.max(1, before - STEP);
    const reply = await this.#fetch(first, before - first, signal);
    if (!reply.lines.length) this.goTo({}); // The joblog has been replaced by a shorter one.
    this.#hold(reply, [...reply.lines, ...this.held.value.lines].slice(0, MOST_LINES));
  }

  /**
   * Fetch the last line again, since it may have been half written, and those after it if they are needed.
   * @param {number} last
   * @param {{later: boolean, end: boolean}} needs
   * @param {AbortSignal} signal
   */
  async #fetchLater(last, needs, signal) {
    const before = this.held.value;
    let reply = await this.#fetch(last, needs.later || needs.end ? STEP : 0, signal);
    // A follower who has fallen behind goes straight to the end, unless they have just stopped following.
    if (reply.total >= last + STEP && this.needs().end) reply = await this.#fetch(-STEP, STEP, signal);
    const first = reply.lines[0]?.number;
    const leavesGap = first > last + 1;
    if (!first || (leavesGap && !this.needs().end)) return this.#hold(reply, before.lines);
    if (reply.lines.length === 1 && reply.lines[0].length === before.lines.at(-1)?.length) return;
    const kept = leavesGap ? [] : before.lines.filter((each) => each.number < first);
    this.#hold(reply, [...kept, ...reply.lines].slice(-MOST_LINES));
  }

  /**
   * @param {LinesReply} reply
   * @param {Line[]} lines
   */
  #hold({ total, size }, lines) {
    const held = this.held.value;
    if (lines !== held.lines || size !== held.size) this.held.set({ ...held, total, size, lines });
  }

  /**
   * @param {number} first A negative number counts from the end.
   * @param {number} count
   * @param {AbortSignal} signal
   * @returns {Promise<LinesReply>}
   */
  #fetch(first, count, signal) {
    return get(this.#path, { ...this.#query, first, count, text: this.#wanted }, signal);
  }
}
