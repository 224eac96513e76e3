// Opening files by a button or by dropping them.

import { element, one } from "./dom.js";
import { complain, notify } from "./notices.js";
import { upload } from "./requests.js";
import { page, setFactors, update } from "./store.js";

function chooseFile(accept, use) {
  const picker = element("input", { type: "file", accept });
  picker.onchange = () => use(picker.files[0]).catch(complain);
  picker.click();
}

export function chooseImage(use) {
  chooseFile("image/*,.heic,.heif", async (file) => use((await upload("image", file)).reference));
}

const open = async (file) => showOpened(await upload("open", file));

export function showOpened({ state, saved = null, photo, notice }) {
  if (state) update({ state, view: { ...page.view, saved } });
  else setFactors({ photo });
  if (notice) notify(notice);
}

export function bindFiles() {
  one("#open").onclick = () => chooseFile("image/*,.heic,.heif,.json", open);
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]).catch(complain);
  });
}
