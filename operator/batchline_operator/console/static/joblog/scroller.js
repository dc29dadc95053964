// Keeps a scrolling list of lines still while lines come and go, or at its end while it is followed.

const NEAR_PIXELS = 800;
const AT_END_PIXELS = 3;

export class Scroller {
  /** @type {HTMLElement | null} */
  element = null;
  #lastTop = 0;
  /** @type {{row: HTMLElement, top: number} | null} */
  #anchor = null;

  get #toEnd() {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = this.element ?? {};
    return scrollHeight - scrollTop - clientHeight;
  }

  get isNearStart() {
    return (this.element?.scrollTop ?? 0) < NEAR_PIXELS;
  }

  get isNearEnd() {
    return this.#toEnd < NEAR_PIXELS;
  }

  /** The first row that is in view. */
  get topRow() {
    const top = this.element?.scrollTop ?? 0;
    const rows = /** @type {HTMLElement[]} */ ([...(this.element?.children ?? [])]);
    return rows.find((row) => row.offsetTop + row.offsetHeight > top);
  }

  /**
   * How the user has scrolled since this was last asked. What this class did itself does not count.
   * @returns {"up" | "to the end" | null}
   */
  takeMove() {
    const [before, now] = [this.#lastTop, this.element?.scrollTop ?? 0];
    this.#lastTop = now;
    if (this.#toEnd < AT_END_PIXELS) return now > before ? "to the end" : null;
    return now < before ? "up" : null;
  }

  /** Call this before the rows change, and `restore` afterwards. */
  remember() {
    const row = this.topRow;
    this.#anchor = row ? { row, top: row.offsetTop - this.#top } : null;
  }

  restore() {
    const anchor = this.#anchor;
    if (anchor?.row.isConnected) this.#scrollTo(anchor.row.offsetTop - anchor.top);
  }

  toEnd() {
    this.#scrollTo(this.element?.scrollHeight ?? 0);
  }

  /**
   * Bring a line into view, or its first match. One that is in view already stays where it is.
   * @param {number} number
   * @param {{atTop?: boolean}} options
   */
  toLine(number, { atTop }) {
    const row = this.element?.querySelector(`[data-line="${number}"]`);
    if (!row || !this.element) return this.toEnd();
    const frame = this.element.getBoundingClientRect();
    const box = (row.querySelector("mark") ?? row).getBoundingClientRect();
    if (!atTop && box.top >= frame.top && box.bottom <= frame.bottom) return this.#scrollTo(this.#top);
    this.#scrollTo(this.#top + box.top - frame.top - (atTop ? 8 : frame.height / 3));
  }

  get #top() {
    return this.element?.scrollTop ?? 0;
  }

  /** @param {number} top */
  #scrollTo(top) {
    // Setting it, even to what it is, would end a smooth scroll that is under way.
    if (this.element && Math.abs(top - this.#top) >= 1) this.element.scrollTop = top;
    this.#lastTop = this.#top;
  }
}
