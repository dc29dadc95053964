// Places a flow's boxes and arrows, with dagre. It goes by names and routes alone, so nothing moves as a run goes on.

import { Graph, layout } from "dagre";

const BOX = { width: 168, widest: 280, height: 52, padding: 26 };
const FRAME = { padding: 14, title: 28, gap: 12, state: 120 };
/** At least `fewest` items that have the same arrows are drawn as one grid, which has those arrows once. */
const GRID = { fewest: 6, columns: 4, gap: 8 };
const LINE = 17;
const LETTER = 8.2;
const LABEL_LETTER = 6.4;
const LONGEST_LABEL = 24;
/** In a longer list, an arrow that a longer way implies is left out. */
const MANY = 20;
/** A list that is wider than the first is drawn from top to bottom, if it is then narrower than the second. */
const [TOO_WIDE, NARROW] = [2400, 1300];

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{width: number, height: number}} Size */
/** @typedef {Point & Size & {name: string, flows: (Point & Placed)[]}} Box Its corner is at x and y. */
/** @typedef {Size & {boxes: Box[]}} Block What dagre places: a box, or a grid of boxes. */
/** @typedef {{from: string, to: string, label: string, isImplied: boolean}} Link */
/** @typedef {{from: string[], to: string[], path: string, label: string, middle: Point}} Arrow */
/** @typedef {Size & {boxes: Box[], grids: (Point & Size)[], arrows: Arrow[], omitsArrows: boolean}} Placed */

/** @type {(text: string, length: number) => string} */
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/**
 * The routes from an item that end its list or the run, and are worth saying.
 * @param {Item} item
 */
export const endingsOf = (item) => (item.edges ?? []).filter((edge) => edge.finish || (edge.to === "end" && edge.label));

/**
 * Text that changes only if the layout must.
 * @type {(items: Item[]) => string}
 */
export function shapeOf(items) {
  const parts = items.map(({ name, edges = [], flows = [] }) =>
    [name, edges.map((edge) => [edge.to, edge.label, edge.finish]), flows.map(shapeOf)]);
  return JSON.stringify(parts);
}

/** @type {(items: Item[]) => Placed} */
export function placeList(items) {
  const longest = Math.max(...items.map((item) => item.name.length));
  const width = Math.min(Math.max(BOX.width, longest * LETTER + BOX.padding), BOX.widest);
  const boxes = items.map((item) => (item.flows?.length ? sizeFrame(item, item.flows) : sizeBox(item, width)));
  const links = linksOf(items);
  const drawn = links.filter((link) => items.length <= MANY || !link.isImplied);
  const blocks = blocksOf(boxes, drawn);
  const across = arrange(blocks, drawn, "LR");
  const down = across.width > TOO_WIDE ? arrange(blocks, drawn, "TB") : across;
  return { ...(down.width <= NARROW ? down : across), omitsArrows: drawn.length < links.length };
}

/** @type {(boxes: Box[], links: Link[]) => Block[]} */
function blocksOf(boxes, links) {
  /** @type {Map<string, Box[]>} */
  const alike = new Map();
  for (const box of boxes) {
    const before = links.filter((link) => link.to === box.name).map((link) => [link.from, link.label]);
    const after = links.filter((link) => link.from === box.name).map((link) => [link.to, link.label]);
    const key = JSON.stringify(box.flows.length ? box.name : [before.sort(), after.sort()]);
    alike.set(key, [...(alike.get(key) ?? []), box]);
  }
  return [...alike.values()].flatMap((group) =>
    group.length >= GRID.fewest ? [gridOf(group)] : group.map((box) => ({ width: box.width, height: box.height, boxes: [box] })));
}

/** @type {(boxes: Box[]) => Block} */
function gridOf(boxes) {
  const columns = Math.min(GRID.columns, Math.ceil(Math.sqrt(boxes.length / 3)));
  const across = boxes[0].width + GRID.gap;
  const down = Math.max(...boxes.map((box) => box.height)) + GRID.gap;
  return {
    width: GRID.gap + columns * across,
    height: GRID.gap + Math.ceil(boxes.length / columns) * down,
    boxes: boxes.map((box, index) => (
      { ...box, x: GRID.gap + (index % columns) * across, y: GRID.gap + Math.floor(index / columns) * down })),
  };
}

/** @type {(item: Item, width: number) => Box} */
function sizeBox(item, width) {
  const lines = Math.ceil((item.name.length * LETTER) / (width - BOX.padding) - 0.01) - 1 + endingsOf(item).length;
  return { name: item.name, x: 0, y: 0, width, height: BOX.height + LINE * lines, flows: [] };
}

