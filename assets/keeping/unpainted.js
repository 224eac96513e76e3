// Carries changes over a reload while the address lacks them, since their frame has not come.

import { ask } from "../requests.js";
import { page } from "../store.js";
import { memory } from "./session.js";

/** @import { Start } from "../messages/types.js" */

const KEY = "perturber-unpainted";
/** The address that the page has moved on from, if it has. */
let outdated = "";

/** @param {boolean} isOutdated */
export function markAddress(isOutdated) {
  outdated = isOutdated ? location.href : "";
  if (!isOutdated) memory()?.removeItem(KEY);
}

export function saveOnLeaving() {
  addEventListener("pagehide", () => {
    if (!outdated) return;
    const { state, view } = page;
    memory()?.setItem(KEY, JSON.stringify({ address: outdated, state, view }));
  });
}

/**
 * What this tab had when it left this very address, as far as the server can show it.
 * @returns {Promise<Start | null>}
 */
export async function unpainted() {
  try {
    const { address, state, view } = JSON.parse(memory()?.getItem(KEY) ?? "{}");
    return address === location.href ? await ask("resume", { state, view }) : null;
  } catch {
    return null; // Its frame would have been refused too. The address has the last sound one.
  }
}
