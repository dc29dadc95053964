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

/** @type {(run: Run, request: string, body?: object) => Promise<{message: string}>} */
const sendRequest = (run, request, body) => post(`${runPath(run)}/${request}`, { instance: run.instance, execution: run.execution ?? null, ...body });
/** @type {(label: string, control: HTMLElement) => Child} */
const field = (label, control) => [h("label", { for: (control.id = `field-${label.replaceAll(" ", "-")}`) }, label), control];

/** @param {Run} run */
export function confirmStop(run) {
  const force = h("input", { type: "checkbox" });
  openDialog({
    title: `Stop ${run.name}?`,
    body: [
      h("p", {}, `It finishes and commits the work in hand, and can be restarted from there.${run.chain ? ` Its chain ${run.chain} stops too.` : ""}`),
      h("label", {}, force, " Force: kill it at once, and skip its finally steps"),
    ],
    verb: "Stop",
    style: "danger",
    act: () => sendRequest(run, "stop", { force: force.checked }),
  });
}

/** @param {Run} run */
export function confirmAbandon(run) {
  openDialog({
    title: `Abandon ${run.name}?`,
    body: h("p", {}, "It can then never be restarted. Its joblogs stay."),
    verb: "Abandon",
    style: "danger",
    act: () => sendRequest(run, "abandon"),
  });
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
  openDialog({
    title: `Restart ${run.name}?`,
    body: [
      h("p", {}, "What has completed does not run again, and the rest resumes from its checkpoints. ",
        "Choosing where to go on from clears the results from there on, and runs that work again.", run.chain && ` Its chain ${run.chain} is restarted.`),
      h("div", { class: "fields" }, inputs.map(({ name, input }) => field(name, input)), field("Go on from", from), field("Pass over", skip)),
    ],
    verb: "Restart",
    act: () => {
      const changed = inputs.filter(({ input, shown }) => input.value !== shown).map(({ name, input }) => [name, input.value]);
      return sendRequest(run, "restart", { options: { parameters: Object.fromEntries(changed), skip: skip.value ? [skip.value] : [], from: from.value || null } });
    },
  });
}
