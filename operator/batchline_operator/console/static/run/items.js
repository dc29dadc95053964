// Lists of a run's items, which come from `batchline ui` as a tree.

import { logLink } from "../shell/addresses.js";

/** @type {(item: Item) => Item[]} */
const withFlows = (item) => [item, ...(item.flows ?? []).flat().flatMap(withFlows)];

/**
 * The run's own steps or entries, with its splits and what they hold.
 * @param {Run} run
 */
export const ownItems = (run) => [...run.main, ...run.final].flatMap(withFlows);

/** @param {Item} item */
export const isSplit = (item) => Boolean(item.flows?.length);

/**
 * The items that do work themselves: a job's steps, a chain's jobs of one step, and the steps of its other jobs.
 * @param {Run} run
 */
export function workItems(run) {
  return ownItems(run).filter((item) => !isSplit(item)).flatMap((item) => (item.steps.length ? item.steps : [item]));
}

/** @type {(item: Item, query?: Query) => string | undefined} */
export const logOf = (item, query) => (item.log ? logLink(item.log.run, { ...item.log.query, ...query }) : undefined);
