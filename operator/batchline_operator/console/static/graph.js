// Draws a flow from left to right. Solid arrows are the route that was taken.

import { svg } from "./dom.js";
import { approvalState, MARKS, phaseClass, elapsed } from "./format.js";

const BOX = { width: 140, height: 54 };
const GAP = 40;
const PADDING = 14;
const LINE = 16;
const ARC = 20;
const LETTER = 6.4;
const SMALLEST_SCALE = 0.72;

/** @type {(text: string, length: number) => string} */
const truncate = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
/** @type {(x: number, y: number, ...children: Child[]) => SVGElement} */
const at = (x, y, ...children) => svg("g", { transform: `translate(${x} ${y})` }, children);
/** @type {(name: string, edge: Arrow) => string} */
const edgeClass = (name, edge) => (edge.taken ? `${name} taken` : name);

/** @typedef {{width: number, above: number, below: number, node: Child}} Part A drawing, and its extent around its own horizontal axis. */
/** @typedef {{label: string, taken: boolean}} Arrow */
/** @typedef {{from: number, to: number, edge: Arrow, level?: number}} Jump An arrow to an item other than the next. */
/** @typedef {(item: Item) => string} LinkOf */

/**
 * @param {Flow} flow
 * @param {LinkOf} linkOf
 */
