// The evidence card's tabs, and what its sweep and its search have in common.

import { announce, events, send, settled } from "./channel.js";
import { all, element, one, returnFocus, setText } from "./dom.js";
import { dropComplaints } from "./notices.js";
import { onUpdate, page, subjectOf } from "./store.js";
import { holdStill } from "./webcam.js";

let opener = null;

/** Null closes the card. */
export function showTab(name) {
  // The card takes the focus when it opens, and gives it back.
  const [card, focused] = [one("#evidence"), document.activeElement];
  const opens = name && card.hidden;
  if (opens) opener = focused;
  card.hidden = !name;
  one("#page").classList.toggle("with-evidence", Boolean(name));
  for (const tab of all("[data-tab]")) {
    tab.ariaPressed = tab.dataset.tab === name;
    one(`#${tab.dataset.tab}-tab`).hidden = tab.dataset.tab !== name;
  }
  if (opens) one(`[data-tab=${name}]`).focus();
  if (!name && card.contains(focused)) returnFocus(opener);
  announce("tab", name);
}

/** What these rows of a frame are scored against, unless a class is typed. */
export function usualSubject(state, rows, otherwise) {
  return [...new Set(rows.map(({ truth, depiction }) => truth ?? (depiction ? "its answer to the clean frame" : state.truth || otherwise)))].join(", or ");
}

/** A result's origin with the truth that has been stated for it since, or null if there is no news. */
export function withNewTruth(origin) {
  const { truth } = page.state;
  const isNew = origin && subjectOf(origin.state) === subjectOf(page.state) && origin.state.truth !== truth;
  return isNew ? { ...origin, state: { ...origin.state, truth } } : null;
}

/** The fields for the ends of a factor's range. A factor that is not a number has none. */
export function rangeFields() {
  const end = (ariaDescription) => element("input", { type: "number", step: "any", ariaDescription });
  const [low, high] = [end("The first value to try."), end("The last value to try.")];
  const box = element("span", { className: "range" }, low, "to", high);
  return {
    box,
    reset(name, ends = page.config.factors[name]) {
      const factor = page.config.factors[name];
      [low.ariaLabel, high.ariaLabel] = [`${name}: from`, `${name}: to`];
      box.hidden = factor?.kind !== "number";
      [low.value, high.value] = [ends?.low ?? "", ends?.high ?? ""];
    },
    read: (name) => ({ name, low: low.value, high: high.value }),
  };
}

/**
 * A long request of this `type`, with its status line, notes, progress bar and button. `clear` removes its results.
 * `cancelled` hears of a press on Cancel. Closing the card cancels it too, unless it `outlastsCard`.
 */
export function job(type, { label, restart, show, clear, cancelled = () => {}, outlastsCard = false }) {
  const [status, progress, button, notesBox] = ["status", "progress", "run", "notes"].map((part) => one(`#${type}-${part}`));
  // Answers to an earlier start carry an older id, and are dropped.
  let id = 0;
  let running = false;
  let answered = false; // Whether the results on show are those of the last start.

  function showNotes({ notes = [], cautions = [], caveat = "" }) {
    const text = [caveat, ...cautions, ...notes].join(" ").trim();
    setText(one("p", notesBox), text);
    notesBox.hidden = !text;
    one("button", notesBox).hidden = !caveat;
  }

  function report(isRunning, text, problem = false) {
    running = isRunning;
    if (!running && !answered) showNotes({}), clear();
    progress.hidden = !running;
    one(`#${type}-tab`).ariaBusy = running;
    setText(button, running ? "Cancel" : label);
    setText(status, text);
    status.classList.toggle("problem", problem);
  }

  function cancel() {
    if (!running) return;
    send({ type: "cancel", of: type });
    id += 1;
    report(false, "Cancelled.");
  }

  button.onclick = async () => (running ? (cancel(), cancelled()) : restart(await settled()));
  events.addEventListener(type, ({ detail: answer }) => {
    if (answer.id !== id) return;
    if (answer.error) return report(false, answer.error, true);
    answered = true;
    showNotes(answer);
    progress.value = answer.done / answer.total;
    report(answer.done < answer.total, show(answer));
  });
  events.addEventListener("closed", cancel);
  events.addEventListener("tab", ({ detail: tab }) => tab || outlastsCard || cancel());
  // A refusal was about the frame and the models of that moment. A scan is about neither.
  onUpdate((before, cause) => {
    const isNew = page.state !== before.state || (cause !== "server" && page.view.rows !== before.view.rows);
    if (isNew && type !== "scan" && status.classList.contains("problem")) report(false, "");
  });
  report(false, "");
  return {
    start(request) {
      dropComplaints();
      holdStill(request.state);
      answered = false;
      progress.removeAttribute("value");
      const sent = send({ type, id: (id += 1), ...request });
      report(sent, sent ? "Starting…" : "No connection to the server.", !sent);
    },
    /** Stop, and remove the results. */
    drop(text = "") {
      cancel();
      answered = false;
      report(false, text);
    },
    isRunning: () => running,
    isOnShow: () => Boolean(one(`#${type}-tab`).offsetParent),
    note: (text) => running || status.classList.contains("problem") || setText(status, text),
  };
}

export function bindEvidence() {
  for (const tab of all("[data-tab]")) tab.onclick = () => showTab(tab.dataset.tab);
  one("#evidence .close").onclick = () => showTab(null);
}
