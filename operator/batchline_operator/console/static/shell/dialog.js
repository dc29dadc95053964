// A modal dialog, which may confirm a request.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html } from "./html.js";
import { toast } from "./toast.js";

/**
 * It is open for as long as it is drawn. With a `verb`, it has a button of that name, which calls `act`.
 * Once that request has gone it cannot be taken back, so the dialog cannot be cancelled until the answer.
 * @param {object} props
 * @param {string} props.title
 * @param {() => void} props.onClose
 * @param {string} [props.verb]
 * @param {boolean} [props.danger]
 * @param {boolean} [props.disabled] Whether the verb's button is disabled.
 * @param {boolean} [props.wide]
 * @param {() => Promise<{message: string}>} [props.act] Its message is shown after the dialog, and its error in it.
 * @param {Children} [props.children]
 */
export function Dialog({ title, onClose, verb, danger, disabled, wide, act, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const cancel = useRef(/** @type {HTMLButtonElement | null} */ (null));
  const [isSent, setSent] = useState(false);
  const [error, setError] = useState("");
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // Cancel has the focus, so that a stray Enter changes nothing.
  useLayoutEffect(() => cancel.current?.focus(), [isSent]);
  useLayoutEffect(() => {
    // A browser lets a page refuse only the first few `cancel` events in a row.
    const refuseEscape = (/** @type {KeyboardEvent} */ event) => event.key === "Escape" && event.preventDefault();
    if (isSent) document.addEventListener("keydown", refuseEscape);
    return () => document.removeEventListener("keydown", refuseEscape);
  }, [isSent]);
  const close = () => dialog.current?.close();

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    if (!act || isSent || disabled) return;
    setSent(true);
    setError("");
    try {
      toast((await act()).message);
      close();
    } catch (failure) {
      const { message } = /** @type {Error} */ (failure);
      if (!dialog.current?.open) toast(message); // The user has left the page meanwhile.
      setError(message);
      setSent(false);
    }
  }

  // After an error the request may still stand, as when the operator is away, and closing does not undo it.
  const wayOut = verb && !error ? "Cancel" : "Close";
  /** @param {Event} event */
  const stayWhileSent = (event) => isSent && event.preventDefault();
  return html`
    <dialog ref=${dialog} aria-label=${title} class=${wide ? "wide" : ""} onCancel=${stayWhileSent} onClose=${onClose}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        <div class="body">${children}</div>
        ${error && html`<p class="error" role="alert">${error}</p>`}
        ${isSent && html`<p class="soft" role="status">The request has gone. Waiting for the answer…</p>`}
        <footer>
          <button ref=${cancel} type="button" disabled=${isSent} onClick=${close}>${wayOut}</button>
          ${verb && html`<button class=${danger ? "danger" : "primary"} disabled=${isSent || disabled}>${verb}</button>`}
        </footer>
      </form>
    </dialog>`;
}
