// A message that is shown for a few seconds.

import { html } from "./html.js";
import { Store, useStore } from "./store.js";

const message = new Store("");
/** @type {number | undefined} */
let timer;

/** @param {string} text */
export function toast(text) {
  message.set(text);
  clearTimeout(timer);
  timer = setTimeout(() => message.set(""), 8000);
}

export const Toast = () => html`<div class="toast" role="status">${useStore(message)}</div>`;
