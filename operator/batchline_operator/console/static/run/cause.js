// Why a run has failed, stopped or waits, with the tracebacks of the failures that nothing has handled.

import { logLink, runPath } from "../shell/addresses.js";
import { usePolled } from "../shell/data.js";
import { html } from "../shell/html.js";
import { phaseClass } from "../shell/phases.js";
import { get } from "../shell/requests.js";

/** @param {{run: Run}} props */
export function CauseCard({ run }) {
  const key = run.causes.some((cause) => cause.joblog) ? JSON.stringify(run.causes) : null;
  /** @type {Fetched<Excerpt[]>} */
  const excerpts = usePolled(key, (signal) => get(`${runPath(run)}/excerpts`, { instance: run.instance }, signal));
  const isSaidByApprovals = run.reason === "Awaiting" && run.questions.length > 0;
  if ((!run.message || isSaidByApprovals) && !run.causes.length && !run.refused.length) return null;
  // What a Completed run has to say is a warning, such as that a step failed and the flow went on.
  const tone = run.phase === "Completed" ? "Outdated" : phaseClass(run);
  return html`
    <section class="card cause ${run.causes.length ? "Failed" : tone}" aria-label="Cause">
      ${run.message && html`<h2>${run.message}</h2>`}
      ${run.causes.map((cause) => html`
        <${Failure} key=${cause.label} run=${run} cause=${cause}
          excerpts=${excerpts.data?.filter((excerpt) => excerpt.cause === cause.label) ?? []} />`)}
      ${excerpts.error && html`<p class="soft">The traceback cannot be read now. ${excerpts.error.message}</p>`}
      ${run.refused.map((refusal) => html`<p class="soft">${refusal}</p>`)}
    </section>`;
}

/** @param {{run: Run, cause: Cause, excerpts: Excerpt[]}} props */
function Failure({ run, cause, excerpts }) {
  const { entry, execution, message } = cause;
  const places = excerpts.length ? excerpts : [{ label: cause.label, step: cause.step, partition: null, text: "" }];
  const logs = places.map(({ label, step, partition, text }) => html`
    <div key=${label}>
      <a href=${logLink(run, { execution, entry, step, partition, end: 1 })}>Open the joblog of ${label}</a>
      ${text && html`<pre tabindex="0" aria-label="The last lines of ${label}"><span>${text}</span></pre>`}
    </div>`);
  return html`
    ${!run.message?.includes(message) && html`<p><b>${cause.label}</b>: ${message}</p>`}
    ${cause.joblog && logs}`;
}
