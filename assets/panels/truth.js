// The truth: whether each model is right, a class that no model has, and the way to its field.

import { all, one, setText } from "../dom.js";
import { onFrame } from "../messages/replies.js";
import { notify } from "../notices.js";
import { page, setView } from "../store.js";
import { reveal } from "./tabs.js";

/** @import { RowAnswer } from "../messages/types.js" */

/**
 * The mark's kind, its sign and its meaning.
 * @param {RowAnswer} row
 * @param {boolean} isStated
 */
function markOf({ truth, right, depiction, rule }, isStated) {
  // A depiction says in words what it is held against.
  if (!truth && isStated && !depiction)
    return ["unknown", "?", "The truth is not one of this model's classes."];
  if (right === null) return ["", "", ""];
  return right
    ? ["right", "✓", `Right: the truth is ${truth}. ${rule}`.trim()]
    : ["wrong", "✕", `Wrong: the truth is ${truth}. ${rule}`.trim()];
}

export function bindTruth() {
  const line = one("[data-factor=truth]");
  const field = one("input", line);
  const marks = all(".predictions .mark");
  /** @type {{ text: string, notice?: HTMLElement }} */
  let problem = { text: "" };

  onFrame(({ state, rows, stimulus, truth_problem: text }) => {
    rows.forEach((row, place) => {
      const [kind, sign, meaning] = markOf(row, Boolean(state.truth || stimulus?.truth));
      const mark = marks[place];
      if (mark.title === meaning) return;
      Object.assign(mark, { title: meaning, ariaLabel: meaning, hidden: !kind });
      mark.dataset.kind = kind;
      setText(mark, sign);
    });
    const own = stimulus?.truth ?? rows.find((row) => row.truth)?.truth;
    const known = (!state.truth && own) || "Unknown";
    if (field.placeholder !== known) field.placeholder = known;
    if (text === problem.text) return;
    problem.notice?.remove();
    problem = { text, notice: text ? notify(text, { problem: true }) : undefined };
    field.ariaInvalid = String(Boolean(text));
    if (text) field.title = text;
    else field.removeAttribute("title"); // Even an empty one would hide the field's help.
  });

  for (const button of all(".state-truth")) {
    button.onclick = () => {
      /** @type {string[]} */
      const hidden = page.view.hidden;
      if (hidden.includes("controls")) setView({ hidden: hidden.filter((p) => p !== "controls") });
      reveal(line);
      field.focus();
      field.animate({ boxShadow: ["0 0 0 0.8rem #3f4bc966", "0 0 0 0 #3f4bc900"] }, 900);
    };
  }
}
