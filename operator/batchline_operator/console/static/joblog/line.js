// One line of a joblog. The store server has decided what its text is, and which parts match the search.

import { useState } from "preact/hooks";
import { usePolled } from "../shell/data.js";
import { count } from "../shell/format.js";
import { html } from "../shell/html.js";
import { formatTime } from "../shell/time.js";

/** @param {Line["pieces"][number]} piece */
function drawPiece([text, style, isMatch]) {
  if (isMatch) return html`<mark class=${style}>${text}</mark>`;
  return style ? html`<span class=${style}>${text}</span>` : text;
}

/** @param {Line} line */
export function textOf({ pieces, moreBefore, moreAfter }) {
  const style = ["text", moreBefore && "cut-before", moreAfter && "cut-after"].filter(Boolean).join(" ");
  return html`<span class=${style}>${pieces.map(drawPiece)}</span>`;
}

/**
 * A line that is too long to show, or has earlier frames, with a button that shows all of it.
 * @param {{line: Line, source: import("./line_window.js").LineWindow}} props
 */
function CutText({ line, source }) {
  const [isOpen, setOpen] = useState(false);
  const whole = usePolled(isOpen ? "whole" : null, (signal) => source.wholeLine(line.number, signal), { refreshOn: line });
  const toggle = html`
    <button type="button" class="link" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
      ${isOpen ? "Show less" : `Show all ${count(line.length)} characters`}
    </button>`;
  return html`
    <span class="cut">
      ${textOf(whole.data ?? line)}
      ${toggle}
      ${whole.error && html`<span class="problem" role="alert">${whole.error.message}</span>`}
    </span>`;
}

/**
 * The time of day, to the millisecond.
 * @param {string | null} time
 * @param {boolean} isLocal
 */
function when(time, isLocal) {
  if (!time || Number.isNaN(Date.parse(time))) return html`<span class="when"></span>`;
  const whole = formatTime(time, isLocal);
  return html`<span class="when" title=${whole}>${whole.slice(11, 19)}${time.slice(19, 23)}</span>`;
}

/**
 * @param {object} props
 * @param {Line} props.line
 * @param {string} props.link
 * @param {boolean} props.isFound
 * @param {boolean} props.isLocal
 * @param {import("./line_window.js").LineWindow} props.source
 */
export function LineRow({ line, link, isFound, isLocal, source }) {
  const style = ["line", line.mark === "+" ? "goes-on" : line.mark, isFound && "found"].filter(Boolean).join(" ");
  const isCut = line.moreBefore || line.moreAfter;
  return html`
    <div class=${style} data-line=${line.number} aria-current=${isFound ? "location" : undefined}>
      <a class="number" href=${link} tabindex="-1" draggable=${false} aria-label="Line ${line.number}">${line.number}</a>
      ${when(line.time, isLocal)}
      <span class="who">${line.step}</span>
      ${isCut ? html`<${CutText} line=${line} source=${source} />` : textOf(line)}
    </div>`;
}
