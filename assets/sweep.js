// Plotting both models along one or two factors, from the frame on screen.

import { events, settled } from "./channel.js";
import { all, element, one } from "./dom.js";
import { job, rangeFields, showTab, withNewTruth } from "./evidence.js";
import { download } from "./exports.js";
import { isReference } from "./files.js";
import { sweepFile } from "./files/sweep_file.js";
import { complain } from "./notices.js";
import { acts, effects, onEffects } from "./panels/controls.js";
import { photoSet } from "./photos/photo_set.js";
import { plotAccuracy } from "./photos/trial.js";
import { clearPlot, draw, fit, plotly } from "./plot.js";
import { changed, onUpdate, page, update } from "./store.js";
import { plotMeasures } from "./tasks/kinds.js";
import { baseOf, sameModel, titleOf } from "./views.js";

const SWEPT_KINDS = ["number", "toggle", "choice", "subject", "backdrop"];

function axisPicker(box, optional) {
  const { factors } = page.config;
  const names = Object.keys(factors).filter((name) => SWEPT_KINDS.includes(factors[name].kind));
  const menu = element("select", {
    ariaLabel: optional ? "A second factor" : "The factor",
    ariaDescription: optional ? "With a second factor, the plot is a grid." : "The factor to plot along.",
  });
  if (optional) menu.append(element("option", { value: "", text: "nothing else" }));
  menu.append(...names.map((text) => element("option", { text })));
  const range = rangeFields();
  const choose = (name) => range.reset((menu.value = name));
  menu.onchange = () => choose(menu.value);
  box.append(menu, range.box);
  choose(optional ? "" : "yaw");
  // The first factor may be the very one that the second waits on.
  const offers = (name) => (optional ? !effects.ignored.includes(name) : acts(name));
  onEffects(() => {
    for (const option of menu.options) option.hidden = option.disabled = !offers(option.value);
  });
  return {
    choose,
    followSource: () => effects.ignored.includes(menu.value) && choose(optional ? "" : effects.searched[0]),
    read: () => (menu.value ? [range.read(menu.value)] : []),
  };
}

/** As in the server's plan, the up axis of the user's mesh is not that of a built-in object. */
function atPoint(state, factors) {
  const leavesMesh = isReference(state.object) && !isReference(factors.object ?? state.object);
  return changed(state, leavesMesh ? { up_axis: page.config.defaults.up_axis, ...factors } : factors);
}

export function bindSweep() {
  const [measure, track, files] = ["measure", "track", "export"].map((part) => one(`#sweep-${part}`));
  const [across, up] = [axisPicker(one("#sweep-x"), false), axisPicker(one("#sweep-y"), true)];
  let origin = null; // The state and view that the plot starts from.
  let asked = null;
  let saving = false;
  let markTimer;
  let answers = []; // Those of the frame on screen.

  function advice() {
    const swept = asked.factors.map(({ name }) => name);
    const moved = Object.keys(page.state).some((name) => !swept.includes(name) && page.state[name] !== origin.state[name]);
    const others = page.view.rows.some((row, at) => !sameModel(row, origin.view.rows[at]));
    if (moved || others) return `The ${moved ? "scene has" : "models have"} changed since this was plotted.`;
    return "Click a point to put the scene there.";
  }

  const sweep = job("sweep", {
    label: "Plot from here",
    restart,
    clear() {
      asked = null;
      files.disabled = true;
      clearPlot();
    },
    show({ figure, values, target, done, total }) {
      const { state } = origin;
      if (target && !asked.track.trim()) track.placeholder = target;
      files.disabled = saving;
      draw(figure, values, (factors) => update({ state: atPoint(state, factors) })).catch(complain);
      return done < total ? `${done} of ${total} frames` : advice();
    },
  });

  function restart(shown) {
    if (!shown) return;
    origin = shown;
    for (const picker of [across, up]) picker.followSource();
    const chosen = measure.selectedOptions[0]?.text;
    const { rows } = origin.view;
    const related = baseOf(rows[0]) === baseOf(rows[1]);
    const neurons = rows.slice(0, related ? 1 : 2).flatMap(({ model, layer, channels }, place) =>
      channels.map((channel) => {
        const value = `${layer}:${channel}`;
        const text = `the response of ${value}${related ? "" : ` in ${titleOf(model)}`}`;
        return element("option", { value, text, place });
      }),
    );
    measure.replaceChildren(
      ...plotMeasures(answers).map(([value, text]) => element("option", { value, text })),
      ...(photoSet ? [element("option", { value: "accuracy", text: "the accuracy over all photos" })] : []),
      ...neurons,
    );
    for (const option of measure.options) if (option.text === chosen) option.selected = true;
    plot();
  }

  function plot() {
    if (measure.value === "accuracy") {
      measure.selectedIndex = 0;
      sweep.drop();
      origin = null;
      return plotAccuracy(across.read()[0]);
    }
    track.hidden = !["class", "iou"].includes(measure.value);
    const factors = [...across.read(), ...up.read()];
    const { place = 0 } = measure.selectedOptions[0];
    asked = { ...origin, factors, place, measure: measure.value, track: track.hidden ? "" : track.value };
    track.placeholder = "the truth, or else each model's first answer";
    files.disabled = true; // Until this plot replaces the last.
    plotly().catch(complain);
    sweep.start(asked);
  }

  async function save(kind) {
    const name = `perturber-${asked.factors.map((factor) => factor.name).join("-")}${kind}`;
    files.disabled = saving = true;
    const file = await sweepFile({ ...asked, type: "sweep-file", kind }, name).finally(() => ((saving = false), (files.disabled = !asked)));
    if (file) download(file, name);
  }

  for (const button of all(".line .plot")) {
    button.onclick = async ({ shiftKey }) => {
      const name = button.closest(".line").dataset.factor;
      if (photoSet && one("#page.with-results")) return plotAccuracy({ name });
      const second = shiftKey && origin;
      if (!second) across.choose(name);
      up.choose(second ? name : "");
      sweep.note("Waiting for the models…");
      showTab("sweep"); // This starts the first plot.
      if (origin) restart(await settled());
    };
  }
  for (const picker of all("#sweep-x, #sweep-y")) picker.onchange = async () => restart(await settled());
  measure.onchange = track.onchange = plot;
  files.onchange = () => {
    if (asked) save(files.value).catch(complain);
    files.value = "";
  };
  events.addEventListener("tab", async ({ detail: tab }) => {
    if (tab === "sweep") origin ? fit() : restart(await settled());
  });
  onUpdate(() => {
    const again = withNewTruth(origin);
    if (again && sweep.isOnShow()) restart(again);
    else if (again) sweep.drop(), (origin = null);
  });
  events.addEventListener("frame", ({ detail }) => {
    answers = detail.rows;
    if (!asked) return;
    sweep.note(advice());
    // Plotly would slow a drag, so the mark waits for a pause.
    clearTimeout(markTimer);
    markTimer = setTimeout(fit, 150);
  });
}
