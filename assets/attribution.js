// Which pixels decided: an overlay for each model, made once the frame comes to rest.

import { events, send } from "./channel.js";
import { all, element, one, setText } from "./dom.js";
import { showTab } from "./evidence.js";
import { onUpdate, page, setView, update } from "./store.js";
import { isHeavy } from "./tasks/kinds.js";
import { baseOf, titleOf } from "./views.js";

const REST = 100; // Milliseconds without a change.

/** The place that the explained neuron has now, or null if it has gone. */
function placeNow({ neuron }, before, view) {
  const [old, row] = [before?.rows[0], view.rows[0]];
  if (neuron === null) return null;
  // A link or an undo brings its own place, and the server fills a row that has no channels.
  if (before?.pixels !== view.pixels || !old.channels.length) return row.channels.length && neuron >= row.channels.length ? null : neuron;
  const place = row.layer === old.layer ? row.channels.map(Number).indexOf(Number(old.channels[neuron])) : -1;
  return place < 0 ? null : place;
}

export function bindAttribution() {
  const [method, pooling, target, label, outline] = (
    ["method", "pooling", "target", "label", "outline"]
  ).map((part) => one(`#pixels-${part}`));
  const figures = all("#pixels-tab figure");
  let chosen = JSON.parse(method.dataset.usual); // The settings come back when the tab is opened again.
  // Any change takes a new id, so an answer for an older frame is dropped.
  let id = 0;
  let asked = false;
  let timer;
  let tabBefore = null; // Where an undo of the overlays returns to.

  function withdraw() {
    id += 1;
    clearTimeout(timer);
    if (asked) send({ type: "cancel", of: "attribution" });
    asked = false;
    for (const figure of figures) {
      figure.ariaBusy = true;
      one("img", figure).hidden = one("a", figure).hidden = one("button", figure).hidden = true;
      setText(one(".caption", figure), "Working it out once the scene is at rest…");
      for (const part of all(".judged, .problem", figure)) setText(part, "");
    }
  }

  function showChoices({ pixels, rows }) {
    method.value = pixels.method;
    const { title: about, dataset } = method.selectedOptions[0];
    const poolings = dataset.poolings.split(" ");
    const related = baseOf(rows[0]) === baseOf(rows[1]);
    const neurons = rows[0].channels.map((channel, value) => {
      const other = related ? "" : ` and ${rows[1].layer}:${rows[1].channels[value] ?? "none"}`;
      return element("option", { value, text: `the neuron ${rows[0].layer}:${channel}${other}` });
    });
    target.replaceChildren(element("option", { value: "", text: "the class" }), ...neurons);
    target.value = pixels.neuron ?? "";
    pooling.value = poolings.includes(pixels.pooling) ? pixels.pooling : poolings[0];
    pooling.disabled = poolings.length === 1;
    label.hidden = pixels.neuron !== null;
    label.value = pixels.label;
    outline.checked = pixels.outline;
    setText(one("#pixels-about"), about);
    rows.forEach(({ model }, place) => setText(one("b", figures[place]), titleOf(model)));
  }

  const choose = (changes) => setView({ pixels: { ...page.view.pixels, ...changes } });
  method.onchange = () => choose({ method: method.value });
  pooling.onchange = () => choose({ pooling: pooling.value });
  target.onchange = () => choose({ neuron: target.value ? Number(target.value) : null });
  label.onchange = () => choose({ label: label.value });
  outline.onchange = () => choose({ outline: outline.checked });
  for (const button of all("#overlays button")) button.onclick = () => (method.focus(), choose({ method: "gradient" }));
  // LRP has no rules for most networks of other tasks, and takes long to find that out.
  let isUsual = true;
  events.addEventListener("frame", ({ detail: { rows } }) => {
    isUsual &&= !page.view.pixels;
    if (isUsual) chosen = { ...chosen, method: rows.some(isHeavy) ? "gradient" : JSON.parse(method.dataset.usual).method };
  });
  for (const button of all(".which-pixels")) button.onclick = () => showTab("pixels");

  // The open tab is part of the view, so that a link brings the overlays back.
  events.addEventListener("tab", ({ detail: tab }) => {
    if (tab !== "pixels") tabBefore = tab;
    if ((tab === "pixels") !== Boolean(page.view.pixels)) setView({ pixels: tab === "pixels" ? chosen : null });
  });
  onUpdate((before) => {
    const { view } = page;
    if (view.pixels || before.view?.pixels) withdraw();
    if (view === before.view) return;
    const neuron = placeNow(view.pixels ?? chosen, before.view, view);
    chosen = { ...(view.pixels ?? chosen), neuron };
    if (view.pixels && neuron !== view.pixels.neuron) return update({ view: { ...view, pixels: chosen } }, "server");
    if (view.pixels) showChoices(view);
    if (Boolean(view.pixels) !== Boolean(one("#pixels-tab").offsetParent)) showTab(view.pixels ? "pixels" : tabBefore);
  });

  function copyFrame() {
    if (page.view.pixels) for (const canvas of all("#pixels-tab canvas")) canvas.getContext("2d").drawImage(one("#frame"), 0, 0);
  }
  events.addEventListener("scene", copyFrame); // A refusal brings an earlier scene back without a frame.

  function askAtRest({ detail: shown }) {
    if (!page.view.pixels || !shown) return;
    copyFrame();
    const { state, view } = shown;
    if (state !== page.state || view !== page.view || asked) return;
    clearTimeout(timer);
    timer = setTimeout(() => (asked = send({ type: "attribution", id, state, view })), REST);
  }
  for (const type of ["frame", "rest"]) events.addEventListener(type, askAtRest);
  events.addEventListener("closed", () => (asked = false));

  events.addEventListener("attribution", ({ detail: answer }) => {
    if (answer.id !== id) return;
    for (const figure of answer.error ? figures : [figures[answer.place]]) {
      const [image, save] = [one("img", figure), one("a", figure)];
      const name = `perturber-${page.view.pixels.method}-${answer.place + 1}.png`;
      setText(one(".problem", figure), answer.error ?? answer.refusal ?? "");
      setText(one(".caption", figure), answer.caption ?? "");
      setText(one(".judged", figure), answer.judged ?? "");
      one("button", figure).hidden = !answer.try_gradient;
      figure.ariaBusy = false;
      if (!answer.url) continue;
      Object.assign(image, { src: answer.url, hidden: false });
      Object.assign(save, { href: answer.url, download: name, hidden: false });
    }
  });
}
