// Where in a run's joblogs the reader is: the stream and the line, which the address names, and whether they follow.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { runPath, withQuery } from "../shell/addresses.js";
import { usePolled } from "../shell/data.js";
import { isActive } from "../shell/phases.js";
import { get, isNotYet } from "../shell/requests.js";
import { changeQuery } from "../shell/router.js";

const CHOOSING = ["execution", "entry", "step", "partition", "branch", "end"];
const CLEARED = Object.fromEntries([...CHOOSING, "line", "follow"].map((name) => [name, null]));

/** @type {(stream: Stream) => Query} */
export const queryOf = ({ execution, entry, branch }) => ({ execution, entry, branch });
/** @type {(one: Stream, other: Stream) => boolean} */
export const isSame = (one, other) => one.joblog === other.joblog && one.branch === other.branch;
/** @type {(query: Query) => void} */
export const moveTo = (query) => changeQuery({ ...CLEARED, ...query });

/**
 * What the page shows. The address chooses a stream once, and the page then keeps to that.
 * @param {RunRef} run
 * @param {URLSearchParams} query
 */
function usePage(run, query) {
  const path = `${runPath(run)}/joblog`;
  const chosen = Object.fromEntries(CHOOSING.map((name) => [name, query.get(name)]));
  const latest = useRef(/** @type {JoblogPage | undefined} */ (undefined));
  /** @type {(signal: AbortSignal, last?: JoblogPage) => Promise<JoblogPage>} */
  async function load(signal, last) {
    const page = await get(path, { instance: run.instance, ...(last ? queryOf(last.stream) : chosen) }, signal);
    return last ? { ...page, opening: last.opening } : page;
  }
  const isQuiet = latest.current && !isActive(latest.current.run ?? {});
  const fetched = usePolled(withQuery(path, chosen), load, { every: isQuiet ? 4000 : 1500 });
  // Until the next stream is known, the last one stays, and with it the search and the focus.
  if (fetched.data || (fetched.error && !isNotYet(fetched.error))) latest.current = fetched.data;
  return { page: latest.current, isCurrent: Boolean(fetched.data), error: fetched.error };
}

/** Whether text in the joblog is selected. */
function useSelection() {
  const [isSelected, setSelected] = useState(false);
  useEffect(() => {
    function check() {
      const selection = document.getSelection();
      const isInside = document.querySelector("[role=log]")?.contains(selection?.anchorNode ?? null);
      setSelected(Boolean(isInside && !selection?.isCollapsed));
    }
    document.addEventListener("selectionchange", check);
    return () => document.removeEventListener("selectionchange", check);
  }, []);
  return isSelected;
}

/**
 * @param {JoblogPage} page
 * @param {URLSearchParams} query
 * @returns {{target: Target, follows: boolean}}
 */
function openingOf({ opening }, query) {
  const line = Number(query.get("line"));
  if (Number.isSafeInteger(line) && line > 0) return { target: { line, isMarked: true }, follows: false };
  if (query.has("follow") || opening?.follows) return { target: {}, follows: true };
  const isStart = (query.has("entry") || query.has("step")) && !query.has("end");
  return { target: { line: opening?.line ?? 1, atTop: isStart, isMarked: query.has("end") }, follows: false };
}

/**
 * @param {RunRef} run
 * @param {URLSearchParams} query
 */
export function usePlace(run, query) {
  const { page, isCurrent, error } = usePage(run, query);
  const isSelected = useSelection();
  const state = useRef({ query: /** @type {URLSearchParams | null} */ (null), target: /** @type {Target} */ ({}), follows: false }).current;
  const [, redraw] = useState({});
  if (page && isCurrent && state.query !== query) Object.assign(state, { query }, openingOf(page, query));

  /** @param {{target?: Target, follows: boolean}} changes */
  function change(changes) {
    const isNew = changes.target || changes.follows !== state.follows;
    Object.assign(state, changes);
    if (isNew) redraw({});
  }

  const elsewhere = page?.followed && !isSame(page.followed.stream, page.stream) ? page.followed : null;
  const isPinned = state.follows && !isSelected; // A selection must not be scrolled away, or replaced.
  useEffect(() => {
    if (isPinned && isCurrent && elsewhere) moveTo({ ...queryOf(elsewhere.stream), follow: 1 });
  }, [isPinned, page]);
  useLayoutEffect(() => {
    if (page && !run.instance) changeQuery({ instance: page.instance });
  }, [page]);

  return {
    page,
    error,
    elsewhere,
    isPinned,
    target: state.target,
    follows: state.follows,
    /** @param {Target} target */
    go: (target) => change({ target, follows: !target.line && !elsewhere }),
    follow: () => change({ target: {}, follows: true }),
    pause: () => change({ follows: false }),
    resume: () => change({ follows: state.follows || !elsewhere }),
  };
}
