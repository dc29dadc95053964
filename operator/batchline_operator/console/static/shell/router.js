// The address in the browser's bar, as a value that components can follow and change.

import { withQuery } from "./addresses.js";
import { Store } from "./store.js";

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // A stray % was typed.
  }
}

/** @param {boolean} [isNavigation] Whether a link or the history led to it, and not `changeQuery`. */
function currentAddress(isNavigation = false) {
  const hash = location.hash.startsWith("#/") ? location.hash : "#/";
  const [path, ...query] = hash.split("?");
  return { isNavigation, hash, path, parts: path.slice(2).split("/").map(decoded), query: new URLSearchParams(query.join("?")) };
}

export const address = new Store(currentAddress());
addEventListener("hashchange", () => address.set(currentAddress(true)));

/**
 * Change some of the address's query, with no new entry in the history. Null removes a name.
 * @param {Query} changes
 */
export function changeQuery(changes) {
  const { path, query } = currentAddress();
  history.replaceState(history.state, "", withQuery(path, { ...Object.fromEntries(query), ...changes }));
  address.set(currentAddress());
}
