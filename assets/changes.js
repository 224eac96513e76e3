// Pinning a frame, and showing which layers and neurons have moved since.

import { announce, events, question, settled, settledScene } from "./channel.js";
import { element, one, refill, setText } from "./dom.js";
import { drawDrift } from "./drift.js";
import { complain } from "./notices.js";
import { onUpdate, page } from "./store.js";
import { baseOf, showRanked } from "./views.js";
import { spareFrame } from "./webcam.js";

let pinned = null;
let lastPin = null;
let latest = null;

const modelsOf = (view) => view.rows.map((row) => row.model);
export const pinnedFrame = () => pinned;
export const frameOf = ({ state, view }) => ({ state, saved: view.saved });

/** Resolves to how the frame on screen differs from the pinned one, and between the models. */
export async function compare() {
  const shown = await settled();
  const models = modelsOf(shown.view);
  const answer = await question({ type: "changes", models, now: frameOf(shown), pinned });
  if (String(models) === String(modelsOf(page.view))) return answer;
  throw Object.assign(new Error("The models changed before the neurons were ranked."), { lost: true });
}

function listRanking() {
  const [compared, searched] = [one("#compared"), one("#searched")];
  compared.options[2].disabled = !latest.between;
  if (compared.selectedOptions[0].disabled) compared.selectedIndex = 0;
  const place = Number(compared.value) || 0;
  const difference = compared.value === "between" ? latest.between : latest.moved[place];
  const ranked = searched.value === "all" ? difference.overall : difference.layers[page.view.rows[place].layer];
  const item = (neuron) => {
    const [layer, channel, score] = neuron;
    const button = element("button", { ariaDescription: "Show this neuron." }, `${layer}:${channel}`);
    button.append(element("output", {}, score.toFixed(2)));
    button.style.setProperty("--to", score / ranked[0][2]);
    button.onclick = () => showRanked(place, [neuron, ...difference.layers[layer]]);
    return element("li", {}, button);
  };
  const list = one("#ranking");
  list.dataset.compared = compared.value;
  const drifts = searched.value === "all" ? Object.values(difference.drift) : [difference.drift[page.view.rows[place].layer]];
  list.classList.toggle("no-number", drifts.includes(null));
  refill(list, (ranked ?? []).map(item));
}

/** Pins the frame that is on its way, or unpins. */
export async function pin(wanted) {
  const own = (lastPin = {});
  let seen = await settledScene();
  // Without a connection, the frame on screen may be an older one.
  while (wanted && seen && seen.state !== page.state) {
    await new Promise((resolve) => events.addEventListener("frame", resolve, { once: true }));
    seen = await settledScene();
  }
  // The user may move on before slow models have answered.
  const pixels = one("#frame").cloneNode();
  pixels.getContext("2d").drawImage(one("#frame"), 0, 0);
  const shown = await settled();
  if (!seen || !shown || own !== lastPin) return;
  pinned = page.pinned = wanted ? frameOf(seen) : null;
  spareFrame(pinned?.state.photo);
  one("#page").classList.toggle("pinned", wanted);
  setText(one("#pin"), wanted ? "Unpin" : "Pin frame");
  if (wanted) one("#pinned").getContext("2d").drawImage(pixels, 0, 0);
  announce("pin", shown);
}

export function bindChanges() {
  const panel = one("#changes");
  let timer;
  let measured = null;

  async function refresh() {
    const answer = await compare().catch((error) => {
      measured = null; // The next frame tries again.
      if (!error.lost) complain(error);
    });
    if (!answer?.moved.length || !pinned) return;
    latest = answer;
    drawDrift(one("#drift"), answer.moved, baseOf(page.view.rows[0]) === baseOf(page.view.rows[1]));
    const gaps = answer.moved.map(({ drift }, at) => {
      const [count, { length }] = [Object.values(drift).filter((far) => far === null).length, Object.keys(drift)];
      return count ? `${["First", "Second"][at]} model: no number in ${count} of ${length} layers.` : "";
    });
    setText(one("#drift-gaps"), gaps.join(" ").trim());
    listRanking();
    panel.ariaBusy = timer !== null;
  }

  /** All layers cost more than a frame, so they are measured once the scene comes to rest. */
  function refreshAtRest({ state, view }) {
    const subject = JSON.stringify([state, view.saved, modelsOf(view)]);
    if (subject === measured) return latest && listRanking();
    measured = subject;
    panel.ariaBusy = true;
    clearTimeout(timer);
    timer = setTimeout(() => ((timer = null), refresh()), 200);
  }

  function forget() {
    measured = latest = null;
    panel.ariaBusy = true;
    for (const part of ["#drift", "#drift-gaps", "#ranking"]) one(part).replaceChildren();
  }

  onUpdate(({ view }) => view && String(modelsOf(view)) !== String(modelsOf(page.view)) && forget());
  one("#pin").onclick = () => pin(!pinned);
  events.addEventListener("pin", ({ detail: shown }) => {
    forget();
    if (pinned) refreshAtRest(shown);
  });
  events.addEventListener("frame", ({ detail }) => pinned && refreshAtRest(detail));
  one("#compared").onchange = one("#searched").onchange = () => latest && listRanking();
}
