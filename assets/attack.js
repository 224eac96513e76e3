// The attack's buttons. The server steps; each step's overlay comes back as a factor.

import { events, send } from "./channel.js";
import { one, setText } from "./dom.js";
import { complain, dropComplaints, notify } from "./notices.js";
import { onUpdate, page, resetFactors, setFactors } from "./store.js";
import { sameModel, titleOf } from "./views.js";
import { holdStill } from "./webcam.js";

const UNITS = { linf: "of 255", l2: "of 1" };
const UNTARGETED = { boxes: "Make it vanish", mask: "Make it vanish", embedding: "Move it away" };
const OVERLAY_SLIDERS = ["attack_strength", "image_strength"];

/** Sets the attack up on the first model, with the usual bound. */
export function aimAttack(target) {
  one("#attack-model").value = 0;
  Object.assign(one("#attack-target"), { value: target }).oninput();
  Object.assign(one("#attack-norm"), { value: "linf" }).onchange();
}

/** Presses Step. Resolves to whether another step is called for. */
export function stepAttack() {
  one("#attack-step").onclick({ played: true });
  return new Promise((resolve) => {
    const hear = ({ detail: { error, over } }) => resolve(!error && !over);
    events.addEventListener("attack", hear, { once: true });
  });
}

export function bindAttack() {
  const [model, target, norm, eps, step, run, clear, status, remark, leave] = (
    ["model", "target", "norm", "eps", "step", "run", "clear", "status", "remark", "leave"]
  ).map((part) => one(`#attack-${part}`));
  // Answers to an earlier press carry an older id, and are dropped.
  let id = 0;
  let running = false;
  let outcome = "";
  let goesOn = false; // Whether the next overlay belongs to a run or a play that has begun.
  let attacked = null; // The row and the model that the verdict is on.
  let kinds = []; // Each row's task.
  let leaveGroup = false; // It holds until the target is edited, or the verdict goes.

  function show(isRunning, text, answer = {}) {
    running = step.ariaDisabled = isRunning; // A disabled button would drop the focus.
    setText(run, running ? "Cancel" : "Run");
    setText(status, text);
    setText(remark, answer.remark ?? "");
    status.classList.toggle("succeeded", Boolean(answer.succeeded));
    leave.hidden = !answer.could_leave_group;
    if (answer.remark) one("#attack-verdict").scrollIntoView({ block: "nearest" }); // A low window may cut it off.
  }

  function setLeaveGroup(wanted) {
    leaveGroup = wanted;
    target.placeholder = wanted ? "Outside the group" : (UNTARGETED[kinds[model.value]] ?? "Any other class");
  }

  function cancel() {
    send({ type: "cancel", of: "attack" });
    id += 1;
    show(false, `Cancelled. ${outcome}`);
  }

  function start(untilSuccess, played = false) {
    if (Number.isNaN(eps.valueAsNumber)) return complain("ε must be a number.");
    dropComplaints();
    holdStill(page.state);
    [outcome, goesOn] = ["", played];
    attacked = { place: model.value, ...page.view.rows[model.value] };
    const sent = send({
      type: "attack",
      id: (id += 1),
      state: page.state,
      model: attacked.model,
      prompts: attacked.prompts,
      target: target.value,
      norm: norm.value,
      eps: eps.valueAsNumber,
      leave_group: leaveGroup,
      until_success: untilSuccess,
    });
    if (sent) show(true, "Attacking…");
  }

  /** It was on another frame, or another model. */
  function dropVerdict() {
    if (running) cancel();
    attacked = null;
    setLeaveGroup(false);
    show(false, page.state.attack ? "The overlay stays as scenes and models change." : "");
  }

  model.onchange = dropVerdict;
  step.onclick = ({ played }) => running || start(false, played);
  run.onclick = () => (running ? cancel() : start(true));
  leave.onclick = () => {
    target.value = "";
    setLeaveGroup(true);
    run.focus(); // This button is about to hide.
    start(true);
  };
  target.oninput = () => setLeaveGroup(false);
  target.onkeydown = eps.onkeydown = ({ key, repeat, isComposing }) => {
    // Later, since this Enter may be choosing a suggestion, which is not in the field yet.
    if (key === "Enter" && !repeat && !isComposing) setTimeout(() => running || start(true));
  };
  clear.onclick = () => page.state.attack && resetFactors(["attack", ...OVERLAY_SLIDERS]);
  norm.onchange = () => {
    eps.value = page.config.eps[norm.value];
    setText(one("#attack-unit"), UNITS[norm.value]);
  };
  norm.onchange();

  events.addEventListener("attack", ({ detail: answer }) => {
    if (answer.id !== id) return;
    if (answer.error) {
      show(false, "");
      return complain(answer.error);
    }
    if (answer.afresh && !leaveGroup) notify("This attack starts from the clean frame, so it replaces the earlier overlay.");
    outcome = page.state.image_strength === 1 ? answer.outcome : `Unfaded: ${answer.outcome}`;
    show(answer.running, outcome, answer);
    setFactors({ attack: answer.overlay, attack_strength: 1 }, goesOn ? "attack goes on" : "attack");
    goesOn = true;
  });
  events.addEventListener("frame", ({ detail: { rows } }) => {
    if (rows.every(({ kind }, at) => kind === kinds[at])) return;
    kinds = rows.map(({ kind }) => kind);
    setLeaveGroup(leaveGroup);
  });
  events.addEventListener("closed", () => running && cancel());

  onUpdate((before, cause) => {
    const { state, view } = page;
    if (view !== before.view) view.rows.forEach((row, place) => setText(model.options[place], titleOf(row.model)));
    clear.ariaDisabled = !state.attack;
    const swapped = attacked && !sameModel(view.rows[attacked.place], attacked);
    if (!swapped && (state === before.state || cause.startsWith("attack"))) return;
    dropVerdict();
  });
}
