// Saving the frame on screen, in each of its forms.

import { settled, settledScene } from "./channel.js";
import { element, one } from "./dom.js";
import { isReference } from "./files.js";
import { complain, dropComplaints, notify } from "./notices.js";
import { ask } from "./requests.js";
import { page } from "./store.js";

/** Says so for as long as a slow file takes. */
export function prepared(file) {
  let notice;
  const slow = setTimeout(() => (notice = notify("Preparing the file…", { lasting: true })), 1500);
  return file.finally(() => (clearTimeout(slow), notice?.remove()));
}

export function download(blob, name) {
  dropComplaints();
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function save(what, how) {
  const shown = await (what === "scale" ? settledScene() : settled());
  if (!shown) return;
  const { state, view } = shown;
  const stem = `perturber-${state.photo ? "photo" : state.stimulus !== "none" ? state.stimulus : isReference(state.object) ? "mesh" : state.object}`;
  if (what === "scale") {
    const png = await ask("export", { state, saved: view.saved, scale: Number(how), rows: view.rows });
    return download(png, how === "1" ? `${stem}.png` : `${stem}-x${how}.png`);
  }
  const file = await prepared(ask(`export/${what}`, { state, view, kind: how, pinned: page.pinned }));
  download(file, `${stem}-${what}.${how}`);
}

export function bindExports() {
  const others = one("#exports");
  one("#export").onclick = () => save("scale", "1").catch(complain);
  others.selectedIndex = -1;
  others.onchange = () => {
    save(...others.value.split(" ")).catch(complain);
    others.selectedIndex = -1;
  };
}
