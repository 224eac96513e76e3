// Keeping each participant's answers in the browser, and saving them as a file.

import { element, experiment, showScreen } from "./screen.js";

/** @typedef {import("./types.js").Progress} Progress */

/** @param {number | "last"} name */
function storageKey(name) {
  return `perturber-experiment:${experiment.id}:${name}`;
}

/**
 * Gives null, and tells the participant, if the browser refuses.
 * @template T
 * @param {() => T} use
 */
function withStorage(use) {
  try {
    return use();
  } catch {
    element("no-storage").hidden = false;
    window.onbeforeunload = (event) => event.preventDefault();
    return null;
  }
}

export function checkStorage() {
  withStorage(() => {
    const key = storageKey("last");
    localStorage.setItem(key, localStorage.getItem(key) ?? "");
  });
}

/**
 * @param {number} [participant] By default, the last one in this browser.
 * @returns {Progress | null}
 */
export function keptProgress(participant) {
  return withStorage(() => {
    const number = participant ?? Number(localStorage.getItem(storageKey("last")));
    return JSON.parse(localStorage.getItem(storageKey(number)) ?? "null");
  });
}

/** @param {Progress} progress */
export function keep(progress) {
  if (document.body.dataset.screen === "elsewhere") return;
  withStorage(() => {
    localStorage.setItem(storageKey(progress.run.participant), JSON.stringify(progress));
    localStorage.setItem(storageKey("last"), String(progress.run.participant));
  });
}

/**
 * Two tabs would show the same trials twice, so this one stops when another writes.
 * @param {number} participant
 */
export function giveWayToOtherTabs(participant) {
  addEventListener("storage", (event) => {
    if (event.key === storageKey(participant)) showScreen("elsewhere");
  });
}

/**
 * @param {number} participant
 * @param {boolean} restarted
 * @returns {Progress}
 */
export function newProgress(participant, restarted) {
  const bytes = [...crypto.getRandomValues(new Uint8Array(8))];
  return {
    open: null,
    run: {
      format: "perturber-answers",
      version: 1,
      experiment: experiment.id,
      participant,
      run: bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(""),
      scripted: navigator.webdriver,
      restarted,
      answers: [],
    },
  };
}

/**
 * Gives the file's name.
 * @param {import("./types.js").Run} run
 * @param {boolean} isWhole
 */
export function saveFile(run, isWhole) {
  const link = document.createElement("a");
  const parts = [run.scripted && "scripted", "answers", run.experiment.slice(0, 6)];
  parts.push(String(run.participant), !isWhole && "partial");
  link.download = `${parts.filter(Boolean).join("-")}.json`;
  link.href = URL.createObjectURL(new Blob([JSON.stringify(run)], { type: "application/json" }));
  link.click();
  return link.download;
}
