// One trial: its pictures, the choice, the confidence and any feedback.

import { keep } from "./keeping.js";
import { fitStage, paint, SIDE } from "./pictures.js";
import { element, experiment, pressOf } from "./screen.js";
import { playSteps, waitFrames } from "./timing.js";

/** @typedef {import("./types.js").Trial} Trial */
/** @typedef {import("./types.js").Answer} Answer */

const FEEDBACK_MS = { test: 400, practice: 1100 };
const choiceButtons = [...element("trial").querySelectorAll("button")].filter((button) =>
  button.classList.contains("choice"),
);
const confidenceButtons = [...element("confidence").querySelectorAll("button")];
const picksAPicture = ["prediction", "intervention"].includes(experiment.kind);

/** @param {"waiting" | "choosing" | "rating" | "feedback"} phase */
function setPhase(phase) {
  element("trial").dataset.phase = phase;
  for (const button of choiceButtons) button.disabled = phase !== "choosing";
  element("trial").focus({ preventScroll: true });
}

/** @param {number} ms */
function toTenths(ms) {
  return Math.round(10 * ms) / 10;
}

/**
 * With neither a picture nor a card, it shows the fixation cross.
 * @param {string} [id]
 * @param {string} [card]
 */
function drawStage(id, card = "") {
  paint(element("picture"), id);
  element("card").textContent = card;
  element("cross").hidden = Boolean(id || card);
}

/** @param {Trial} trial */
function drawNeuron(trial) {
  for (const side of /** @type {const} */ (["weak", "strong"])) {
    const canvases = (trial[side] ?? []).map((id) => {
      const canvas = document.createElement("canvas");
      canvas.width = canvas.height = SIDE;
      paint(canvas, id);
      return canvas;
    });
    element(`${side}-pictures`).replaceChildren(...canvases);
    element(side).hidden = !canvases.length;
  }
  choiceButtons.forEach((button, place) => {
    paint(button.querySelector("canvas"), trial.shown?.[place]);
  });
}

/**
 * Gives the time from which the response counts.
 * @param {Trial} trial
 * @param {Answer} answer
 */
async function present(trial, answer) {
  const { shown = [], card, duration_ms: ms } = trial;
  if (!picksAPicture) {
    fitStage();
    drawStage();
  }
  if (!ms) {
    const { now } = await waitFrames(experiment.wait_ms);
    if (picksAPicture) drawNeuron(trial);
    else drawStage(shown[0], card);
    return now;
  }
  const steps = shown.flatMap((id) => [
    { draw: () => drawStage(), ms: experiment.gap_ms },
    { draw: () => drawStage(id), ms },
  ]);
  const { durations, longestFrame, end } = await playSteps(experiment.wait_ms, steps.slice(1));
  drawStage();
  answer.shown_ms = durations.map(toTenths);
  answer.longest_frame_ms = toTenths(longestFrame);
  return end;
}

/**
 * @param {Trial} trial
 * @param {number | null} choice
 * @param {boolean} isPractice
 */
async function giveFeedback(trial, choice, isPractice) {
  if (choice !== null && trial.right === undefined) return;
  const verdict = choice === null ? "Too slow" : choice === trial.right ? "Right" : "Wrong";
  element("verdict").textContent = element("verdict").dataset.verdict = verdict;
  if (trial.right !== undefined) choiceButtons[trial.right].classList.add("right");
  setPhase("feedback");
  await waitFrames(isPractice ? FEEDBACK_MS.practice : FEEDBACK_MS.test);
}

/**
 * The answer is kept at each step, so that a reload loses nothing and hides nothing.
 * @param {import("./types.js").Progress} progress
 * @param {Trial} trial
 * @param {boolean} isPractice
 */
export async function runTrial(progress, trial, isPractice) {
  /** @type {Answer} */
  const answer = {
    choice: null,
    confidence: null,
    response_ms: null,
    shown_ms: [],
    longest_frame_ms: null,
    hidden: document.hidden,
    reloaded: Boolean(progress.open),
  };
  progress.open = answer;
  keep(progress);
  document.onvisibilitychange = () => {
    answer.hidden = true;
  };
  for (const button of choiceButtons) button.classList.remove("chosen", "right");
  element("verdict").textContent = "";
  setPhase("waiting");
  scrollTo(0, 0); // On a small screen, the last choice may have scrolled the stage away.
  const start = await present(trial, answer);
  setPhase("choosing");
  const press = await pressOf(choiceButtons, experiment.limit_ms);
  document.onvisibilitychange = null;
  if (press) {
    answer.choice = press.index;
    answer.response_ms = toTenths(Math.max(press.time - start, 0));
    choiceButtons[press.index].classList.add("chosen");
    keep(progress);
    if (experiment.asks_confidence) {
      setPhase("rating");
      answer.confidence = 1 + ((await pressOf(confidenceButtons))?.index ?? 0);
    }
  }
  progress.run.answers.push(answer);
  progress.open = null;
  keep(progress);
  await giveFeedback(trial, answer.choice, isPractice);
  return answer;
}

/**
 * After a reload, a trial that was timed or answered is closed, and never shown again.
 * @param {import("./types.js").Progress} progress
 * @param {Trial[]} trials
 */
export function closeInterrupted(progress, trials) {
  const { open, run } = progress;
  if (!open || (open.choice === null && !trials[run.answers.length].duration_ms)) return;
  run.answers.push({ ...open, reloaded: open.reloaded || open.choice === null });
  progress.open = null;
}
