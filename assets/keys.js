// The keys that work all over the page. perturber/ui/layout/keys.py lists them for users.

import { all, one } from "./dom.js";
import { redo, undo } from "./history.js";

const PARTS = "header, #scenario, #photos, #scene, #evidence, .model, #controls-bar, [data-group], #notices";
const STOPS = ":is(button, select, input, textarea):enabled, a[href], summary, [tabindex='0']";
// A menu of actions would act on each entry that an arrow key passes, so the key opens it.
const ACTION_MENUS = "#exports, #sweep-export, select.group";
const TEXT = "textarea, input:is([type=text], [type=search], [type=number])";

function toNextPart(direction) {
  const firstStop = (part) => all(STOPS, part).find((stop) => stop.checkVisibility({ visibilityProperty: true }));
  const parts = all(PARTS).filter(firstStop);
  const at = parts.findIndex((part) => part.contains(document.activeElement));
  firstStop(parts.at(at < 0 ? 0 : (at + direction) % parts.length)).focus();
}

/** A number that has been entered belongs to the page's history, and no longer to its field. */
const isTyping = (target) => target.matches(TEXT) && !target.matches(".line.number input:not(.edited)");

function actionOf({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
  if (one("dialog[open]") || altKey) return null;
  if (key === "F6") return () => toNextPart(shiftKey ? -1 : 1);
  if (ctrlKey || metaKey) {
    const actions = { z: shiftKey ? redo : undo, y: ctrlKey && redo };
    return !isTyping(target) && actions[key.toLowerCase()];
  }
  if (key === "?" && !target.matches(TEXT)) return () => one("#keys").showModal();
  return key.startsWith("Arrow") && target.matches(ACTION_MENUS) && target.showPicker?.bind(target);
}

export function bindKeys() {
  addEventListener("keydown", (event) => {
    // Choosing from a field's list of suggestions sends a keydown without a key.
    const action = event.key && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