/** @type {(split: Item, lists: Item[][]) => Box} */
function sizeFrame(split, lists) {
  let y = FRAME.title + LINE * endingsOf(split).length;
  const flows = lists.map(placeList).map((placed) => {
    const flow = { ...placed, x: FRAME.padding, y };
    y += placed.height + FRAME.gap;
    return flow;
  });
  const width = Math.max(split.name.length * LETTER + FRAME.state, ...flows.map((flow) => flow.width)) + 2 * FRAME.padding;
  return { name: split.name, x: 0, y: 0, width, height: y, flows };
}

/** @type {(blocks: Block[], links: Link[], direction: "LR" | "TB") => Omit<Placed, "omitsArrows">} */
function arrange(blocks, links, direction) {
  const graph = new Graph();
  graph.setGraph({ rankdir: direction, nodesep: 12, edgesep: 8, ranksep: direction === "LR" ? 52 : 32 });
  // dagre knows a block by its number, since a name such as "constructor" is no safe key.
  const numbers = new Map(blocks.map((block, number) => [block.boxes[0].name, number]));
  blocks.forEach(({ width, height }, number) => graph.setNode(`n${number}`, { width, height }));
  const edges = links.flatMap(({ from, to, label }) => {
    const [start, end] = [numbers.get(from), numbers.get(to)];
    return start === undefined || end === undefined ? [] : [{ start, end, label }]; // A grid's first box stands for it.
  });
  for (const { start, end, label } of edges) {
    graph.setEdge(`n${start}`, `n${end}`, label ? { width: label.length * LABEL_LETTER, height: 14, labelpos: "c" } : {});
  }
  layout(graph);
  const placed = blocks.map((block, number) => {
    const { x, y } = graph.node(`n${number}`);
    return { ...block, x: x - block.width / 2, y: y - block.height / 2 };
  });
  const arrows = edges.map(({ start, end, label }) => {
    const { points, x, y } = graph.edge(`n${start}`, `n${end}`);
    // Between neighbouring ranks nothing is in the way, and dagre's one bend would only make a kink.
    const bends = points.length > 3 || label ? points.slice(1, -1) : [];
    const [from, to] = [start, end].map((number) => blocks[number].boxes.map((box) => box.name));
    return { from, to, label, middle: { x, y }, path: curve(route(placed[start], bends, placed[end], direction)) };
  });
  const boxes = placed.flatMap((block) => block.boxes.map((box) => ({ ...box, x: block.x + box.x, y: block.y + box.y })));
  const { width, height } = graph.graph();
  return { width, height, boxes, grids: placed.filter((block) => block.boxes.length > 1), arrows };
}

/**
 * One link for all the routes between two items of a list.
 * @param {Item[]} items
 */
function linksOf(items) {
  const names = new Set(items.map((item) => item.name));
  return items.flatMap(({ name, edges = [] }) => {
    const targets = new Set(edges.flatMap((edge) => (edge.to && names.has(edge.to) ? [edge.to] : [])));
    return [...targets].map((to) => {
      const own = edges.filter((edge) => edge.to === to);
      const label = cut(own.map((edge) => edge.label).filter(Boolean).join(", "), LONGEST_LABEL);
      return { from: name, to, label, isImplied: own.every((edge) => edge.implied) };
    });
  });
}

/**
 * An arrow's points: square out of the middle of one box's side, by way of dagre's bends, and square into the other's.
 * @type {(from: Point & Size, bends: Point[], to: Point & Size, direction: "LR" | "TB") => Point[]}
 */
function route(from, bends, to, direction) {
  /** @type {(box: Point & Size, side: 0 | 1, offset: number) => Point} */
  const beside = ({ x, y, width, height }, side, offset) =>
    direction === "LR" ? { x: x + side * width + offset, y: y + height / 2 } : { x: x + width / 2, y: y + side * height + offset };
  return [beside(from, 1, 0), beside(from, 1, 12), ...bends, beside(to, 0, -18), beside(to, 0, -1)];
}

/**
 * An SVG path from the first point to the last, rounded at those between.
 * @param {Point[]} points
 */
function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1];
    const share = index === rest.length - 2 ? 1 : 0.5;
    return `Q${point.x} ${point.y} ${point.x + share * (next.x - point.x)} ${point.y + share * (next.y - point.y)}`;
  });
  return `M${first.x} ${first.y}${bends.join("")}`;
}
