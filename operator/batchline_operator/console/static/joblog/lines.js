// The scrolling view of one stream's lines.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { trouble } from "../shell/connection.js";
import { bytes, count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { useStore } from "../shell/store.js";
import { isLocalTime } from "../shell/time.js";
import { LineRow } from "./line.js";
import { LineWindow } from "./line_window.js";
import { Scroller } from "./scroller.js";

/**
 * @typedef {object} LinesProps
 * @property {string} namespace
 * @property {Stream} stream Give the component a key that changes with it.
 * @property {Target} target Each new one is gone to.
 * @property {string} wanted
 * @property {boolean} isLive
 * @property {boolean} isPinned Whether the view stays at the end.
 * @property {(line: number) => string} linkTo
 * @property {(target: Target) => void} onGo
 * @property {() => void} onLeaveEnd The user has scrolled up.
 * @property {() => void} onReachEnd The user has come back to the end.
 */

/**
 * Connects a window of lines with the element that scrolls them.
 * @param {LinesProps} props
 */
function useScrolledLines({ namespace, stream, target, wanted, isLive, isPinned, onLeaveEnd, onReachEnd }) {
  const source = useMemo(() => new LineWindow(namespace, stream), []);
  const scroller = useMemo(() => new Scroller(), []);
  const held = useStore(source.held);
  const state = useRef({ isPinned, leftAt: Infinity, reached: held.target }).current;

  function noticeMove() {
    const move = scroller.takeMove();
    const { lines, total } = source.held.value;
    if (move === "up" && state.isPinned) {
      state.isPinned = false; // At once, so that lines which are on their way do not take the view back.
      state.leftAt = total;
    }
    if (move === "up") onLeaveEnd();
    // A fast joblog has grown since, but where the user left it counts as its end.
    if (move === "to the end" && (lines.at(-1)?.number ?? 0) >= Math.min(total, state.leftAt)) onReachEnd();
  }

  // This runs just before the rows change, and a scroll that has not been reported yet must not be undone.
  state.isPinned = isPinned;
  noticeMove();
  scroller.remember();
  useLayoutEffect(() => {
    const isNew = held.target !== state.reached;
    state.reached = held.target;
    if (isNew && held.target?.line) scroller.toLine(held.target.line, held.target);
    else if (isNew || state.isPinned) scroller.toEnd();
    else scroller.restore();
  });

  source.isLive = isLive;
  source.needs = () => ({ earlier: scroller.isNearStart, later: scroller.isNearEnd, end: state.isPinned });
  useLayoutEffect(() => source.mark(wanted), [wanted]);
  useLayoutEffect(() => {
    state.leftAt = Infinity;
    source.goTo(target);
  }, [target]);
  useEffect(() => source.wake(), [isPinned, isLive]);
  useEffect(() => {
    const controller = new AbortController();
    const resizing = new ResizeObserver(() => state.isPinned && scroller.toEnd());
    if (scroller.element) resizing.observe(scroller.element);
    source.run(controller.signal);
    return () => {
      controller.abort();
      resizing.disconnect();
    };
  }, []);

  function onScroll() {
    noticeMove();
    if (!state.isPinned && (scroller.isNearStart || scroller.isNearEnd)) source.wake();
  }
  return { source, scroller, held, onScroll };
}

/**
 * The slider that goes anywhere in the joblog, and the joblog's size.
 * @param {{held: HeldLines, scroller: Scroller, isPinned: boolean, onGo: (target: Target) => void}} props
 */
function Position({ held, scroller, isPinned, onGo }) {
  const slider = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [isDragged, setDragged] = useState(false);
  useEffect(() => {
    const show = () => {
      if (slider.current && !isDragged) slider.current.value = isPinned ? `${held.total}` : (scroller.topRow?.dataset.line ?? "1");
    };
    show();
    scroller.element?.addEventListener("scroll", show);
    return () => scroller.element?.removeEventListener("scroll", show);
  }, [held, isPinned]);
  /** @param {{currentTarget: HTMLInputElement}} event */
  function go({ currentTarget }) {
    setDragged(false);
    onGo({ line: Number(currentTarget.value), atTop: true });
  }
  return html`
    <div class="row">
      <input ref=${slider} type="range" class="grow" min="1" max=${held.total || 1} aria-label="Position"
        onInput=${() => setDragged(true)} onChange=${go} />
      <span class="soft">${count(held.total)} ${held.total === 1 ? "line" : "lines"}, ${bytes(held.size)}</span>
    </div>`;
}

/** @param {LinesProps} props */
export function Lines(props) {
  const { target, linkTo, isPinned, onGo } = props;
  const { source, scroller, held, onScroll } = useScrolledLines(props);
  const [error, isExplained, isLocal] = [useStore(source.error), useStore(trouble), useStore(isLocalTime)];
  const found = target.isMarked ? target.line : undefined;
  const rows = useMemo(
    () => held.lines.map((line) => html`
      <${LineRow} key=${line.number} line=${line} link=${linkTo(line.number)} isFound=${line.number === found}
        isLocal=${isLocal} source=${source} />`),
    [held.lines, found, isLocal],
  );
  const isMissing = held.target === target && found && found > held.total;
  const digits = String(held.total).length;
  return html`
    <div class="stream">
      ${error && !isExplained && html`<p class="problem" role="alert">Lines cannot be read now. ${error}</p>`}
      ${isMissing && html`<p class="problem">There is no line ${count(found)}. This is the end of the joblog.</p>`}
      <div class=${error && !isExplained ? "card lines stale" : "card lines"} style=${{ "--digits": digits }}
        ref=${(/** @type {HTMLElement | null} */ element) => void (scroller.element = element ?? scroller.element)}
        role="log" aria-live="off" aria-label="Joblog" tabindex="0" onScroll=${onScroll}>
        ${rows.length ? rows : html`<p class="empty">${held.isRead ? "There are no lines yet." : "Loading…"}</p>`}
      </div>
      <${Position} held=${held} scroller=${scroller} isPinned=${isPinned} onGo=${onGo} />
    </div>`;
}
