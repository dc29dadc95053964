// Phases, times and sizes, for people. Times are in UTC, as joblogs have them.

import { h } from "./dom.js";

// A result is never told by colour alone.
export const MARKS = { Completed: "✓", Failed: "✕", Running: "●", Stopping: "◐", Stopped: "■", Pending: "○", Abandoned: "⊘" };

export const isActive = (each) => ["Pending", "Running", "Stopping"].includes(each.phase);
export const tone = (each) => (each.reason === "SpecChanged" ? "Outdated" : (each.phase ?? "Unreached"));

export function pill(each) {
  const position = each.reason === "Queued" && each.queue?.position ? ` #${each.queue.position}` : "";
  const text = each.phase ? `${MARKS[each.phase]} ${each.phase}${each.reason ? ` · ${each.reason}${position}` : ""}` : "Not reached";
  return h("span", { class: `pill ${tone(each)}` }, text);
}

export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  for (const [size, unit, partSize, part] of [[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit} ${Math.floor((seconds % size) / partSize)}${part}`;
  }
  return `${seconds}s`;
}

export const endOf = (each) => (each.completionTime ? Date.parse(each.completionTime) : Date.now());
export const took = (each) => each.startTime && duration(endOf(each) - Date.parse(each.startTime));
export const moment = (time) => time && `${new Date(time).toISOString().slice(0, 19).replace("T", " ")}Z`;
export const count = (number) => number.toLocaleString("en");

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return power ? `${(size / 1000 ** power).toFixed(1)} ${"kMG"[power - 1]}B` : `${size} B`;
}

export function progress(step) {
  const items = Object.entries(step.items ?? {}).filter(([name, number]) => number && name !== "committed");
  return [
    step.partitions && `${count(step.partitions.completed)} of ${count(step.partitions.count)} partitions`,
    ...items.map(([name, number]) => `${count(number)} ${name}`),
    step.attempts > 1 && `attempt ${step.attempts}`,
  ].filter(Boolean).join(", ");
}
