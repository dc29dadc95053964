// A run's name, phase and main facts, and the buttons for what can be asked of it.

import { useState } from "preact/hooks";
import { logLink, runLink, runsOfLink, scheduleLink } from "../shell/addresses.js";
import { html } from "../shell/html.js";
import { Crumbs, LongText } from "../shell/parts.js";
import { isActive, isSkipped, Pill } from "../shell/phases.js";
import { Elapsed, Time } from "../shell/time.js";
import { workItems } from "./items.js";
import { AbandonDialog, StopDialog } from "./request_dialogs.js";
import { RestartDialog } from "./restart_dialog.js";
import { timeLeft } from "./step_text.js";

/** @param {{run: Run, mayChange: boolean}} props */
export function Heading({ run, mayChange }) {
  const chain = run.chain && runLink({ ...run, kind: "BatchChain", name: run.chain, instance: run.chainInstance ?? undefined });
  return html`
    <header>
      <${Crumbs} namespace=${run.namespace}>
        ${chain && html`<a href=${chain} aria-keyshortcuts="u">${run.chain}</a>${" / "}`}${run.kind}
      <//>
      <div class="row">
        <h1>${run.name}</h1>
        <span class="grow" id="phase" role="status"><${Pill} of=${run} /></span>
        <a class="button" href=${logLink(run)} aria-keyshortcuts="l">Joblog</a>
        <${Requests} run=${run} mayChange=${mayChange} />
      </div>
      <${Facts} run=${run} />
      ${notes(run, mayChange).map((note) => html`<p class="note" key=${note}>${note}</p>`)}
    </header>`;
}

/** @param {{run: Run, mayChange: boolean}} props */
function Requests({ run, mayChange }) {
  // A dialog keeps the run as it was at the click, since that is what the user confirms.
  const [open, setOpen] = useState(/** @type {{dialog: Function, run: Run} | null} */ (null));
  /** @type {(text: string, dialog: Function, key?: string, style?: string) => Children} */
  const button = (text, dialog, key, style) => html`
    <button type="button" class=${style} aria-keyshortcuts=${key} disabled=${!mayChange}
      onClick=${() => setOpen({ dialog, run })}>${text}</button>`;
  const restart = run.restart?.refusal ? null : run.restart;
  return html`
    ${run.canStop && button("Stop", StopDialog, "s")}
    ${run.canAbandon && button("Abandon", AbandonDialog)}
    ${restart && (restart.repeatsWork ? button("Run again", RestartDialog, "r") : button("Restart", RestartDialog, "r", "primary"))}
    ${open && html`<${open.dialog} run=${open.run} onClose=${() => setOpen(null)} />`}`;
}

/** @type {(run: Run, mayChange: boolean) => string[]} */
function notes(run, mayChange) {
  const isSettled = ["Completed", "Abandoned"].includes(run.phase);
  return [
    ...run.pending.map((request) => `The operator has yet to take the ${request} that was sent.`),
    run.isSkippedByChain ? "Its chain has skipped this job, and has gone on without it." : "",
    run.restart?.refusal && !isSettled ? `It cannot be restarted: ${run.restart.refusal}.` : "",
    mayChange ? "" : "You may only read this run. Changing it takes the role edit.",
  ].filter(Boolean);
}

/** @param {{run: Run}} props */
function Facts({ run }) {
  const { namespace } = run;
  const work = workItems(run);
  const skipped = work.filter(isSkipped).map((item) => item.name).join(", ");
  const left = work.filter(timeLeft).map((item) => `${timeLeft(item)} in ${item.name}`).join(", ");
  /** @type {(kind: "queue" | "pool", name: string) => Children} */
  const runsOf = (kind, name) => html`<a href=${runsOfLink(kind, { namespace, name })}>${name}</a>`;
  const facts = {
    "End code": run.endCode,
    "Exit status": run.exitStatus,
    Skipped: skipped && html`<${LongText} text=${skipped} />`,
    Execution: run.execution,
    Started: run.startTime && html`<${Time} value=${run.startTime} />`,
    [isActive(run) ? "So far" : "Took"]: run.startTime && html`<${Elapsed} of=${run} />`,
    "Time left": left && html`<${LongText} text=${left} />`,
    [run.isLate ? "Late: was due by" : "Due by"]: run.dueTime && html`<${Time} value=${run.dueTime} />`,
    Schedule: run.schedule && html`<a href=${scheduleLink({ namespace, name: run.schedule })}>${run.schedule}</a>`,
    Queue: run.queue && runsOf("queue", run.queue.name),
    [run.pools.length > 1 ? "Pools" : "Pool"]: run.pools.join(", "),
    Instance: run.instance,
  };
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return html`
    <dl class="facts run-facts">
      ${known.map(([name, value]) => html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}
    </dl>`;
}
