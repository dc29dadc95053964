// The bar that stays at the top of every page, with the notice that says when the page is not live.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { launch, liveAt, openedAt, trouble } from "./connection.js";
import { html } from "./html.js";
import { KeysDialog } from "./keys.js";
import { useStore } from "./store.js";
import { chooseLocalTime, isLocalTime, Time } from "./time.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function Notice() {
  const text = useStore(trouble);
  if (!text) return null;
  const since = html` since <${Time} value=${new Date(liveAt.value).toISOString()} />`;
  // What is between backticks is a command.
  const words = text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
  return html`<div class="notice" role="alert"><b>Not live${liveAt.value !== openedAt && since}.</b> ${words}</div>`;
}

/** A ref for the bar, whose height it keeps in the CSS variable --top. */
function useMeasuredHeight() {
  const bar = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => root.style.setProperty("--top", `${contentRect.height}px`));
    if (bar.current) observer.observe(bar.current);
    return () => observer.disconnect();
  }, []);
  return bar;
}

export function TopBar() {
  const shown = useStore(launch);
  const isLocal = useStore(isLocalTime);
  const [showsKeys, setShowsKeys] = useState(false);
  return html`
    <div class="top" ref=${useMeasuredHeight()}>
      <header class="bar">
        <a class="brand" href="#/"><img src="icon.svg" alt="" width="24" height="24" />Batchline</a>
        <span class="place">${shown && `${shown.context} / ${shown.namespace ?? "all namespaces"}`}</span>
        <button type="button" class="quiet" onClick=${() => chooseLocalTime(!isLocal)}>
          Times: ${isLocal ? "local" : "UTC"}
        </button>
        <button type="button" class="quiet" onClick=${switchTheme}>Theme</button>
        <button type="button" class="quiet" aria-keyshortcuts="?" onClick=${() => setShowsKeys(true)}>Keys</button>
      </header>
      <${Notice} />
    </div>
    ${showsKeys && html`<${KeysDialog} onClose=${() => setShowsKeys(false)} />`}`;
}
