// A generated stimulus's classes on their buttons, and its rule in words.

import { all, one, setText } from "../dom.js";
import { onScene } from "../messages/replies.js";

export function bindStimulus() {
  const rule = one("#stimulus-rule");
  const buttons = all("[data-factor=stimulus_class] .segments button");
  onScene(({ stimulus }) => {
    if (rule.hidden !== !stimulus) rule.hidden = !stimulus;
    if (!stimulus) return;
    setText(rule, stimulus.rule);
    rule.classList.toggle("doubtful", !stimulus.truth);
    for (const [at, name] of stimulus.classes.entries()) setText(buttons[at], name);
  });
}
