// The tabs of the controls. The first has a few lines of many groups, and the others whole groups.

import { all, one } from "../dom.js";
import { memory } from "../keeping/session.js";
import { onUpdate, page } from "../store.js";

const FIRST = "Basics";
const KEY = "perturber-controls";

/** @param {string} tab */
function show(tab) {
  one("#controls").dataset.shown = tab;
  for (const button of all("[data-controls]")) {
    button.ariaPressed = String(button.dataset.controls === tab);
  }
  for (const group of all("[data-group]")) {
    const isBasic = one(".basic:not([hidden], .idle)", group) !== null;
    group.classList.toggle("elsewhere", tab === FIRST ? !isBasic : group.dataset.inTab !== tab);
  }
  memory()?.setItem(KEY, tab);
}

/**
 * Goes to the tab that has all of these controls, or else the first of them.
 * @param {HTMLElement[]} parts
 */
export function reveal(...parts) {
  const own = parts.filter((part) => part.closest("[data-group]"));
  const tabOf = (/** @type {HTMLElement} */ part) =>
    part.closest("[data-group]")?.getAttribute("data-in-tab") ?? FIRST;
  if (!own.length || own.every((part) => tabOf(part) === one("#controls").dataset.shown)) return;
  show(own.every((part) => part.closest(".basic")) ? FIRST : tabOf(own[0]));
}

/** A tab in which nothing acts on the present source is not offered. */
export function refreshTabs() {
  const offered = new Set(all("[data-group]:not([hidden])").map((group) => group.dataset.inTab));
  for (const button of all("[data-controls]").slice(1)) {
    button.hidden = !offered.has(button.dataset.controls);
  }
  const { shown } = one("#controls").dataset;
  show(offered.has(shown) ? shown : FIRST);
}

/**
 * A tab counts its changed factors, so that none acts unseen.
 * @param {HTMLElement} button
 */
function countChanges(button) {
  const { factors, defaults } = page.config;
  const groups = all("[data-group]")
    .filter((group) => group.dataset.inTab === button.dataset.controls)
    .map((group) => group.dataset.group);
  const names = Object.keys(factors).filter((name) => groups.includes(factors[name].group));
  onUpdate(() => {
    const count = String(names.filter((name) => page.state[name] !== defaults[name]).length);
    if (button.dataset.changed !== count) button.dataset.changed = count;
  });
}

export function bindTabs() {
  for (const button of all("[data-controls]")) button.onclick = () => show(button.dataset.controls);
  one("#controls").dataset.shown = memory()?.getItem(KEY) ?? FIRST;
  refreshTabs();
  all("[data-controls]").slice(1).forEach(countChanges);
  onUpdate(async (/** @type {unknown} */ _, /** @type {string} */ cause) => {
    if (cause !== "scenario") return;
    await null; // The scenario marks its controls after it has set the scene.
    reveal(...all(".to-drag"));
  });
}
