// Asks `batchline ui` every second what it shows, and whether that is up to date.

import { pause, request, token } from "./requests.js";
import { Store } from "./store.js";

const BEAT_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 8000;
const ENDED = "`batchline ui` has ended. Start it again, and open the address that it prints.";
const SILENT = "`batchline ui` does not answer. If it is suspended, resume it with `fg` in its terminal.";
const REFUSED = "This address is not from the `batchline ui` that runs now. Open the address that it printed.";

/**
 * What the console shows. It is null until the first answer, and a new value for each launch.
 * @type {Store<{context: string, namespace: string | null, token: string} | null>}
 */
export const launch = new Store(/** @type {any} */ (null));
/** Why the pages may be out of date, and what to do. It is empty while they are live. */
export const trouble = new Store("");
export const openedAt = Date.now();
/** The time, in milliseconds, when the pages were last known to be live. Clocks show it, and so stop with it. */
export const liveAt = new Store(openedAt);

let offered = "";

/** Take a token out of the address. It replaces the stored one only once it has been accepted. */
function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/);
  if (!given) return;
  offered = given[1];
  history.replaceState(history.state, "", "#/");
}

/**
 * Ask for the state with each token that is known, until one is accepted.
 * @returns {Promise<[string, ConsoleState]>}
 */
async function askForState() {
  for (const candidate of new Set([token.value, offered, localStorage.getItem("token")])) {
    if (!candidate) continue;
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    try {
      const reply = await request("state", {}, { headers: { "Batchline-Token": candidate }, signal });
      return [candidate, await reply.json()];
    } catch (error) {
      if (/** @type {RequestError} */ (error).status !== 401) throw new Error(signal.aborted ? SILENT : ENDED);
    }
  }
  throw new Error(REFUSED);
}

async function beat() {
  try {
    const [accepted, state] = await askForState();
    if (accepted !== token.value) {
      token.set(accepted);
      localStorage.setItem("token", accepted);
      launch.set({ context: state.context, namespace: state.namespace, token: accepted });
    }
    trouble.set(state.trouble);
    if (!state.trouble) liveAt.set(Date.now());
  } catch (error) {
    trouble.set(/** @type {Error} */ (error).message);
  }
}

export async function stayConnected() {
  takeToken();
  addEventListener("hashchange", takeToken);
  for (;;) {
    await beat();
    await pause(BEAT_MILLISECONDS);
  }
}