export function graph(flow, linkOf) {
  const parts = [list(flow.main, linkOf)];
  if (flow.final.length) parts.push(frame("finally", "Unreached", [list(flow.final, linkOf)]));
  const above = Math.max(...parts.map((part) => part.above)) + 8;
  let width = 16;
  const nodes = parts.map((part) => at((width += part.width + GAP) - part.width - GAP, above, part.node));
  width += 16 - GAP;
  const height = above + Math.max(...parts.map((part) => part.below)) + 8;
  const style = { width: "100%", maxWidth: `${width}px`, minWidth: `${Math.round(width * SMALLEST_SCALE)}px` };
  return svg("svg", { class: "graph", viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The flow", style }, nodes);
}

/**
 * Draw items in a row, with the arrows between them.
 * @param {Item[]} items
 * @param {LinkOf} linkOf
 * @returns {Part}
 */
function list(items, linkOf) {
  const parts = items.map((item) => (item.flows.length ? split(item, linkOf) : box(item, linkOf)));
  /** @type {Map<string | null, number>} */
  const index = new Map(items.map((item, number) => [item.name, number]));
  /** @type {[Child[], number[]]} */
  const [nodes, lefts] = [[], []];
  let [x, below] = [0, 0];
  items.forEach((item, number) => {
    const part = parts[number];
    const onward = mergeEdges(item.edges.filter((edge) => index.get(edge.to) === number + 1));
    const endings = item.edges.filter((edge) => edge.finish || (edge.to === "end" && (edge.label || number < items.length - 1)));
    const texts = endings.map((edge) => `${truncate(edge.label || "else", 14)} → ${edge.finish ?? "end"}`);
    const gap = Math.max(GAP, (onward?.label.length ?? 0) * LETTER + 24);
    lefts.push(x);
    nodes.push(at(x, 0, part.node, endings.map((edge, row) =>
      svg("g", { class: `${edgeClass("finish", edge)} ${edge.finish ?? "Completed"}` }, svg("text", { x: 6, y: part.below + LINE * (row + 1) }, texts[row])))));
    if (onward) nodes.push(arrow(`M${x + part.width} 0H${x + part.width + gap - 6}`, `M${x + part.width + gap} 0l-8 -4.5v9z`, onward, x + part.width + gap / 2 - 3, -8));
    below = Math.max(below, part.below + LINE * endings.length + (endings.length && 6));
    x += part.width + (number < items.length - 1 ? gap : 0);
  });
  const jumps = items.flatMap((item, from) =>
    [...new Set(item.edges.map((edge) => edge.to))]
      .filter((to) => index.has(to) && index.get(to) !== from + 1)
      .map((to) => ({
        from,
        to: /** @type {number} */ (index.get(to)),
        edge: /** @type {Arrow} */ (mergeEdges(item.edges.filter((edge) => edge.to === to))),
      })));
  const top = Math.max(0, ...parts.map((part) => part.above));
  const levels = assignLevels(jumps);
  for (const { from, to, edge, level } of /** @type {Required<Jump>[]} */ (jumps)) {
    const [start, end, y] = [lefts[from] + parts[from].width * 0.7, lefts[to] + parts[to].width * 0.3, -top - ARC * (level + 1)];
    const [turn, floor] = [Math.sign(end - start) * 8, -parts[to].above];
    const path = `M${start} ${-parts[from].above}V${y + 8}q0 -8 ${turn} -8H${end - turn}q${turn} 0 ${turn} 8V${floor - 6}`;
    nodes.push(arrow(path, `M${end} ${floor}l-4.5 -8h9z`, edge, (start + end) / 2, y + 4));
  }
  return { width: x, above: top + ARC * levels + (levels && 6), below, node: nodes };
}

/**
 * Give each jump the lowest level at which it meets no other. Returns how many levels that takes.
 * @param {Jump[]} jumps
 */
function assignLevels(jumps) {
  /** @type {number[][][]} */
  const levels = [];
  for (const jump of jumps.toSorted((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    const [low, high] = [Math.min(jump.from, jump.to), Math.max(jump.from, jump.to)];
    const free = levels.findIndex((spans) => spans.every(([first, last]) => high <= first || low >= last));
    jump.level = free < 0 ? levels.push([]) - 1 : free;
    levels[jump.level].push([low, high]);
  }
  return levels.length;
}

/**
 * One arrow for several edges to the same item, or null if there are none.
 * @param {Edge[]} edges
 */
function mergeEdges(edges) {
  const labels = edges.map((edge) => edge.label).filter(Boolean);
  return edges.length ? { label: truncate(labels.join(", "), 22), taken: edges.some((edge) => edge.taken) } : null;
}

/** @type {(path: string, tip: string, edge: Arrow, x: number, y: number) => Child} */
const arrow = (path, tip, edge, x, y) => [
  svg("path", { class: edgeClass("edge", edge), d: path }),
  svg("path", { class: edgeClass("tip", edge), d: tip }),
  edge.label && svg("text", { class: edgeClass("label", edge), x, y, "text-anchor": "middle" }, edge.label),
];

/** @type {(item: Item, linkOf: LinkOf) => Part} */
function box(item, linkOf) {
  const { height } = BOX;
  const name = truncate(item.name, 26);
  const showsReason = item.phase === "Failed" || item.reason === "Awaiting" || item.reason === "Rejected" || (item.approval && item.reason);
  const result = approvalState(item) ?? (showsReason ? item.reason : item.endCode ? `code ${item.endCode}` : elapsed(item));
  const state = item.phase ? [`${MARKS[item.phase]} ${item.phase}`, result].filter(Boolean).join(" · ") : item.notStarted?.state.toLowerCase() || "not reached";
  const width = Math.max(BOX.width, name.length * 8 + 24, state.length * LETTER + 26);
  const fraction = item.phase !== "Completed" && (item.fraction ?? item.steps?.main.find((step) => step.phase === "Running")?.fraction);
  const node = svg("g", { class: item.again ? "Pending" : phaseClass(item) },
    svg("title", {}, [item.name, item.exitStatus, item.message, item.notStarted?.cause].filter(Boolean).join("\n")),
    svg("rect", { class: "box", y: -height / 2, width, height, rx: 9 }),
    svg("text", { class: "name", x: 12, y: -4 }, name),
    svg("text", { class: "state", x: 12, y: 14 }, state),
    typeof fraction === "number" && fraction > 0 && svg("rect", { class: "meter", x: 12, y: 19, height: 3, rx: 1.5, width: (width - 24) * Math.min(fraction, 1) }));
  const link = item.phase && !item.onlyWaits && linkOf(item);
  return { width, above: height / 2, below: height / 2, node: link ? svg("a", { href: link, "aria-label": `${item.name}: ${state}` }, node) : node };
}

/** @type {(item: Item, linkOf: LinkOf) => Part} */
function split(item, linkOf) {
  const title = item.phase ? `${MARKS[item.phase]} ${item.name}` : item.name;
  return frame(title, phaseClass(item), item.flows.map((flow) => list(flow.items, linkOf)));
}

/** @type {(title: string, className: string, rows: Part[]) => Part} */
function frame(title, className, rows) {
  const width = Math.max(title.length * LETTER, ...rows.map((row) => row.width)) + 2 * PADDING;
  const height = rows.reduce((sum, row) => sum + row.above + row.below + 10, 0) - 10;
  const above = height / 2 + 28;
  let y = -height / 2;
  const nodes = rows.map((row) => at(PADDING, (y += row.above + row.below + 10) - row.below - 10, row.node));
  const outline = svg("g", { class: className },
    svg("rect", { class: "frame", y: -above, width, height: above + height / 2 + PADDING, rx: 12 }),
    svg("text", { class: "state", x: PADDING, y: 18 - above }, title));
  return { width, above, below: height / 2 + PADDING, node: [outline, nodes] };
}
