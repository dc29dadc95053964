// How a phase is shown. Each has a mark, so that colour is never the only sign of a result.

import { html } from "./html.js";

export const MARKS = { Completed: "✓", Failed: "✕", Running: "●", Stopping: "◐", Stopped: "■", Pending: "○", Abandoned: "⊘" };

/** @param {PhaseStatus} each */
export const isActive = (each) => ["Pending", "Running", "Stopping"].includes(each.phase ?? "");
/** @param {PhaseStatus} each */
export const isSkipped = (each) => each.reason === "Skipped";

/**
 * The CSS class that gives a phase its colour. Only work that was done is green.
 * @param {PhaseStatus} each
 */
export function phaseClass(each) {
  if (isSkipped(each)) return "Skipped";
  if (each.reason === "SpecChanged") return "Outdated";
  if (each.phase !== "Completed") return each.phase ?? "Unreached";
  // What went wrong is Completed too, if a transition has taken it.
  if (["Rejected", "WaitTimeout"].includes(each.reason ?? "") || each.failed?.length) return "Stopped";
  return each.skipped?.length ? "Skipped" : "Completed";
}

/**
 * A phase with its mark and its reason.
 * @param {PhaseStatus} each
 */
export function phaseText(each) {
  if (!each.phase) return "Not reached";
  if (isSkipped(each)) return "» Skipped";
  const position = each.reason === "Queued" && each.queue?.position ? ` #${each.queue.position}` : "";
  return `${MARKS[each.phase]} ${each.phase}${each.reason ? ` · ${each.reason}${position}` : ""}`;
}

/** @param {{of: PhaseStatus}} props */
export const Pill = ({ of }) => html`<span class="pill ${phaseClass(of)}">${phaseText(of)}</span>`;
