// A value that lives outside the components, which are drawn again when it changes.

import { useLayoutEffect, useState } from "preact/hooks";

/** @template T */
export class Store {
  /** @type {Set<() => void>} */
  listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    if (value === this.value) return;
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

/**
 * @template T
 * @param {Store<T>} store
 */
export function useStore(store) {
  const [, redraw] = useState({});
  const drawn = store.value;
  useLayoutEffect(() => {
    const listener = () => redraw({});
    store.listeners.add(listener);
    if (store.value !== drawn) listener();
    return () => store.listeners.delete(listener);
  }, [store]);
  return drawn;
}
