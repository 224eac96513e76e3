// Plays a scenario's steps as a hand would: through the same state, view and attack.

import { aimAttack, stepAttack } from "./attack.js";
import { settled } from "./channel.js";
import { one } from "./dom.js";
import { page, setFactors, update } from "./store.js";

const REST_MS = 1500;
const ATTACK_REST_MS = 700;
const MOST_ATTACK_STEPS = 30;
// On a slow machine a move takes longer, rather than skipping what there is to see.
const LONGEST_TICK_MS = 200;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function between(name, from, to, share) {
  const { step } = page.config.factors[name];
  if (!step || share === 1) return to;
  return Number((Math.round((from + (to - from) * share) / step) * step).toFixed(4));
}

// Each of these yields what to wait for, wherever the play may be paused or stopped.

function* wait(ms) {
  yield settled();
  yield sleep(ms);
}

function* move(targets, seconds) {
  const from = page.state;
  for (let share = 0; share < 1; ) {
    const started = performance.now();
    // The scene does not wait for slow models.
    yield Promise.all([Promise.race([settled(), sleep(one("#models.behind") ? 30 : 150)]), sleep(16)]);
    share = Math.min(share + Math.min(performance.now() - started, LONGEST_TICK_MS) / (1000 * seconds), 1);
    const values = Object.entries(targets).map(([name, to]) => [name, between(name, from[name], to, share)]);
    setFactors(Object.fromEntries(values), "play");
  }
}

function* attack(target) {
  aimAttack(target);
  for (let steps = 0; steps < MOST_ATTACK_STEPS; steps++) {
    if (!(yield stepAttack())) return;
    yield* wait(ATTACK_REST_MS);
  }
}

function* perform(steps, reached) {
  for (const [at, step] of steps.entries()) {
    yield* wait(at ? REST_MS : REST_MS / 2);
    reached((at + 1) / steps.length);
    if (step.attack) yield* attack(step.attack);
    else if (step.model) {
      const { rows } = page.view;
      update({ view: { ...page.view, rows: rows.with(1, { ...rows[1], model: step.model }) } }, "play");
    } else yield* move(step.move, step.seconds);
  }
  yield settled();
}

/** `show` hears "playing", "paused" or "stopped". `reached` hears the share of the steps begun. */
export function createPlayer(show, reached) {
  let playing = null;
  let resume = null;
  let paused = false;

  function stop() {
    [playing, paused] = [null, false];
    resume?.();
    reached(0);
    show("stopped");
  }

  async function play(steps) {
    const own = (playing = perform(steps, reached));
    show("playing");
    for (let next = own.next(); !next.done; ) {
      const result = await next.value;
      if (paused && playing === own) await new Promise((resolve) => (resume = resolve));
      if (playing !== own) return;
      next = own.next(result);
    }
    stop();
  }

  function toggle() {
    paused = !paused;
    if (!paused) resume?.();
    show(paused ? "paused" : "playing");
  }

  return { play, toggle, stop, isOn: () => Boolean(playing) };
}
