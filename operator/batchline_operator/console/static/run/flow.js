// The card with a run's graph: its tools, and all about the item that is selected.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { runLink } from "../shell/addresses.js";
import { html } from "../shell/html.js";
import { Card, LongText } from "../shell/parts.js";
import { isActive } from "../shell/phases.js";
import { ArrowTip, List } from "./graph.js";
import { isSplit, logOf, ownItems } from "./items.js";
import { placeList, shapeOf } from "./layout.js";
import { withValue } from "./request_dialogs.js";
import { ItemPill, origin, stateOf } from "./step_text.js";

const MARGIN = 16;
const FINALLY = { gap: 56, title: 20 };
/** A graph is shrunk as far as `toFit` if all of it then shows. If it cannot, it is drawn at `scrolled`. */
const SCALE = { toFit: 0.72, scrolled: 0.88 };
/** How much of the window's height the graph may take, a little less than run.css allows. */
const VIEW_SHARE = 0.68;
const FEW_ITEMS = 12;

/** @param {{run: Run}} props */
export function FlowCard({ run }) {
  return run.main.length > 0 && html`<${Flow} run=${run} />`;
}

/** @param {{run: Run}} props */
function Flow({ run }) {
  const [selected, setSelected] = useState(/** @type {string | null} */ (null));
  const [isFitted, setFitted] = useState(false);
  const view = useRef(/** @type {HTMLElement | null} */ (null));
  const room = useWidth(view);
  const { main, final, width, height } = useMemo(() => placeFlow(run), [shapeOf(run.main), shapeOf(run.final)]);
  const items = new Map(ownItems(run).map((item) => [item.name, item]));
  const fitting = Math.min(1, (room || width) / width);
  const isTooWide = fitting < SCALE.toFit;
  const readable = isTooWide ? SCALE.scrolled : fitting;
  const scale = isFitted ? Math.min(fitting, (VIEW_SHARE * innerHeight) / height) : readable;

  /** @param {string} name */
  function goTo(name) {
    setSelected(name);
    scrollTo(view.current, name);
  }
  // Once the scale is known, and whenever the user changes it. A live update never moves the view.
  useLayoutEffect(() => scrollTo(view.current, selected ?? firstToSee(run)), [room > 0, isFitted]);

  const drawing = { run, items, selected, select: (/** @type {string} */ name) => setSelected(name === selected ? null : name) };
  const item = items.get(selected ?? "");
  return html`
    <${Card} title="Flow" note=${items.size > FEW_ITEMS && countStates(run)}>
      ${(items.size > FEW_ITEMS || isTooWide) && html`
        <div class="row in-card">
          <select aria-label="Go to" value=${selected ?? ""} onChange=${withValue(goTo)}>
            <option value="">Go to…</option>
            ${[...items.values()].map((each) => html`<option value=${each.name}>${each.name} · ${stateOf(each, run).text}</option>`)}
          </select>
          <button type="button" aria-pressed=${isFitted} onClick=${() => setFitted(!isFitted)}>Show all</button>
          ${main.omitsArrows && html`<span class="soft">Arrows that a longer way implies are left out.</span>`}
        </div>`}
      <${CriticalPath} run=${run} />
      <div class="graph" ref=${view} role="group" aria-label="The flow">
        <div class="sheet" style=${{ width: `${width * scale}px`, height: `${height * scale}px` }}>
          <div style=${{ transform: `scale(${scale})` }}>
            <${ArrowTip} />
            <${List} placed=${main} drawing=${drawing} />
            ${final && html`
              <span class="finally" style=${{ left: `${final.x}px`, top: `${final.y - FINALLY.title}px` }}>finally</span>
              <${List} placed=${final} drawing=${drawing} />`}
          </div>
        </div>
      </div>
      ${item && html`<${Selected} run=${run} item=${item} goTo=${goTo} />`}
    <//>`;
}

/**
 * The main list, with `finally` to its right.
 * @param {Run} run
 */
function placeFlow(run) {
  const [main, final] = [placeList(run.main), run.final.length ? placeList(run.final) : null];
  const height = Math.max(main.height, final ? final.height + 2 * FINALLY.title : 0) + 2 * MARGIN;
  const right = MARGIN + main.width + FINALLY.gap;
  return {
    main: { ...main, x: MARGIN, y: (height - main.height) / 2 },
    final: final && { ...final, x: right, y: (height - final.height) / 2 },
    width: (final ? right + final.width : MARGIN + main.width) + MARGIN,
    height,
  };
}

/**
 * An element's width with its scroll bar, which so cannot change the scale that made it appear. It is 0 at first.
 * @param {{current: HTMLElement | null}} element
 */
function useWidth(element) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth((element.current?.offsetWidth ?? 0) - MARGIN));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

/**
 * Bring an item to the middle of the graph's view, without scrolling the page.
 * @type {(view: HTMLElement | null, name?: string) => void}
 */
function scrollTo(view, name) {
  const box = name && view?.querySelector(`[data-name="${CSS.escape(name)}"]`)?.getBoundingClientRect();
  if (!view || !box) return;
  const { x, y, width, height } = view.getBoundingClientRect();
  view.scrollBy(box.x + box.width / 2 - x - width / 2, box.y + box.height / 2 - y - height / 2);
}

/** @param {Run} run */
function firstToSee(run) {
  const [cause] = run.causes;
  return cause ? (cause.entry ?? cause.step ?? undefined) : (ownItems(run).find(isActive) ?? run.main[0]).name;
}

/** @param {Run} run */
function countStates(run) {
  const counts = new Map();
  for (const item of ownItems(run).filter((each) => !isSplit(each))) {
    const [state] = stateOf(item, run).text.split(" · ");
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  return [...counts].map(([state, number]) => `${state}: ${number}`).join(", ");
}

/** @param {{run: Run}} props */
function CriticalPath({ run }) {
  if (!run.criticalPath.length) return null;
  return html`
    <div class="critical-path in-card" role="group" aria-label="Critical path">
      <b>◆ Critical path${isActive(run) ? " so far" : ""}</b><${LongText} text=${run.criticalPath.join(" → ")} />
    </div>`;
}

/** @param {{run: Run, item: Item, goTo: (name: string) => void}} props */
function Selected({ run, item, goTo }) {
  const { after = [], edges = [] } = item;
  const names = new Set(ownItems(run).map((each) => each.name));
  /** @param {string} name */
  const link = (name) => (names.has(name) ? html`<button type="button" class="link" onClick=${() => goTo(name)}>${name}</button>` : name);
  const facts = {
    Message: item.message,
    "Exit status": item.exitStatus,
    "Not started": item.notStarted?.cause,
    "Comes after": after.length > 0 && after.map((name) => html`<span>${link(name)}</span>`),
    "Leads to": edges.length > 0 && edges.map(({ label, to, finish }) => html`<span>${label && `${label} → `}${finish ?? link(to ?? "")}</span>`),
  };
  return html`
    <section class="selected-item" aria-label="About ${item.name}">
      <div class="row">
        <h3>${item.name}</h3>
        <${ItemPill} item=${item} run=${run} />
        <span class="soft grow">${origin(item, run)}</span>
        ${item.job && html`<a href=${runLink(item.job)}>Open its job</a>`}
        ${item.log && html`<a href=${logOf(item)}>Open its joblog</a>`}
      </div>
      <dl class="values">
        ${Object.entries(facts).filter(([, value]) => value).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}
      </dl>
    </section>`;
}
