// The keys that work on every page. An element takes a key by naming it in `aria-keyshortcuts`.

import { Dialog } from "./dialog.js";
import { html } from "./html.js";

const KEYS = {
  "/": "Filter the list, or search the joblog",
  "j k": "Next and previous row",
  l: "Open the joblog",
  "s r": "Stop or restart, after a confirmation",
  f: "Follow the joblog",
  "n N": "Next and previous match in the joblog",
  "Home End": "The start and the end of the joblog",
  u: "Go up a page",
  "?": "Show this",
};

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} by */
function moveAmongRows(by) {
  const links = all("main tbody td:first-child a");
  const row = document.activeElement?.closest("tr");
  const index = links.findIndex((link) => link.closest("tr") === row);
  links[index < 0 ? 0 : Math.min(Math.max(index + by, 0), links.length - 1)]?.focus();
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  const typing = "input:not([type=range], [type=checkbox]), select, textarea";
  if (/** @type {Element} */ (event.target).matches(typing)) return;
  // The last, so that `u` goes to the nearest page above.
  const target = all("[aria-keyshortcuts]").findLast((each) => each.getAttribute("aria-keyshortcuts") === event.key);
  if (target?.matches(typing)) target.focus();
  else if (target) target.click();
  else if (event.key === "j" || event.key === "k") moveAmongRows(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

/** @param {{onClose: () => void}} props */
export function KeysDialog({ onClose }) {
  const rows = Object.entries(KEYS).map(([keys, text]) => html`
    <span>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>${" "}`)}</span>
    <span>${text}</span>`);
  return html`<${Dialog} title="Keys" onClose=${onClose}><div class="fields">${rows}</div><//>`;
}
