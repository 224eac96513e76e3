// Paints the scene, and each model's maps and top five. Those of a frame are all from the same state.

import { events } from "./channel.js";
import { all, element, one, setText } from "./dom.js";
import { bindStatus } from "./live/status.js";
import { showPicture } from "./pictures.js";
import { onUpdate, page } from "./store.js";
import { isDepicted, isHeavy } from "./tasks/kinds.js";
import { paintTask } from "./tasks/row.js";
import { titleOf } from "./views.js";

// Logit bars keep this axis, so that a falling logit is seen to fall.
const LOGIT_AXIS = [-10, 20];
// ColorBrewer's RdBu (Cynthia Brewer), from the most negative to the most positive.
const STOPS = ["2166ac", "67a9cf", "d1e5f0", "f7f7f7", "fddbc7", "ef8a62", "b2182b"];

/** RGBA for each int8 level, in the order of the level's unsigned byte. -128, for no number, is clear. */
const PALETTE = (() => {
  const ramp = new OffscreenCanvas(255, 1).getContext("2d");
  ramp.fillStyle = ramp.createLinearGradient(0.5, 0, 254.5, 0);
  STOPS.forEach((hex, at) => ramp.fillStyle.addColorStop(at / (STOPS.length - 1), `#${hex}`));
  ramp.fillRect(0, 0, 255, 1);
  const colours = new Uint32Array(ramp.getImageData(0, 0, 255, 1).data.buffer);
  return Uint32Array.from({ length: 256 }, (_, byte) => colours[((byte << 24) >> 24) + 127]);
})();

const brief = (value) => value.toFixed(Math.abs(value) < 10 ? 1 : 0).replace("-", "−");

function paintFrame(canvas, rgb) {
  const image = new ImageData(canvas.width, canvas.height);
  for (let from = 0, to = 0; to < image.data.length; from += 3, to += 4) {
    image.data[to] = rgb[from];
    image.data[to + 1] = rgb[from + 1];
    image.data[to + 2] = rgb[from + 2];
    image.data[to + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/** Give `parent` exactly `count` children, keeping those that it has. */
function filled(parent, count, make) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(make());
  return [...parent.children];
}

function emptyCell() {
  const picture = element("span", { className: "picture" }, element("img", { alt: "" }));
  const pair = element("button", { ariaLabel: "What this neuron looks for" }, picture, element("canvas"));
  return element("figure", {}, pair, element("figcaption", {}, element("b"), element("span")));
}

function paintMaps(box, { model, layer, channels }, answer, levels) {
  const { size: [height, width], peaks, scales } = answer;
  const count = channels.length;
  const seen = answer.share_seen < 1 ? ` It sees the middle ${Math.round(100 * answer.share_seen)}% of each side.` : "";
  for (const [shape, lines] of Object.entries({ wide: count > 6 ? 2 : 1, tall: count > 6 ? 3 : count > 2 ? 2 : 1 })) {
    box.style.setProperty(`--${shape}-lines`, lines);
    box.style.setProperty(`--${shape}-columns`, Math.ceil(count / lines));
  }
  filled(box, channels.length, emptyCell).forEach((cell, at) => {
    cell.dataset.channel = channels[at];
    if (!isHeavy(answer)) showPicture(one(".picture", cell), model, layer, channels[at]);
    const canvas = one("canvas", cell);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = PALETTE[levels[at * pixels.length + i]];
    canvas.getContext("2d").putImageData(image, 0, 0);
    const title = `${layer}:${channels[at]}. Full red is ${brief(scales[at])}, full blue its negative.${seen}`;
    if (cell.title !== title) cell.title = title;
    setText(one("b", cell), String(channels[at]));
    cell.classList.toggle("no-number", peaks[at] === null);
    setText(one("figcaption span", cell), peaks[at] === null ? "not a number" : `max ${brief(peaks[at])}`);
  });
  return channels.length * width * height;
}

function paintTop(list, top, scores) {
  const make = () =>
    element("li", {}, element("span", { className: "label" }), element("output"), element("i"));
  const onAxis = (logit) =>
    Math.min(Math.max((logit - LOGIT_AXIS[0]) / (LOGIT_AXIS[1] - LOGIT_AXIS[0]), 0), 1);
  filled(list, top.length, make).forEach((item, rank) => {
    const { label, probability, logit } = top[rank];
    const [name, value, bar] = item.children;
    const asLogit = scores === "logit";
    const ends = asLogit ? [onAxis(0), onAxis(logit)] : [0, probability];
    setText(name, label);
    if (name.title !== label) name.title = label;
    setText(value, asLogit ? logit.toFixed(2).replace("-", "−") : `${(100 * probability).toFixed(1)}%`);
    bar.style.setProperty("--from", Math.min(...ends));
    bar.style.setProperty("--to", Math.max(...ends));
  });
}

export function paintReplies() {
  const frame = one("#frame");
  const sections = all(".model");
  let painted = null;
  // A row is renamed at once, but another model may take seconds to load.
  const nameOldModels = () =>
    painted?.rows.forEach(({ model }, at) => {
      if (model === page.view.rows[at].model) delete sections[at].dataset.stale;
      else sections[at].dataset.stale = `Still showing ${titleOf(model)}`;
    });
  onUpdate(nameOldModels);
  bindStatus();
  // Boxes and masks lie on the frame that they answer, which the scene may have left behind.
  const answered = element("canvas", { width: frame.width, height: frame.height });
  events.addEventListener("scene", ({ detail: { bytes, difference } }) => {
    paintFrame(frame, bytes);
    setText(one("#difference"), difference ? `Showing the saved pixels. ${difference}` : "");
    frame.dataset.scene = Number(frame.dataset.scene) + 1;
  });
  events.addEventListener("frame", ({ detail: { bytes, view, rows, approximate } }) => {
    painted = view;
    nameOldModels();
    let used = frame.width * frame.height * 3;
    if (rows.some(isDepicted)) paintFrame(answered, bytes);
    sections.forEach((section, at) => {
      used += paintMaps(one(".maps", section), view.rows[at], rows[at], bytes.subarray(used));
      section.classList.toggle("approximate", approximate[at]);
      paintTask(section, rows, at, answered);
      paintTop(one("ol", section), isDepicted(rows[at]) ? [] : rows[at].top, view.scores);
      const [best] = rows[at].top;
      section.classList.toggle("unanswered", !rows[at].is_number);
      if (best && !isHeavy(rows[at])) showPicture(one(".top-picture", section), view.rows[at].model, "logits", best.index, "max");
    });
    frame.dataset.frame = Number(frame.dataset.frame) + 1;
  });
}
