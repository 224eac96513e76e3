// Exporting the frame, and opening files by a button or by dropping them.

import { settled } from "./channel.js";
import { element, one } from "./dom.js";
import { complain, notify } from "./notices.js";
import { ask, upload } from "./requests.js";
import { page, setFactors, update } from "./store.js";

function chooseFile(accept, use) {
  const picker = element("input", { type: "file", accept });
  picker.onchange = () => use(picker.files[0]).catch(complain);
  picker.click();
}

export function chooseImage(use) {
  chooseFile("image/*,.heic,.heif", async (file) => use((await upload("image", file)).reference));
}

async function open(file) {
  const { state, saved = null, photo, notice } = await upload("open", file);
  if (state) update({ state, view: { ...page.view, saved } });
  else setFactors({ photo });
  if (notice) notify(notice);
}

async function exportFrame() {
  const shown = await settled();
  if (!shown) return;
  const { state, view } = shown;
  const href = URL.createObjectURL(await ask("export", { state, saved: view.saved }));
  element("a", { href, download: `perturber-${state.photo ? "photo" : state.object}.png` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function bindFiles() {
  one("#open").onclick = () => chooseFile("image/*,.heic,.heif,.json", open);
  one("#export").onclick = () => exportFrame().catch(complain);
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]).catch(complain);
  });
}
