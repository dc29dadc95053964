// Keeps the user's place: the list's filter, each page's scrolling, and the link that has the focus.

import { address } from "./router.js";

/**
 * @typedef {object} Place
 * @property {number} scroll
 * @property {{href: string | null, card: string | null, top: number}} [link] `top` is its place in the window.
 */

const KEPT_PLACES = 50;

/** @type {HTMLElement | null} */
let focused = null;
/**
 * The place to go back to, until the page has drawn enough for that or the user has moved.
 * @type {Place | undefined}
 */
let wanted;

/** The list's address as the user left it. */
export const listLink = () => sessionStorage.getItem("list") ?? "#/";

/** @returns {Map<string, Place>} */
const savedPlaces = () => new Map(JSON.parse(sessionStorage.getItem("places") ?? "[]"));
/** @param {Element} element */
const cardOf = (element) => element.closest("section")?.getAttribute("aria-label") ?? null;

/** @returns {Place} */
function presentPlace() {
  if (!focused?.matches("main td a[href]") || !focused.isConnected) return { scroll: scrollY };
  const link = { href: focused.getAttribute("href"), card: cardOf(focused), top: focused.getBoundingClientRect().top };
  return { scroll: scrollY, link };
}

/** @param {string} hash */
function save(hash) {
  const places = savedPlaces();
  places.delete(hash);
  places.set(hash, wanted ?? presentPlace());
  sessionStorage.setItem("places", JSON.stringify([...places].slice(-KEPT_PLACES)));
}

/** A page opens at its top, unless the user has come back to it or it is the list. */
function arrive() {
  const isReturn = history.state?.wasSeen || address.value.path === "#/";
  wanted = isReturn ? savedPlaces().get(address.value.hash) : undefined;
  focused = null;
  scrollTo(0, 0);
}

function restore() {
  if (!wanted) return;
  const { scroll, link } = wanted;
  const links = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main td a[href]")]);
  const found = links.find((each) => each.getAttribute("href") === link?.href && cardOf(each) === link?.card);
  found?.focus({ preventScroll: true });
  // Rows may have come or gone above it.
  const target = found && link ? Math.max(0, scrollY + found.getBoundingClientRect().top - link.top) : scroll;
  scrollTo(0, target);
  if (Math.abs(scrollY - target) < 2 && (!link || links.length > 0)) wanted = undefined;
}

/**
 * A browser takes the focus from an element that is moved, as a row is when the order changes.
 * @param {MutationRecord[]} records
 */
function keepFocus(records) {
  if (document.activeElement !== document.body || !focused?.isConnected) return;
  const wasMoved = records.some((record) => [...record.removedNodes].some((node) => node.contains(focused)));
  if (wasMoved) focused.focus({ preventScroll: true });
}

function rememberList() {
  if (address.value.path === "#/") sessionStorage.setItem("list", address.value.hash);
}

let shown = address.value;

/** It is called while the old page is still drawn. */
function onAddress() {
  const old = shown;
  shown = address.value;
  rememberList();
  if (!shown.isNavigation) return;
  save(old.hash);
  // A link within a run's page, such as to a line of its joblog, leaves the scrolling to that page.
  if (shown.path !== old.path || shown.path === "#/") arrive();
  history.replaceState({ wasSeen: true }, "");
}

export function keepPlace() {
  history.scrollRestoration = "manual";
  addEventListener("focusin", (event) => (focused = /** @type {HTMLElement} */ (event.target)));
  for (const move of ["wheel", "keydown", "pointerdown"]) addEventListener(move, () => (wanted = undefined), { passive: true });
  addEventListener("pagehide", () => save(address.value.hash));
  new MutationObserver((records) => {
    keepFocus(records);
    restore();
  }).observe(document.body, { childList: true, subtree: true });
  address.listeners.add(onAddress);
  rememberList();
  arrive();
  history.replaceState({ wasSeen: true }, "");
}
