// Says what the models are waiting for, and marks answers that belong to an earlier scene.

import { events } from "../channel.js";
import { all, one, setText } from "../dom.js";
import { onReply } from "../messages/replies.js";
import { notify } from "../notices.js";
import { page } from "../store.js";

export function bindStatus() {
  const box = one("#status");
  const bar = one("progress", box);
  const [models, changes] = [one("#models"), one("#changes")];
  /** @type {Set<string>} */
  const told = new Set();

  onReply("status", (status) => {
    if ("error" in status) return;
    box.hidden = !status.text;
    setText(one("span", box), status.text);
    if (status.share === null) bar.removeAttribute("value");
    else bar.value = status.share;
    for (const notice of status.notices.filter((text) => !told.has(text))) {
      told.add(notice);
      notify(notice, { lasting: true });
    }
    all(".slower").forEach((badge, place) => {
      if (status.slower.includes(page.view.rows[place].model)) badge.hidden = false;
    });
  });
  events.addEventListener("closed", () => {
    box.hidden = true;
  });
  events.addEventListener("behind", (event) => {
    const { detail: isBehind } = /** @type {CustomEvent} */ (event);
    for (const part of [models, changes]) part.classList.toggle("behind", isBehind);
  });
  events.addEventListener("frame", () => models.classList.remove("empty"), { once: true });
}
