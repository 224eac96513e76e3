// The tray of kept frames. The server holds them, so they outlive the page.

import { events, settledScene } from "./channel.js";
import { element, one, refill, setText } from "./dom.js";
import { showTab } from "./evidence.js";
import { download, prepared } from "./exports.js";
import { showOpened } from "./files.js";
import { offerUndo } from "./keeping/deletions.js";
import { shareList } from "./keeping/other_tabs.js";
import { complain, notify } from "./notices.js";
import { ask } from "./requests.js";

let listed = null;
let tellOtherTabs;

async function change(route, fields) {
  const answer = await ask(route, fields);
  list(answer);
  tellOtherTabs();
  return answer;
}

async function discard(name, at) {
  await change("tray/remove", { name });
  offerUndo(`Frame ${at + 1} is removed from the tray.`, () => change("tray/restore", { name }));
}

function item(name, at) {
  const src = `_perturber/tray/frames/${encodeURIComponent(name)}`;
  const image = element("img", { loading: "lazy", src, alt: `Kept frame ${at + 1}` });
  const open = element("button", { ariaDescription: "Return to this frame." }, image);
  const named = { ariaLabel: `Remove frame ${at + 1}`, ariaDescription: "Take this frame out of the tray." };
  const remove = element("button", { className: "remove", ...named }, "×");
  open.onclick = () => ask("tray/open", { name }).then(showOpened, complain);
  // The next frame moves under the pointer and takes the focus, so a double click or a held key would hit it.
  remove.onclick = ({ detail: clicks }) => void (clicks > 1 || discard(name, at).catch(complain));
  remove.onkeydown = (event) => void (event.repeat && event.key === "Enter" && event.preventDefault());
  return element("li", {}, open, remove);
}

function list({ names }) {
  if (String(names) === listed) return; // New buttons would lose a click that has begun.
  listed = String(names);
  setText(one("#tray"), String(names.length));
  one("#tray").ariaLabel = `Tray: ${names.length}`;
  one("#tray-export").disabled = !names.length;
  refill(one("#kept"), names.map(item), one("[data-tab=tray]"));
}

async function keep() {
  const shown = await settledScene();
  if (!shown) return;
  const answer = await change("tray/keep", { state: shown.state, saved: shown.view.saved });
  if (answer.new) one("#tray").animate({ backgroundColor: ["#c9cef7", "#fff"] }, 700);
  else notify("This frame is in the tray already.");
}

export function bindTray() {
  const refresh = () => ask("tray", {}).then(list, complain);
  tellOtherTabs = shareList("tray", () => ask("tray", {}).then(list));
  one("#keep").onclick = () => keep().catch(complain);
  one("#tray").onclick = () => showTab(one("#tray-tab").offsetParent ? null : "tray");
  one("#tray-export").onclick = () => prepared(ask("tray/export", {})).then((zip) => download(zip, "perturber-tray.zip"), complain);
  events.addEventListener("tab", ({ detail: tab }) => tab === "tray" && refresh());
  refresh();
}
