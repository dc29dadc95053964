// The confirmation of a restart, which says what the chosen options would do before it sends them.

import { useId, useState } from "preact/hooks";
import { runPath } from "../shell/addresses.js";
import { Loaded, useData, usePolled } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Pill } from "../shell/phases.js";
import { pause, post } from "../shell/requests.js";
import { RequestDialog, withValue } from "./request_dialogs.js";

const TYPING_MILLISECONDS = 200;
const UNFILTERED_CHOICES = 8;
const SHORT_VALUE = 40;

/** @type {RestartOptions} */
const NO_OPTIONS = { parameters: {}, skip: [], from: null, only: [] };

/** @typedef {{options: RestartOptions, change: (changes: Partial<RestartOptions>) => void}} OptionsProps */

/** @param {{run: Run, onClose: () => void}} props */
export function RestartDialog({ run, onClose }) {
  const repeatsWork = Boolean(run.restart?.repeatsWork);
  const verb = repeatsWork ? "Run again" : "Restart";
  const [options, setOptions] = useState(NO_OPTIONS);
  const form = useData(`${runPath(run)}/restart`, { instance: run.instance });
  const body = { version: run.version, options };
  const isChosen = !repeatsWork || Boolean(options.from || options.only.length);
  const preview = usePreview(run, isChosen ? body : null);

  /** @type {OptionsProps["change"]} */
  const change = (changes) => setOptions((before) => ({ ...before, ...changes }));
  /** @param {RestartForm} loaded */
  const fields = ({ choices, parameters }) => html`
    <div class="restart">
      <${WhatRuns} choices=${choices} repeatsWork=${repeatsWork} options=${options} change=${change} />
      <${Parameters} values=${parameters} options=${options} change=${change} />
    </div>`;
  return html`
    <${RequestDialog} run=${run} request="restart" body=${body} wide verb=${verb} onClose=${onClose}
      title=${repeatsWork ? `Run a part of ${run.name} again?` : `Restart ${run.name}?`}
      disabled=${!form.data || !preview.data || Boolean(preview.data.refusal)}>
      <p>
        ${repeatsWork || options.from
          ? "What is cleared runs again from its start, even if it has completed."
          : "What has completed does not run again, and the rest resumes from its checkpoints."}
        ${run.chain && ` Its chain ${run.chain} is restarted.`}
      </p>
      <${Loaded} from=${form}>${fields}<//>
      <section class="preview" aria-label="What it does" aria-live="polite">
        ${isChosen ? html`<${Loaded} from=${preview}>${previewLines}<//>` : html`<p class="soft">Choose what is to run again.</p>`}
      </section>
    <//>`;
}

/**
 * What a restart with this body would do. Until that has come for this very body, there is no data.
 * @type {(run: Run, body: object | null) => Fetched<RestartPreview>}
 */
function usePreview(run, body) {
  return usePolled(body && JSON.stringify(body), async (signal) => {
    await pause(TYPING_MILLISECONDS);
    signal.throwIfAborted();
    return post(`${runPath(run)}/restart/preview`, body ?? {}, { instance: run.instance });
  });
}

/** @param {RestartPreview} preview */
function previewLines({ lines, refusal }) {
  if (refusal) return html`<p class="error">${refusal}</p>`;
  return lines.length ? lines.map((line) => html`<p>${line}</p>`) : html`<p>No result is cleared.</p>`;
}

/** @param {OptionsProps & {choices: RestartChoice[], repeatsWork: boolean}} props */
function WhatRuns({ choices, repeatsWork, options, change }) {
  const [isOnly, setOnly] = useState(false);
  const id = useId();
  const present = choices.filter((choice) => !choice.isGone);
  /** @type {(text: string, value: boolean) => Children} */
  const mode = (text, value) => {
    const choose = () => {
      setOnly(value);
      change({ from: null, skip: [], only: [] });
    };
    return html`<label><input type="radio" name="mode" checked=${isOnly === value} onChange=${choose} /> ${text}</label>`;
  };
  const only = html`
    <${Checklist} key="only" title="Run only" choices=${present} chosen=${options.only}
      onChange=${(/** @type {string[]} */ names) => change({ only: names })} />`;
  const from = html`
    <div class="fields">
      <label for=${id}>Go on from</label>
      <select id=${id} value=${options.from ?? ""} onChange=${withValue((name) => change({ from: name || null }))}>
        <option value="">${repeatsWork ? "Choose" : "Where it left off"}</option>
        ${present.map(({ name }) => html`<option value=${name}>${name}</option>`)}
      </select>
    </div>
    <${Checklist} key="skip" title="Skip" choices=${choices} chosen=${options.skip}
      onChange=${(/** @type {string[]} */ names) => change({ skip: names })} />`;
  return html`
    <div class="column">
      ${repeatsWork && html`<div class="row">${mode("From one on", false)}${mode("Only some", true)}</div>`}
      ${isOnly ? only : from}
    </div>`;
}

/** @param {{title: string, choices: RestartChoice[], chosen: string[], onChange: (names: string[]) => void}} props */
function Checklist({ title, choices, chosen, onChange }) {
  const [filter, setFilter] = useState("");
  /** @param {string} name */
  const toggle = (name) => onChange(chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name]);
  const shown = choices.filter(({ name, phase }) => `${name} ${phase ?? ""}`.toLowerCase().includes(filter.toLowerCase()));
  // Enter in a field sends its form, which one who is only filtering does not mean.
  const stay = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && event.preventDefault();
  return html`
    <fieldset>
      <legend>${title}</legend>
      ${choices.length > UNFILTERED_CHOICES && html`
        <input aria-label="Filter the names" placeholder="Filter by name or phase" value=${filter}
          onInput=${withValue(setFilter)} onKeyDown=${stay} />`}
      <div class="checklist">
        ${shown.map((choice) => html`
          <div key=${choice.name}>
            <label>
              <input type="checkbox" checked=${chosen.includes(choice.name)} onChange=${() => toggle(choice.name)} />
              ${choice.name}
            </label>
            ${choice.phase && html`<${Pill} of=${choice} />`}
          </div>`)}
      </div>
    </fieldset>`;
}

/** @param {OptionsProps & {values: Record<string, string>}} props */
function Parameters({ values, options, change }) {
  /** @type {(name: string, text: string) => void} */
  function set(name, text) {
    const others = Object.entries(options.parameters).filter(([other]) => other !== name);
    // A field gives every line break as \n, which alone is no change.
    const isChanged = text !== values[name].replace(/\r\n?/g, "\n");
    change({ parameters: Object.fromEntries(isChanged ? [...others, [name, text]] : others) });
  }
  const fields = Object.entries(values).map(([name, value]) => {
    const text = Object.hasOwn(options.parameters, name) ? options.parameters[name] : value;
    const field = value.length > SHORT_VALUE || /[\r\n]/.test(value) ? "textarea" : "input";
    return html`
      <label for="parameter-${name}">${name}</label>
      <${field} id="parameter-${name}" spellcheck=${false} value=${text} onInput=${withValue((typed) => set(name, typed))} />`;
  });
  return fields.length > 0 && html`<fieldset><legend>Parameters</legend><div class="fields parameters">${fields}</div></fieldset>`;
}
