// The address bar holds the state of the frame on screen.

import { announce, events } from "./channel.js";
import { markAddress, saveOnLeaving, unpainted } from "./keeping/unpainted.js";
import { complain, notify } from "./notices.js";
import { ask } from "./requests.js";
import { onUpdate, page, update } from "./store.js";

let timer;
// A link that did not open whole stays in the address bar until the user changes something.
let keepLink = false;

/** The state and view that the address asks for, or null. */
export async function linked() {
  const resumed = await unpainted();
  if (!resumed && location.hash.length < 2) return null;
  keepLink = true;
  try {
    const { state, view, notices } = resumed ?? await ask("link", { text: location.hash });
    for (const notice of notices) notify(notice, { lasting: true });
    keepLink = notices.length > 0;
    return { state, view };
  } catch (error) {
    complain(`This link cannot be opened. ${error.message}`);
    return null;
  }
}

export function followFrames() {
  let changedByUser = false;
  events.addEventListener("frame", ({ detail: { link, state, view } }) => {
    clearTimeout(timer);
    if (keepLink || state !== page.state) return;
    // Browsers limit how often the history may change.
    timer = setTimeout(() => {
      history.replaceState(history.state, "", `#${link}`);
      markAddress(state !== page.state || view !== page.view);
    }, 120);
  });
  events.addEventListener("refused", () => (keepLink ||= !changedByUser));
  onUpdate((_, cause) => {
    if (cause === "server") return;
    changedByUser = true;
    keepLink = false;
    markAddress(true);
  });
  saveOnLeaving();
  addEventListener("hashchange", async () => {
    clearTimeout(timer);
    markAddress(false);
    const wanted = await linked();
    const whole = !keepLink;
    if (wanted) update(wanted);
    keepLink = !whole;
    if (!wanted) return;
    markAddress(false);
    announce("replaced");
  });
}
