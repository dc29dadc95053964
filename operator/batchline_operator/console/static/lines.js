// The scrolling view of a joblog's lines. It holds a few blocks at a time, so its speed does not depend on the joblog's size.

import { request } from "./api.js";
import { h } from "./dom.js";

const BLOCK_BYTES = 48 * 1024;
const BLOCKS = 5;
const NEAR_PIXELS = 600;
const NEWLINE = 10;
const LINE = /^\d{4}-\d\d-\d\dT(\S+)Z (\S+) (\||\+|BLN\d{4}([IWE])) (.*)$/s;

/** @typedef {HTMLElement & {offset: number}} Line A line's element, with the line's offset in the joblog. */
/** @typedef {{element: HTMLElement, start: number, end: number, open: number | null}} Block `open` is the offset of an unfinished last line. */

export class Lines {
  /** @type {Block[]} */
  #blocks = [];
  /** @type {Promise<unknown>} */
  #work = Promise.resolve();
  size = 0;
  following = false;
  /** The search text to highlight. */
  wanted = "";

  /**
   * @param {string} namespace
   * @param {{joblog: string, branch: string}} stream
   * @param {AbortSignal} signal
   * @param {{onmove: () => void, onerror: (error: Error) => void}} listeners
   */
  constructor(namespace, stream, signal, { onmove, onerror }) {
    this.namespace = namespace;
    this.stream = stream;
    this.signal = signal;
    this.onmove = onmove;
    this.onerror = onerror;
    this.element = h("div", { class: "card lines", tabindex: 0, role: "log", "aria-live": "off", "aria-label": "Joblog", onscroll: () => this.#scrolled() });
  }

  /** The offset of what is at the top of the window. */
  get position() {
    const top = this.element.getBoundingClientRect().top;
    const block = this.#blocks.find((each) => each.element.getBoundingClientRect().bottom > top);
    if (!block) return 0;
    const box = block.element.getBoundingClientRect();
    return Math.round(block.start + ((block.end - block.start) * Math.max(0, top - box.top)) / (box.height || 1));
  }

  /**
   * Show the line at an offset, or the end if there is no offset.
   * @param {number} [offset]
   * @param {{mark?: boolean}} [options]
   */
  jump(offset, { mark = false } = {}) {
    return this.#enqueue(async () => {
      const block = await this.#fetch(offset == null ? -BLOCK_BYTES : Math.max(0, offset - BLOCK_BYTES / 2), BLOCK_BYTES);
      this.#blocks = [block];
      this.element.replaceChildren(block.element);
      const line = offset == null ? null : /** @type {Line[]} */ ([...block.element.children]).findLast((each) => each.offset <= offset);
      line?.classList.toggle("found", mark);
      const [frame, place] = [this.element.getBoundingClientRect(), line?.getBoundingClientRect()];
      this.element.scrollTop = offset == null ? this.element.scrollHeight : place ? this.element.scrollTop + place.top - frame.top - (mark ? frame.height / 3 : 8) : 0;
    });
  }

  /** Wait for new lines, and show them if `following` is set. */
  async poll() {
    const query = { ...this.stream, start: this.size, length: 0, wait: 15 };
    const size = Number((await request(`joblogs/${this.namespace}/text`, query, { signal: this.signal })).headers.get("Batchline-Size"));
    this.size = Math.max(size, this.size);
    const behind = this.size - (this.#blocks.at(-1)?.end ?? 0);
    if (this.following && behind > BLOCK_BYTES) await this.jump();
    else if (this.following && behind > 0) await this.#enqueue(() => this.#append());
    this.onmove();
  }

  /**
   * Run a change to the blocks after all earlier ones have finished.
   * @param {() => Promise<void>} step
   */
  #enqueue(step) {
    this.#work = this.#work.then(step).then(this.onmove, (error) => this.signal.aborted || this.onerror(error));
    return this.#work;
  }

