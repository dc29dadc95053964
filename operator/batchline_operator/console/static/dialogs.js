// Dialogs, and the confirmations of a stop, a restart and an abandon.

import { post, runPath } from "./api.js";
import { h, toast } from "./dom.js";
import { itemsOf } from "./steps.js";

/**
 * Open a modal dialog. With a `verb`, it has a button of that name, which calls `act`.
 * @param {{title: string, body: Child, verb?: string, style?: string, act?: () => Promise<{message: string}>}} options
 */
export function openDialog({ title, body, verb, style = "primary", act }) {
  const error = h("p", { class: "error", role: "alert" });
  const confirm = verb && h("button", { class: style }, verb);
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!confirm || !act) return;
    confirm.disabled = true;
    error.textContent = "";
    try {
      toast((await act()).message);
      dialog.close();
    } catch (failure) {
      error.textContent = /** @type {Error} */ (failure).message;
      confirm.disabled = false;
    }
  };
  // Cancel has the focus, so that a stray Enter changes nothing.
  const cancel = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, verb ? "Cancel" : "Close");
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    h("form", { onsubmit }, h("h2", {}, title), body, error, h("footer", {}, cancel, confirm)));
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Open the dialog that confirms a request. It has a field for the reason, which goes in the audit trail.
 * @param {Run} run
 * @param {"Stop" | "Restart" | "Abandon"} verb
 * @param {Child} body
 * @param {() => object} [details] Gives the rest of what is sent.
 */
function confirmRequest(run, verb, body, details) {
  const reason = h("input", { placeholder: "For the audit trail" });
  openDialog({
    title: `${verb} ${run.name}?`,
    body: [body, h("label", { class: "fields" }, "Reason", reason)],
    verb,
    style: verb === "Restart" ? "primary" : "danger",
    act: () => post(`${runPath(run)}/${verb.toLowerCase()}`, { instance: run.instance, execution: run.execution ?? null, reason: reason.value, ...details?.() }),
  });
}

/** @type {(label: string, control: HTMLElement) => Child} */
const field = (label, control) => [h("label", { for: (control.id = `field-${label.replaceAll(" ", "-")}`) }, label), control];

/** @param {Run} run */
export function confirmStop(run) {
  const force = h("input", { type: "checkbox" });
  const body = [
    h("p", {}, `It finishes and commits the work in hand, and can be restarted from there.${run.chain ? ` Its chain ${run.chain} stops too.` : ""}`),
    h("label", {}, force, " Force: kill it at once, and skip its finally steps"),
  ];
  confirmRequest(run, "Stop", body, () => ({ force: force.checked }));
}

/** @param {Run} run */
export function confirmAbandon(run) {
  confirmRequest(run, "Abandon", h("p", {}, "It can then never be restarted. Its joblogs stay."));
}

/** @param {Run} run */
export function confirmRestart(run) {
  // A control normalises line breaks, so a value counts as changed only if it differs from what was first shown.
  const inputs = Object.entries(run.parameters).map(([name, value]) => {
    const input = /[\r\n]/.test(value) ? h("textarea", {}, value) : h("input", { value, spellcheck: "false" });
    return { name, input, shown: input.value };
  });
  const names = itemsOf(run).flatMap((item) => {
    const steps = item.steps ? itemsOf(item.steps) : [];
    return [item.name, ...(steps.length > 1 ? steps.map((step) => `${item.name}.${step.name}`) : [])];
  });
  /** @param {string} none */
  const choice = (none) => h("select", {}, h("option", { value: "" }, none), names.map((name) => h("option", {}, name)));
  const [from, skip] = [choice("Where it left off"), choice("Nothing")];
  const hasApproval = itemsOf(run).flatMap((item) => [item, ...(item.steps ? itemsOf(item.steps) : [])]).some((item) => item.approval);
  const body = [
    h("p", {}, "What has completed does not run again, and the rest resumes from its checkpoints. ",
      "Choosing where to go on from clears the results from there on, and runs that work again.",
      hasApproval && " A restart approves nothing: an approval that was not given is asked for again.", run.chain && ` Its chain ${run.chain} is restarted.`),
    h("div", { class: "fields" }, inputs.map(({ name, input }) => field(name, input)), field("Go on from", from), field("Pass over", skip)),
  ];
  confirmRequest(run, "Restart", body, () => {
    const changed = inputs.filter(({ input, shown }) => input.value !== shown).map(({ name, input }) => [name, input.value]);
    return { options: { parameters: Object.fromEntries(changed), skip: skip.value ? [skip.value] : [], from: from.value || null } };
  });
}
