// The approvals that wait, with what is to be approved, and the confirmation of an answer.

import { useState } from "preact/hooks";
import { html } from "../shell/html.js";
import { RequestDialog } from "./request_dialogs.js";

/** @typedef {{question: Question, verb: "Approve" | "Reject"}} Answer */

/** @param {{run: Run, mayChange: boolean}} props */
export function Approvals({ run, mayChange }) {
  // The dialog keeps the question as it was at the click, and its answer names that question's digest.
  const [answer, setAnswer] = useState(/** @type {Answer | null} */ (null));
  /** @type {(question: Question, verb: Answer["verb"], style?: string) => Children} */
  const button = (question, verb, style) => html`
    <button type="button" class=${style} disabled=${!mayChange} onClick=${() => setAnswer({ question, verb })}>${verb}</button>`;
  const cards = run.questions.map((question) => html`
    <section key=${question.digest} class="card cause Asking" aria-label="Approval of ${question.name}">
      <div class="row">
        <h2 class="grow">${question.name} waits for approval</h2>
        ${button(question, "Reject")}${button(question, "Approve", "primary")}
      </div>
      <${Asked} question=${question} />
    </section>`);
  return html`${cards}${answer && html`<${AnswerDialog} run=${run} ...${answer} onClose=${() => setAnswer(null)} />`}`;
}

/** @param {Answer & {run: Run, onClose: () => void}} props */
function AnswerDialog({ run, question, verb, onClose }) {
  const { name, digest } = question;
  return html`
    <${RequestDialog} run=${run} request=${verb.toLowerCase()} body=${{ name, digest }} wide
      title="${verb} ${name} of ${run.name}?" verb=${verb} danger=${verb === "Reject"} onClose=${onClose}>
      <${Asked} question=${question} />
    <//>`;
}

/** @param {{question: Question}} props */
function Asked({ question }) {
  const bypassed = Object.entries(question.bypassed).map(([name, how]) => `${name} (${how})`).join(", ");
  return html`
    ${bypassed && html`<p class="warning">Not successful before it: ${bypassed}</p>`}
    <div class="asked">
      <${Values} title="Parameters" values=${question.parameters} />
      <${Values} title="Outputs before it" values=${question.outputs} />
    </div>
    ${question.isCut && html`
      <p class="warning">Some values are cut or left out, as there is no room for them. The digest covers them whole.</p>`}
    ${question.excluded.length > 0 && html`<p>It cannot be approved by: ${question.excluded.join(", ")}</p>`}
    <p class="soft">Digest: <span class="mono">${question.digest}</span></p>`;
}

/** @param {{title: string, values: Record<string, string>}} props */
function Values({ title, values }) {
  const rows = Object.entries(values).map(([name, value]) => html`<dt>${name}</dt><dd class="mono">${value}</dd>`);
  return html`<div><h3>${title}</h3>${rows.length ? html`<dl class="values">${rows}</dl>` : html`<p class="soft">None.</p>`}</div>`;
}
