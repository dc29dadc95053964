// The small components that every page is built from.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "./html.js";
import { listLink } from "./place.js";
import { download } from "./requests.js";
import { toast } from "./toast.js";

/** @param {{title: string, note?: Children, children?: Children}} props */
export function Card({ title, note, children }) {
  return html`
    <section class="card" aria-label=${title}>
      <header><h2>${title}</h2>${note && html`<span class="soft">${note}</span>`}</header>
      ${children}
    </section>`;
}

/**
 * A table whose children are its rows. Give each row a key, so that it keeps the focus when rows move.
 * @param {{columns: string[], children?: Children}} props
 */
export function Table({ columns, children }) {
  return html`
    <div class="scroll">
      <table>
        <thead><tr>${columns.map((column) => html`<th scope="col">${column}</th>`)}</tr></thead>
        <tbody>${children}</tbody>
      </table>
    </div>`;
}

/** @param {Element} element */
const isCut = (element) => element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight + 2;

/**
 * Text on one line. If it is cut, a button shows all of it.
 * @param {{text?: string | null}} props
 */
export function LongText({ text }) {
  const line = useRef(/** @type {HTMLElement | null} */ (null));
  const [overflows, setOverflows] = useState(false);
  const [isOpen, setOpen] = useState(false);
  useLayoutEffect(() => {
    if (!line.current || isOpen) return;
    const observer = new ResizeObserver(([{ target }]) => setOverflows(isCut(target)));
    observer.observe(line.current);
    return () => observer.disconnect();
  }, [text, isOpen]);
  if (!text) return null;
  const toggle = html`
    <button type="button" class="link" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
      ${isOpen ? "less" : "more"}
    </button>`;
  return html`
    <span class=${isOpen ? "long open" : "long"}>
      <span ref=${line}>${text}</span>${(overflows || text.includes("\n")) && toggle}
    </span>`;
}

/**
 * The way back to the list as the user left it. `u` follows it, unless a child has that key.
 * @param {{namespace: string, children?: Children}} props
 */
export function Crumbs({ namespace, children }) {
  return html`
    <nav class="crumbs" aria-label="Breadcrumb">
      <a href=${listLink()} aria-keyshortcuts="u">Runs</a> / ${namespace} / ${children}
    </nav>`;
}

/** @param {{path: string, query?: Query, class?: string, children?: Children}} props */
export function DownloadButton({ path, query, class: style = "link", children }) {
  const start = () => download(path, query).catch((error) => toast(`Nothing was downloaded. ${error.message}`));
  return html`<button type="button" class=${style} onClick=${start}>${children}</button>`;
}
