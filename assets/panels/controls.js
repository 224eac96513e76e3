// Shows only the controls that act on the present source, and dims those that wait on another.

import { all, one } from "../dom.js";
import { onScene } from "../messages/replies.js";
import { setFactors } from "../store.js";
import { bindMore } from "./more.js";
import { bindTabs, refreshTabs } from "./tabs.js";

/** @import { Frame } from "../messages/replies.js" */

/** @type {Pick<Frame, "ignored" | "without_effect" | "searched">} */
export let effects = { ignored: [], without_effect: {}, searched: [] };
/** @type {(() => void)[]} */
const listeners = [];

/** @param {string} name */
export const acts = (name) => !(name in effects.without_effect);

/** @param {() => void} listener */
export const onEffects = (listener) => listeners.push(listener);

/**
 * Hide or dim what stands for a factor. The reason goes before the help of its controls.
 * @param {HTMLElement} part
 * @param {string} name
 */
export function showEffect(part, name) {
  part.hidden = effects.ignored.includes(name);
  part.classList.toggle("idle", !acts(name));
  const reason = acts(name) ? "" : `No effect now, since ${effects.without_effect[name]}. `;
  for (const control of [...part.querySelectorAll("input"), ...part.querySelectorAll("select")]) {
    control.dataset.help ??= control.ariaDescription ?? "";
    control.ariaDescription = reason + control.dataset.help;
  }
}

function showControls() {
  for (const line of all("[data-factor]")) showEffect(line, line.dataset.factor);
  const groups = all("[data-group]");
  for (const group of groups) group.hidden = !one("[data-factor]:not([hidden])", group);
  one("#to-scene").hidden = acts("object");
  one("#hint").hidden = !acts("yaw");
  refreshTabs();
}

export function bindControls() {
  one("#to-scene").onclick = () => {
    one("[data-factor=photo] .upload").focus(); // This button is about to hide.
    setFactors({ photo: null, stimulus: "none" }, "user");
  };
  bindTabs();
  bindMore();
  onEffects(showControls);
  onScene(({ ignored, without_effect, searched }) => {
    const latest = { ignored, without_effect, searched };
    if (JSON.stringify(latest) === JSON.stringify(effects)) return;
    effects = latest;
    for (const listener of listeners) listener();
  });
}
