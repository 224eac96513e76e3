// Decoding a block's pictures ahead of its trials, and drawing them.

import { element } from "./screen.js";

export const SIDE = 224;

/** @type {Map<string, ImageBitmap>} */
const bitmaps = new Map();

/**
 * They take the place of those loaded before.
 * @param {import("./types.js").Trial[]} trials
 */
export async function loadPictures(trials) {
  for (const bitmap of bitmaps.values()) bitmap.close();
  bitmaps.clear();
  const ids = trials.flatMap(({ shown = [], strong = [], weak = [] }) => [shown, strong, weak]);
  for (const id of new Set(ids.flat())) {
    const text = atob(element(`picture-${id}`).textContent ?? "");
    const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
    bitmaps.set(id, await createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" }));
  }
}

/**
 * Without an id, it clears the canvas.
 * @param {Element | null} canvas
 * @param {string} [id]
 */
export function paint(canvas, id) {
  const context = /** @type {HTMLCanvasElement} */ (canvas).getContext("2d");
  if (id) context?.drawImage(/** @type {ImageBitmap} */ (bitmaps.get(id)), 0, 0);
  else context?.clearRect(0, 0, SIDE, SIDE);
}

/** Each of a picture's pixels gets a whole number of the screen's, so that none is blurred. */
export function fitStage() {
  const room = Math.min(2 * SIDE, innerWidth - 24, innerHeight - 300);
  const times = Math.max(1, Math.floor((room * devicePixelRatio) / SIDE));
  const side = Math.max((times * SIDE) / devicePixelRatio, SIDE / 2);
  element("stage").style.setProperty("--side", `${side}px`);
}
