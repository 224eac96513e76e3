// The gallery of guided scenarios, and the caption bar of the one that is open.

import { aimAttack } from "./attack.js";
import { pin } from "./changes.js";
import { events } from "./channel.js";
import { all, one, setText } from "./dom.js";
import { showTab } from "./evidence.js";
import { createPlayer } from "./player.js";
import { bindSaving } from "./scenarios/saving.js";
import { onUpdate, page, update } from "./store.js";
import { baseOf } from "./views.js";

const SEEN = "perturber-scenarios-seen";
const PLAY_TEXTS = { stopped: "Play", playing: "Pause", paused: "Resume" };

/** A browser that blocks cookies refuses its storage too. */
function memory() {
  try {
    return localStorage;
  } catch {
    return {};
  }
}

function controlsOf({ move, attack, model }) {
  if (attack) return ["#attack-run"];
  return model ? ["#model-2 .checkpoint"] : Object.keys(move).map((name) => `[data-factor=${name}]`);
}

function highlight(steps) {
  for (const control of all(".to-drag")) control.classList.remove("to-drag");
  const controls = steps.flatMap(controlsOf).map((selector) => one(selector)).filter(Boolean);
  for (const control of controls) control.classList.add("to-drag");
  controls[0]?.scrollIntoView({ block: "nearest" });
}

function fill(box, scenario) {
  for (const part of all("[data-text]", box)) setText(part, scenario[part.dataset.text]);
  one("[data-text=verdictText]", box).dataset.verdict = scenario.verdict;
}

/** Whether the page shows the scenario's scene and models, at any point of its steps. */
function isShown({ state, rows, steps }) {
  const free = ["attack", "renderer", ...steps.flatMap(({ move }) => Object.keys(move ?? {}))];
  const start = Object.entries({ ...page.config.defaults, ...state });
  const isItsModel = ({ model }, place) => [rows[place], ...steps].some((its) => its.model === model);
  return start.every(([name, value]) => free.includes(name) || page.state[name] === value) && page.view.rows.every(isItsModel);
}

export function bindScenarios() {
  const { scenarios } = page.config;
  let listed = Object.values(scenarios)[0]; // Those of the base that the gallery shows.
  const [gallery, bar] = [one("#gallery"), one("#scenario")];
  const [play, stop] = [one("#scenario-play"), one("#scenario-stop")];
  let current = null;
  let arrived = false; // Whether its first frame has been painted.

  const player = createPlayer(
    (mode) => {
      bar.dataset.mode = mode;
      setText(play, PLAY_TEXTS[mode]);
    },
    (share) => bar.style.setProperty("--played", share),
  );

  function rewind() {
    player.stop();
    showTab(null);
    const { state, rows, steps } = current;
    const target = steps.find((step) => step.attack)?.attack;
    if (target) aimAttack(target);
    const { renderer } = page.state;
    // Play can stand in for the controls, but what there is to watch must show.
    const hidden = page.view.hidden.filter((panel) => panel === "controls");
    const view = current.view ?? { ...page.view, rows, saved: null, hidden };
    update({ state: { ...page.config.defaults, ...state, renderer: view.saved ? state.renderer : renderer }, view }, "scenario");
    // An attack's effect on each layer shows against the clean frame.
    pin(Boolean(target || current.pin));
  }

  function show(scenario) {
    player.stop();
    [current, arrived] = [scenario, false];
    bar.hidden = !scenario;
    one("#page").classList.toggle("guided", Boolean(scenario));
    if (scenario) {
      fill(bar, scenario);
      bar.dataset.listed = scenario.base;
      setText(one("#scenario-number"), `${placeOf(scenario) + 1} of ${listed.length}`);
      play.hidden = !scenario.steps.length;
      setText(stop, play.hidden ? "Start again" : "Stop");
      rewind();
    }
    highlight(scenario?.steps ?? []);
  }

  function list(base) {
    listed = scenarios[base];
    for (const button of all("[data-base]", gallery)) button.ariaPressed = button.dataset.base === base;
    gallery.dataset.listed = base;
    for (const card of all("[data-scenario]", gallery)) {
      const scenario = listed.find(({ name }) => name === card.dataset.scenario);
      card.parentElement.hidden = !scenario;
      if (!scenario) continue;
      fill(card, scenario);
      card.setAttribute("aria-description", scenario.drag);
    }
  }

  const placeOf = (scenario) => scenarios[scenario.base].indexOf(scenario);
  const neighbour = (step) => scenarios[current.base].at((placeOf(current) + step) % listed.length);
  one("#scenario-previous").onclick = () => show(neighbour(-1));
  one("#scenario-next").onclick = () => show(neighbour(1));
  one(".close", bar).onclick = () => (show(null), one("#show-gallery").focus());
  stop.onclick = rewind;
  play.onclick = () => {
    if (player.isOn()) return player.toggle();
    rewind();
    player.play(current.steps);
  };

  one("#invitation").hidden = SEEN in memory();
  one("#show-gallery").onclick = () => {
    one("#invitation").hidden = true;
    memory()[SEEN] = "yes";
    for (const image of all("img", gallery)) if (!image.naturalWidth) image.src = image.dataset.src;
    const shown = page.view.rows.map(baseOf).find((base) => Object.hasOwn(scenarios, base));
    list(current?.verdict === "own" ? current.base : scenarios.own && !current ? "own" : (shown ?? listed[0].base));
    gallery.showModal();
    one(`[data-scenario=${(current ?? listed[0]).name}]`, gallery).focus();
  };
  for (const button of all("[data-base]", gallery)) button.onclick = () => list(button.dataset.base);
  all("[data-scenario]", gallery).forEach((card) => {
    card.onclick = () => {
      gallery.close();
      show(listed.find(({ name }) => name === card.dataset.scenario));
      (play.hidden ? stop : play).focus();
    };
  });

  bindSaving();
  // A teacher's words may need a taller bar, and the page grows by as much.
  new ResizeObserver(() => {
    requestAnimationFrame(() => one("#page").style.setProperty("--bar", `${bar.offsetHeight}px`));
  }).observe(bar);
  if (scenarios.own && !location.hash) events.addEventListener("frame", one("#show-gallery").onclick, { once: true });

  // Touching a control takes over.
  onUpdate((before, cause) => {
    const changed = page.state !== before.state || page.view.rows !== before.view?.rows;
    if (player.isOn() && changed && ["user", "history"].includes(cause)) player.stop();
  });
  for (const part of all("#frame, #controls, .heading")) {
    for (const type of ["pointerdown", "click"]) part.addEventListener(type, player.stop);
  }
  // After Reset all, or opening a frame or a link, the card may be about another scene.
  events.addEventListener("replaced", () => current && !isShown(current) && show(null));
  events.addEventListener("closed", player.stop);
  events.addEventListener("frame", ({ detail: { state } }) => (arrived ||= state === page.state));
  // Its models may not be on this machine. The notice says why.
  events.addEventListener("refused", () => (arrived ? player.stop() : show(null)));
}
