// The bar that stays at the top of every page, with the notice that says when the page is not live.

import { useState } from "preact/hooks";
import { launch, trouble } from "./connection.js";
import { html } from "./html.js";
import { KeysDialog } from "./keys.js";
import { useStore } from "./store.js";
import { chooseLocalTime, isLocalTime } from "./time.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function Notice() {
  const text = useStore(trouble);
  return text ? html`<div class="notice" role="alert"><b>Not live.</b> ${text}</div>` : null;
}

export function TopBar() {
  const shown = useStore(launch);
  const isLocal = useStore(isLocalTime);
  const [showsKeys, setShowsKeys] = useState(false);
  return html`
    <div class="top">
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
