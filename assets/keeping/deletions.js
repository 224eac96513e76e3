// Offers to undo deletions from the tray and of groups, the latest first.

import { complain, notify } from "../notices.js";

/** @type {{ text: string, restore: () => Promise<unknown> }[]} */
let deletions = [];
/** @type {HTMLElement | undefined} */
let notice;

function offerLatest() {
  notice?.remove();
  const latest = deletions.at(-1);
  if (!latest) return;
  const act = () => {
    deletions.pop();
    offerLatest();
    latest.restore().catch((error) => {
      complain(error);
      // The user may mend the cause, such as a full tray, and try again.
      deletions.push(latest);
      offerLatest();
    });
  };
  notice = notify(latest.text, { lasting: true, beside: true, offer: { text: "Undo", act } });
}

/**
 * The offer stands until the user closes it.
 * @param {string} text
 * @param {() => Promise<unknown>} restore
 */
export function offerUndo(text, restore) {
  deletions = [...(notice?.isConnected ? deletions : []), { text, restore }];
  offerLatest();
}
