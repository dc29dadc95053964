// The confirmation of a request, and those of a stop and an abandon.

import { useState } from "preact/hooks";
import { runPath } from "../shell/addresses.js";
import { Dialog } from "../shell/dialog.js";
import { html } from "../shell/html.js";
import { post } from "../shell/requests.js";

/**
 * A handler that passes on a field's text.
 * @param {(text: string) => void} set
 */
export const withValue = (set) => (/** @type {Event} */ event) => set(/** @type {HTMLInputElement} */ (event.target).value);

/**
 * A dialog with a field for the reason, which goes in the audit trail. Its other properties are the Dialog's.
 * @param {{run: Run, request: string, body: object, children?: Children}} props
 */
export function RequestDialog({ run, request, body, children, ...rest }) {
  const [reason, setReason] = useState("");
  const send = () => post(`${runPath(run)}/${request}`, { ...body, reason }, { instance: run.instance });
  return html`
    <${Dialog} ...${rest} act=${send}>
      ${children}
      <label class="fields">
        Reason<input placeholder="For the audit trail" value=${reason} onInput=${withValue(setReason)} />
      </label>
    <//>`;
}

/** @param {{run: Run, onClose: () => void}} props */
export function StopDialog({ run, onClose }) {
  const [force, setForce] = useState(false);
  return html`
    <${RequestDialog} run=${run} request="stop" body=${{ execution: run.execution, force }}
      title="Stop ${run.name}?" verb="Stop" danger onClose=${onClose}>
      <p>
        It finishes and commits the work in hand, and can be restarted from there.
        ${run.chain && ` Its chain ${run.chain} stops too.`}
        ${run.pending.includes("restart") && " The restart that was sent is withdrawn."}
      </p>
      <label>
        <input type="checkbox" checked=${force} onChange=${() => setForce(!force)} />
        ${" Force: kill it at once, and skip its finally steps"}
      </label>
    <//>`;
}

/** @param {{run: Run, onClose: () => void}} props */
export function AbandonDialog({ run, onClose }) {
  return html`
    <${RequestDialog} run=${run} request="abandon" body=${{ execution: run.execution }}
      title="Abandon ${run.name}?" verb="Abandon" danger onClose=${onClose}>
      <p>It can then never be restarted. Its joblogs stay.</p>
    <//>`;
}
