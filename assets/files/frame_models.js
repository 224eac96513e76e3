// Brings back the models that an opened frame was exported with.

import { page, setView } from "../store.js";
import { baseOf, sameModel } from "../views.js";

/** @import { Row } from "../messages/types.js" */

/** @param {(Row | null)[]} wanted A row without one keeps its model. */
export function showModels(wanted) {
  /** @type {Row[]} */
  const shown = page.view.rows;
  const rows = shown.map((row, place) => {
    const its = wanted[place];
    if (!its || sameModel(row, its)) return row;
    // Neurons carry over within a base, as they do from the menu.
    const kin = [row, ...shown].find((other) => baseOf(other) === baseOf(its));
    return { ...(kin ?? its), model: its.model, prompts: its.prompts };
  });
  if (rows.some((row, place) => row !== shown[place])) setView({ rows });
}
