// Chooses the page for the address, and handles the keys that work everywhere.

import { get, takeToken } from "./api.js";
import { openDialog } from "./dialogs.js";
import { banner, byId, h } from "./dom.js";
import { listPage } from "./list.js";
import { runPage } from "./run.js";
import { viewerPage } from "./viewer.js";

const KEYS = {
  "/": "Filter the list, or search the joblog",
  "j k": "Next and previous row",
  l: "Open the joblog",
  "s r": "Stop or restart, after a confirmation",
  f: "Follow the joblog",
  "Home End": "The start and the end of the joblog",
  u: "Go up a page",
  "?": "Show this",
};

const page = byId("page");
let showing = new AbortController();

function route() {
  takeToken();
  showing.abort();
  showing = new AbortController();
  banner();
  document.querySelector("dialog")?.remove();
  page.replaceChildren();
  page.focus({ preventScroll: true });
  const [path, query = ""] = location.hash.slice(2).split("?");
  const [section, kind, namespace, name, view] = path.split("/").map(decodeURIComponent);
  const parameters = new URLSearchParams(query);
  document.title = [name, "Batchline"].filter(Boolean).join(" · ");
  if (section !== "runs") listPage(page, parameters, showing.signal);
  else if (view === "log") viewerPage(page, { kind, namespace, name }, parameters, showing.signal);
  else runPage(page, { kind, namespace, name }, showing.signal);
}

function showKeys() {
  const rows = Object.entries(KEYS).map(([keys, text]) => [h("span", {}, keys.split(" ").map((key) => [h("kbd", {}, key), " "])), h("span", {}, text)]);
  openDialog({ title: "Keys", body: h("div", { class: "fields" }, rows) });
}

/** @param {number} by */
function moveAmongRows(by) {
  const links = /** @type {HTMLElement[]} */ ([...page.querySelectorAll("tbody td:first-child a")]);
  const index = links.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  links[index < 0 ? 0 : Math.min(Math.max(index + by, 0), links.length - 1)]?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (/** @type {Element} */ (event.target).matches("input:not([type=range]), select, textarea")) return;
  const target = /** @type {HTMLElement[]} */ ([...page.querySelectorAll("[aria-keyshortcuts]")])
    .find((each) => each.getAttribute("aria-keyshortcuts") === event.key);
  if (target) target.matches("input") ? target.focus() : target.click();
  else if (event.key === "?") showKeys();
  else if (event.key === "j" || event.key === "k") moveAmongRows(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

const theme = localStorage.getItem("theme");
if (theme) document.documentElement.dataset.theme = theme;
byId("theme").addEventListener("click", switchTheme);
byId("keys").addEventListener("click", showKeys);
addEventListener("keydown", onKey);
addEventListener("hashchange", route);
route();
get("place").then(
  (place) => (byId("place").textContent = `${place.context} / ${place.namespace ?? "all namespaces"}`),
  (error) => banner(error.message),
);
