// Offers to undo deletions from the tray and of groups, the latest first.

import { complain, notify } from "../notices.js";

const OFFER_MS = 20_000;

/** @type {{ text: string, restore: () => Promise<unknown> }[]} */
let deletions = [];
/** @type {HTMLElement | undefined} */
let notice;
let timer = 0;

/** The notice covers some controls, so it goes in time, but not from under the user's hand. */
function withdrawLater() {
  clearTimeout(timer);
  const withdraw = () =>
    notice?.matches(":hover, :focus-within") ? withdrawLater() : notice?.remove();
  timer = setTimeout(withdraw, OFFER_MS);
}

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
  withdrawLater();
}

/**
 * Earlier deletions stay on offer behind it, if their notice is still up.
 * @param {string} text
 * @param {() => Promise<unknown>} restore
 */
export function offerUndo(text, restore) {
  deletions = [...(notice?.isConnected ? deletions : []), { text, restore }];
  offerLatest();
}
