// The course of an experiment, from the welcome to the saved file.

import {
  checkStorage,
  giveWayToOtherTabs,
  keep,
  keptProgress,
  newProgress,
  saveFile,
} from "./keeping.js";
import { loadPictures, paint } from "./pictures.js";
import { askOn, element, experiment, showScreen } from "./screen.js";
import { closeInterrupted, runTrial } from "./trial.js";

/** @typedef {import("./types.js").Progress} Progress */
/** @typedef {import("./types.js").Block} Block */

const MISSES_UNTIL_A_PAUSE = 3;
let wantsPause = false;

/** @param {number} participant */
function blocksOf(participant) {
  return experiment.lists[(participant - 1) % experiment.lists.length];
}

/** @param {number} participant */
function trialsOf(participant) {
  return blocksOf(participant).flatMap((block) => block.trials);
}

/** @param {boolean} wanted */
function wantPause(wanted) {
  wantsPause = wanted;
  element("pause").textContent = wanted ? "Pausing after this trial" : "Pause (Esc)";
}

/** @returns {Promise<number>} */
function askNumber() {
  const field = /** @type {HTMLInputElement} */ (element("number"));
  field.value = "";
  showScreen("welcome");
  return new Promise((resolve) => {
    element("number-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(field.valueAsNumber);
    };
  });
}

/** @returns {Promise<Progress>} */
async function chooseRun() {
  let kept = keptProgress();
  for (;;) {
    // Erasing is offered only to someone who has just typed that number.
    element("erase").hidden = Boolean(kept);
    if (!kept) {
      const participant = await askNumber();
      kept = keptProgress(participant);
      if (!kept) return newProgress(participant, false);
    }
    const { participant, answers } = kept.run;
    element("kept-run").textContent =
      `Participant ${participant} has done ${answers.length} of ` +
      `${trialsOf(participant).length} trials in this browser.`;
    element("resume").textContent = `Continue as participant ${participant}`;
    const pressed = await askOn("returning", "resume", "another", "erase");
    // Another tab may have gone on while this one waited.
    if (pressed === "resume") return keptProgress(participant) ?? kept;
    if (pressed === "erase" && confirm(`Erase the answers of participant ${participant}?`)) {
      return newProgress(participant, true);
    }
    kept = null;
  }
}

async function instruct() {
  const canvases = [...element("examples").querySelectorAll("canvas")];
  showScreen("loading");
  await loadPictures([{ shown: canvases.map((canvas) => canvas.dataset.picture ?? "") }]);
  for (const canvas of canvases) paint(canvas, canvas.dataset.picture);
  await askOn("instructions", "begin");
}

/**
 * @param {string} title
 * @param {string} text
 */
async function rest(title, text) {
  element("rest-title").textContent = title;
  element("rest-text").textContent = text;
  await askOn("rest", "go");
  element("save-partial").hidden = false;
  wantPause(false);
  showScreen("trial");
}

/**
 * @param {Progress} progress
 * @param {Block} block
 * @param {number} done How many of its trials are behind us.
 * @param {string} title
 */
async function runBlock(progress, block, done, title) {
  const count = block.trials.length;
  showScreen("loading");
  await loadPictures(block.trials.slice(done));
  const extent = `${count} trial${count > 1 ? "s" : ""}`;
  await rest(
    title,
    `${done ? `You have done ${done} of its` : "It has"} ${extent}. ${block.intro}`,
  );
  let misses = 0;
  for (let place = done; place < count; place++) {
    if (wantsPause || document.hidden || misses >= MISSES_UNTIL_A_PAUSE) {
      misses = 0;
      await rest("Paused", `You have done ${place} of the ${count} trials of this part.`);
    }
    element("where").textContent = `${title} · ${place + 1} of ${count}`;
    element("bar").style.width = `${(100 * place) / count}%`;
    const answer = await runTrial(progress, block.trials[place], block.is_practice);
    misses = answer.choice === null ? misses + 1 : 0;
  }
}

/** @param {import("./types.js").Run} run */
function finishRun(run) {
  element("answers-text").textContent = JSON.stringify(run);
  element("save").onclick = () => {
    element("saved").textContent = `Look for ${saveFile(run, true)} among your downloads.`;
  };
  element("next").onclick = () => location.reload();
  showScreen("finished");
}

async function runExperiment() {
  checkStorage();
  const progress = await chooseRun();
  const { run } = progress;
  closeInterrupted(progress, trialsOf(run.participant));
  keep(progress);
  giveWayToOtherTabs(run.participant);
  element("save-partial").hidden = !run.answers.length;
  element("save-partial").onclick = () => saveFile(run, false);
  element("pause").onclick = () => wantPause(true);
  addEventListener("keydown", (event) => event.key === "Escape" && wantPause(true));
  if (run.answers.length < trialsOf(run.participant).length) await instruct();
  const blocks = blocksOf(run.participant);
  const tests = blocks.filter((block) => !block.is_practice);
  let start = 0;
  for (const block of blocks) {
    const done = run.answers.length - start;
    const part = tests.length > 1 ? `Part ${tests.indexOf(block) + 1} of ${tests.length}` : "Test";
    if (done < block.trials.length) {
      await runBlock(progress, block, done, block.is_practice ? "Practice" : part);
    }
    start += block.trials.length;
  }
  finishRun(run);
}

runExperiment().catch((error) => {
  element("fault").textContent = String(error);
  showScreen("broken");
  throw error;
});
