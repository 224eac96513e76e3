// What becomes of the user's files. Each is a `file` with its `path` among those that came with it.

import { announce, events } from "./channel.js";
import { element, one } from "./dom.js";
import { showModels } from "./files/frame_models.js";
import { complain, notify } from "./notices.js";
import { isPhoto, openFolder } from "./photos/folder.js";
import { ask, upload } from "./requests.js";
import { page, setFactors, update } from "./store.js";

const IMAGES = "image/*,.heic,.heif";
const MESH_PARTS = [".glb", ".gltf", ".obj", ".ply", ".stl", ".zip", ".mtl", ".bin"];
const OTHER_MESHES = /\.(fbx|blend|dae|3ds|3mf|usd[acz]?)$/i;
const MOST_NOTICES = 4;
const MOST_TEXTURES = 20;

export const isReference = (value) => value.startsWith("sha256:");
export const loose = (files) => [...files].map((file) => ({ path: file.name, file }));
const isMeshPart = ({ path }) =>
  MESH_PARTS.some((kind) => path.toLowerCase().endsWith(kind)) || OTHER_MESHES.test(path);
// A folder of photos often holds the archive that it came in, or a .bin file of some tool.
const arePhotosWithArchives = (files) =>
  files.filter(isPhoto).length > MOST_TEXTURES && files.filter(isMeshPart).every(({ path }) => /\.(zip|bin)$/i.test(path));

function choose(accept, multiple, use) {
  const picker = element("input", { type: "file", accept, multiple });
  picker.onchange = () => use(loose(picker.files)).catch(complain);
  picker.click();
}

const keepImage = async (files) => (await upload("image", files.slice(0, 1))).reference;
export const chooseImage = (use) => choose(IMAGES, false, async (files) => use(await keepImage(files)));
// Without a filter, since a mesh's textures and buffers may have any suffix.
export const chooseMesh = () => choose("", true, openMesh);

export async function openBackground(files) {
  if (files.some(isMeshPart)) return openMesh(files);
  showBackground(await keepImage(files));
}

export async function open(files) {
  if (files.some(isMeshPart) && !arePhotosWithArchives(files)) return openMesh(files);
  if (files.length > 1 || files[0].path.includes("/")) return openFolder(files);
  showOpened(await upload("open", files));
}

export function showOpened({ state, saved = null, rows, notices, photo, notice }) {
  if (state) {
    update({ state, view: { ...page.view, saved } });
    showModels(rows);
    for (const text of notices) notify(text, { beside: true });
    return announce("replaced");
  }
  setFactors({ photo });
  const act = () => showBackground(photo);
  notify(notice, { offer: { text: "Use as background", act } });
}

// A mesh's notices stay for as long as it does, however it came to be the object.
let noticed = { object: null, shown: [] };

function showNotices(object, texts) {
  for (const notice of noticed.shown) notice.remove();
  const [first, rest] = [texts.slice(0, MOST_NOTICES), texts.slice(MOST_NOTICES)];
  const shown = first.map((text) => notify(text, { lasting: true }));
  const offer = { text: "Show", act: () => noticed.shown.push(notify(rest.join(" "), { lasting: true })) };
  if (rest.length) shown.push(notify(`And ${rest.length} more.`, { lasting: true, offer }));
  noticed = { object, shown };
}

async function openMesh(files) {
  const { reference, notices } = await upload("mesh", files, true);
  setFactors({ object: reference, up_axis: page.config.defaults.up_axis, photo: null, stimulus: "none" });
  showNotices(reference, notices);
}

async function followObject({ detail: { state, difference } }) {
  const { object } = state;
  if (object === noticed.object || object !== page.state.object) return;
  showNotices(object, []);
  if (!isReference(object) || difference || state.photo) return;
  const { notices } = await ask("mesh/notices", { reference: object });
  if (object === noticed.object) showNotices(object, notices);
}

// So do an image's, such as the range that was guessed for it.
let noticedImage = { image: null, shown: [] };

async function followImage({ detail: { state, difference } }) {
  const image = state.photo ?? state.background;
  if (image === noticedImage.image || image !== (page.state.photo ?? page.state.background)) return;
  for (const notice of noticedImage.shown) notice.remove();
  noticedImage = { image, shown: [] };
  if (!isReference(image) || image.endsWith(":webcam.jpg") || difference) return;
  const { notices } = await ask("image/notices", { reference: image });
  if (image !== noticedImage.image) return;
  // Beside the offer to use it as the background, which must not give way.
  noticedImage.shown = notices.map((text) => notify(text, { lasting: true, beside: true }));
}

export function bindFiles() {
  one("#open").onclick = () => choose([IMAGES, ".json", ...MESH_PARTS].join(), true, open);
  events.addEventListener("frame", (event) => followObject(event).catch(complain));
  events.addEventListener("frame", (event) => followImage(event).catch(complain));
}

/** Behind a contour it shows only with some contrast, and an SVRT image has none. */
export function showBackground(background) {
  const { stimulus, background_contrast } = page.state;
  const shown = stimulus === "contour" ? { background_contrast: background_contrast || 0.5 } : { stimulus: "none" };
  setFactors({ background, photo: null, ...shown });
}