  #near() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    return { top: scrollTop < NEAR_PIXELS, bottom: scrollHeight - scrollTop - clientHeight < NEAR_PIXELS, end: scrollHeight - scrollTop - clientHeight < 30 };
  }

  #scrolled() {
    if (!this.#near().end) this.following = false;
    this.#enqueue(async () => {
      if (!this.#blocks.length) return;
      if (this.#near().top && this.#blocks[0].start > 0) await this.#prepend();
      else if (this.#near().bottom && /** @type {Block} */ (this.#blocks.at(-1)).end < this.size) await this.#append();
    });
  }

  async #prepend() {
    const end = this.#blocks[0].start;
    const block = await this.#fetch(Math.max(0, end - BLOCK_BYTES), Math.min(end, BLOCK_BYTES), { wholeEnd: true });
    this.#blocks.unshift(block);
    this.element.prepend(block.element);
    this.element.scrollTop += block.element.offsetHeight;
    if (this.#blocks.length > BLOCKS) this.#blocks.pop()?.element.remove();
  }

  async #append() {
    // A short last block is fetched again with what has come since, which completes a line that was half written.
    const last = /** @type {Block} */ (this.#blocks.at(-1));
    const again = last.end - last.start < BLOCK_BYTES / 2;
    const start = again ? last.start : (last.open ?? last.end);
    const block = await this.#fetch(start, BLOCK_BYTES, { wholeStart: true });
    if (block.end <= last.end && again) return this.#addBlock(await this.#fetch(last.end, BLOCK_BYTES, { wholeStart: true }));
    if (again) this.#blocks.pop()?.element.remove();
    else if (last.open != null) last.element.lastChild?.remove(), Object.assign(last, { end: last.open, open: null });
    this.#addBlock(block);
  }

  /**
   * Add a block at the end, and drop the first if there are then too many.
   * @param {Block} block
   */
  #addBlock(block) {
    this.#blocks.push(block);
    this.element.append(block.element);
    if (this.#blocks.length > BLOCKS) {
      const [first, top] = [/** @type {Block} */ (this.#blocks.shift()).element, this.element.scrollTop];
      const height = first.offsetHeight;
      first.remove();
      this.element.scrollTop = top - height;
    }
    if (this.following) this.element.scrollTop = this.element.scrollHeight;
  }

  /**
   * Fetch a block. It has whole lines, unless a line is longer than the block or is still being written.
   * @param {number} from
   * @param {number} length
   * @returns {Promise<Block>}
   */
  async #fetch(from, length, { wholeStart = false, wholeEnd = false } = {}) {
    const reply = await request(`joblogs/${this.namespace}/text`, { ...this.stream, start: from, length }, { signal: this.signal });
    let data = new Uint8Array(await reply.arrayBuffer());
    let start = Number(reply.headers.get("Batchline-Start"));
    this.size = Number(reply.headers.get("Batchline-Size"));
    const head = start > 0 && !wholeStart ? data.indexOf(NEWLINE) + 1 : 0;
    if (head < data.length) [data, start] = [data.subarray(head), start + head];
    if (!wholeEnd && start + data.length < this.size) data = data.subarray(0, data.lastIndexOf(NEWLINE) + 1 || data.length);
    const [element, decoder] = [h("div"), new TextDecoder()];
    for (let at = 0, next; at < data.length; at = next + 1) {
      next = data.indexOf(NEWLINE, at);
      if (next < 0) next = data.length;
      element.append(Object.assign(this.#line(decoder.decode(data.subarray(at, next))), { offset: start + at }));
    }
    const lastLine = /** @type {Line} */ (element.lastChild);
    const unfinished = data.length && data.at(-1) !== NEWLINE && lastLine.offset > start;
    return { element, start, end: start + data.length, open: unfinished ? lastLine.offset : null };
  }

  /** @param {string} raw */
  #line(raw) {
    const [, time, step, mark, severity, text = raw] = raw.match(LINE) ?? [];
    // eslint-disable-next-line no-control-regex -- It removes terminal escape sequences.
    const shown = (severity ? `${mark} ${text}` : text).replace(/\x1b\[[\d;]*[A-Za-z]/g, "");
    const pieces = this.wanted ? shown.split(new RegExp(`(${this.wanted.replace(/[^\w\s]/g, "\\$&")})`, "i")) : [shown];
    return h("div", { class: severity ? `line ${severity}` : "line" },
      h("span", { class: "when" }, time), h("span", { class: "who" }, step),
      h("span", { class: "text" }, pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece))));
  }
}
