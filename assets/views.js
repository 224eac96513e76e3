// Choosing what to look at: the two models, their neurons, and which views show.

import { events } from "./channel.js";
import { all, element, one, setText, showOnSlider } from "./dom.js";
import { onUpdate, page, setView } from "./store.js";

/** A model's entry in the catalogue, and the checkpoint that its name asks for. */
function describe(name) {
  const { models } = page.config;
  if (models[name]) return { ...models[name], step: models[name].steps.at(-1) };
  const at = name.lastIndexOf("@");
  return { ...models[name.slice(0, at)], step: Number(name.slice(at + 1)) };
}

/** What to call a model. A checkpoint must never pass for the finished variant. */
export function titleOf(model) {
  const { title, name, step } = describe(model);
  return name === model ? title : `${title} @${step}`;
}

const RANKED_SHOWN = 4;

export const baseOf = (row) => describe(row.model).base;

/** Whether two rows give the same answers: other prompts make another classifier. */
export const sameModel = (first, second) =>
  first.model === second.model && JSON.stringify(first.prompts ?? []) === JSON.stringify(second.prompts ?? []);

function setModel(place, model) {
  // Neurons carry over within a base: this row's own, or else the other row's.
  const { rows } = page.view;
  const kin = [rows[place], rows[1 - place]].find((row) => baseOf(row) === describe(model).base);
  // The server keeps prompts only for a model that takes them.
  const prompts = rows[place].prompts ?? [];
  setView({ rows: rows.with(place, { ...(kin ?? { layer: null, channels: [] }), model, prompts }) });
}

export function setNeurons(place, changes) {
  const { rows } = page.view;
  const base = baseOf(rows[place]);
  setView({ rows: rows.map((row) => (baseOf(row) === base ? { ...row, ...changes } : row)) });
}

/** Show the first few of a ranking's [layer, channel] entries, which share one layer. */
export function showRanked(place, ranked) {
  const channels = [...new Set(ranked.map(([, channel]) => channel))].slice(0, RANKED_SHOWN);
  setNeurons(place, { layer: ranked[0][0], channels });
}

function bindRow(section, place) {
  const [name, layer] = [one(".model-name", section), one(".layer", section)];
  const [checkpoint, channels] = [one(".checkpoint input", section), one(".picker input", section)];
  name.onchange = () => setModel(place, name.value);
  checkpoint.oninput = () => {
    const { steps } = describe(name.value);
    const step = steps[checkpoint.valueAsNumber];
    setModel(place, step === steps.at(-1) ? name.value : `${name.value}@${step}`);
  };
  layer.onchange = () => setNeurons(place, { layer: layer.value, channels: [] });
  channels.onchange = () => setNeurons(place, { channels: channels.value.match(/[^\s,;]+/g) ?? [] });

  onUpdate((before) => {
    if (page.view === before.view) return;
    const row = page.view.rows[place];
    const { name: family, about, steps, step } = describe(row.model);
    name.value = family;
    // The figures were measured at the last checkpoint alone.
    const text = step === steps.at(-1) ? about : "An earlier checkpoint";
    Object.assign(one(".about", section), { textContent: text, title: text });
    one(".checkpoint", section).hidden = steps.length < 2;
    Object.assign(checkpoint, { min: 0, max: steps.length - 1, ariaValueText: `step ${step}` });
    showOnSlider(checkpoint, steps.indexOf(step));
    setText(one(".checkpoint output", section), `step ${step}`);
    if (row.layer) layer.value = row.layer;
    channels.value = row.channels.join(", ");
  });

  events.addEventListener("frame", ({ detail: { rows, related, view } }) => {
    const { layers, slower } = rows[place];
    one(".slower", section).hidden = !slower;
    if (String(layers) !== String([...layer.options].map((option) => option.value))) {
      layer.replaceChildren(...layers.map((text) => element("option", { text })));
      layer.value = view.rows[place].layer;
    }
    if (place === 0) return;
    one(".picker", section).hidden = related;
    const relation = one(".relation", section);
    setText(relation, related ? "The same neurons, on the same colour scales" : "Unrelated");
    relation.title = related ? "" : "Channels correspond only between models with the same base.";
    relation.classList.toggle("unrelated", !related);
  });
}

export function bindViews() {
  // Firefox searches only an option's text, so the server starts it with the value.
  const classes = [...page.config.ownLabels.map((label) => [label, ""]), ...Object.entries(page.config.classes)];
  one("#classes").append(...classes.map(([value, text]) => element("option", { value, text })));
  all(".model").forEach(bindRow);
  for (const button of all("[data-scores]")) {
    button.onclick = () => setView({ scores: button.dataset.scores });
  }
  const style = one("#style");
  style.onchange = () => {
    const [parametrisation, direction] = style.value.split(" ");
    setView({ parametrisation, direction });
  };
  for (const button of all("[data-panel]")) {
    button.onclick = () => {
      const hidden = new Set(page.view.hidden);
      if (!hidden.delete(button.dataset.panel)) hidden.add(button.dataset.panel);
      setView({ hidden: [...hidden] });
    };
  }
  onUpdate((before) => {
    if (page.view === before.view) return;
    const { scores, hidden, parametrisation, direction } = page.view;
    style.value = `${parametrisation} ${direction}`;
    for (const button of all("[data-scores]")) button.ariaPressed = button.dataset.scores === scores;
    for (const button of all("[data-panel]")) {
      const { panel } = button.dataset;
      button.ariaPressed = !hidden.includes(panel);
      one("#page").classList.toggle(`no-${panel}`, hidden.includes(panel));
    }
  });
}
