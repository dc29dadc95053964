// Draws a flow's boxes and arrows where layout.js has placed them. Solid arrows are the route that was taken.

import { html } from "../shell/html.js";
import { isActive } from "../shell/phases.js";
import { Elapsed } from "../shell/time.js";
import { endingsOf } from "./layout.js";
import { origin, stateOf, timeLeft, undone } from "./step_text.js";

/** @typedef {import("./layout.js").Placed} Placed */
/** @typedef {import("./layout.js").Box} Box */
/**
 * @typedef {object} Drawing What every part of the graph is drawn with.
 * @property {Run} run
 * @property {Map<string, Item>} items
 * @property {string | null} selected
 * @property {(name: string) => void} select
 */

/** @param {import("./layout.js").Point & import("./layout.js").Size} place */
const boundsOf = ({ x, y, width, height }) => ({ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });

/** @param {{placed: Placed & import("./layout.js").Point, drawing: Drawing}} props */
export function List({ placed, drawing }) {
  return html`
    <div class="list" style=${boundsOf(placed)}>
      ${placed.grids.map((grid) => html`<div class="grid" style=${boundsOf(grid)} />`)}
      <${Arrows} placed=${placed} drawing=${drawing} />
      ${placed.boxes.map((box) => html`<${box.flows.length ? Frame : Node} key=${box.name} box=${box} drawing=${drawing} />`)}
    </div>`;
}

/** The tip of every arrow. A page needs it once. */
export const ArrowTip = () => html`
  <svg width="0" height="0" class="tip" aria-hidden="true">
    <marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
      <path d="M0 0L8 4L0 8z" />
    </marker>
  </svg>`;

/** @param {{placed: Placed, drawing: Drawing}} props */
function Arrows({ placed, drawing: { run, items, selected } }) {
  const arrows = placed.arrows.map(({ from, to, path, label, middle }) => {
    const classes = [
      "edge",
      from.some((name) => items.get(name)?.edges?.some((edge) => edge.taken && to.includes(edge.to ?? ""))) && "taken",
      run.criticalPath.some((name, step) => from.includes(name) && to.includes(run.criticalPath[step + 1])) && "critical",
      [...from, ...to].includes(selected ?? "") && "selected",
    ];
    return html`
      <path class=${classes.filter(Boolean).join(" ")} d=${path} marker-end="url(#tip)" />
      ${label && html`<text x=${middle.x} y=${middle.y + 4} text-anchor="middle">${label}</text>`}`;
  });
  return html`<svg width=${placed.width} height=${placed.height} aria-hidden="true">${arrows}</svg>`;
}

/** @param {{box: Box, drawing: Drawing}} props */
function Node({ box, drawing: { run, items, selected, select } }) {
  const item = /** @type {Item} */ (items.get(box.name));
  const { text, tone } = stateOf(item, run);
  const isCritical = run.criticalPath.includes(item.name);
  const fraction = isActive(item) && (item.fraction ?? item.steps.find(isActive)?.fraction);
  return html`
    <button type="button" class="box ${tone} ${isCritical ? "critical" : ""}" style=${boundsOf(box)} data-name=${item.name}
      aria-pressed=${item.name === selected} onClick=${() => select(item.name)}>
      <span class="name">${item.name}</span>${" "}
      <span class="state">${undone(item)}${item.notStarted?.cause && !item.phase ? item.notStarted.cause : text}${remark(item, run)}</span>
      <${Endings} item=${item} />
      ${isCritical && html`<span class="mark" aria-label="on the critical path">◆</span>`}
      ${Boolean(fraction) && html`<span class="meter" style=${{ width: `${100 * Math.min(Number(fraction), 1)}%` }} />`}
    </button>`;
}

/**
 * What most needs saying after an item's phase.
 * @type {(item: Item, run: Run) => Children}
 */
function remark(item, run) {
  if (!item.phase || item.again || item.reason || item.approval || undone(item)) return null;
  if (origin(item, run)) return " earlier";
  if (item.endCode) return ` · code ${item.endCode}`;
  const left = [item, ...item.steps].map(timeLeft).find(Boolean);
  return left ? ` · ${left} left` : item.startTime && html` · <${Elapsed} of=${item} />`;
}

/** @param {{box: Box, drawing: Drawing}} props */
function Frame({ box, drawing }) {
  const { run, items, selected, select } = drawing;
  const split = /** @type {Item} */ (items.get(box.name));
  const { text, tone } = stateOf(split, run);
  return html`
    <div class="frame ${tone}" style=${boundsOf(box)} role="group" aria-label=${split.name} data-name=${split.name}>
      <button type="button" class="link" aria-pressed=${split.name === selected} onClick=${() => select(split.name)}>
        ${split.name} · ${undone(split)}${text}
      </button>
      <${Endings} item=${split} />
      ${box.flows.map((flow) => html`<${List} placed=${flow} drawing=${drawing} />`)}
    </div>`;
}

/** @param {{item: Item}} props */
function Endings({ item }) {
  return endingsOf(item).map((edge) => html`
    <span class=${edge.taken ? "ending taken" : "ending"}>${edge.label || "else"} → ${edge.finish ?? "end"}</span>`);
}
