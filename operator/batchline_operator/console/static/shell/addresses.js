// The addresses of the console's pages, and the paths of their requests.

// A file's name may hold bytes that are not UTF-8. They arrive as lone surrogates, and go back as those bytes.
/** @param {string} character */
function encodeCharacter(character) {
  if (/^[\udc80-\udcff]$/.test(character)) return `%${(character.charCodeAt(0) & 255).toString(16)}`;
  return encodeURIComponent(/^[\ud800-\udfff]$/.test(character) ? "\ufffd" : character);
}

/**
 * A path with a query. Values that are null or undefined are left out, and a list repeats its name.
 * @param {string} path
 * @param {Query} [query]
 */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat()
      .filter((value) => value != null)
      .map((value) => `${name}=${[...String(value)].map(encodeCharacter).join("")}`));
  return pairs.length ? `${path}?${pairs.join("&")}` : path;
}

/** @param {string[]} parts */
const joined = (...parts) => parts.map(encodeURIComponent).join("/");

/** @param {ObjectRef} run */
export const runPath = (run) => joined("runs", run.kind, run.namespace, run.name);
/** @param {{namespace: string, name: string}} schedule */
export const schedulePath = (schedule) => joined("schedules", schedule.namespace, schedule.name);

/** @type {(run: RunRef, query?: Query) => string} */
export const runLink = (run, query) => withQuery(`#/${runPath(run)}`, { instance: run.instance, ...query });
/** @type {(run: RunRef, query?: Query) => string} */
export const logLink = (run, query) => withQuery(`#/${runPath(run)}/log`, { instance: run.instance, ...query });
/** @param {{namespace: string, name: string}} schedule */
export const scheduleLink = (schedule) => `#/${schedulePath(schedule)}`;

/**
 * The list, with only the runs of one schedule, queue or pool.
 * @param {"schedule" | "queue" | "pool"} kind
 * @param {{namespace: string, name: string}} owner
 */
export const runsOfLink = (kind, owner) => withQuery("#/", { [kind]: `${owner.namespace}/${owner.name}` });
