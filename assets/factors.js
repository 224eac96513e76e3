// Binds each factor's control. A binder wires its line up, and returns how to show a value on it.

import { announce, events } from "./channel.js";
import { all, element, one, setText, showOnSlider } from "./dom.js";
import { chooseImage, chooseMesh, showBackground } from "./files.js";
import { ask } from "./requests.js";
import { onUpdate, page, resetFactors, setFactors } from "./store.js";
import { bindWebcam } from "./webcam.js";

const fileName = (reference) => reference.split(":").slice(2).join(":") || "file";

const binders = {
  number(line, set) {
    const [slider, typed] = all("input", line);
    slider.oninput = () => set(slider.valueAsNumber);
    // The server judges a typed value, so that its message is the same everywhere.
    typed.onchange = () => set(Number.isNaN(typed.valueAsNumber) ? "" : typed.valueAsNumber);
    typed.oninput = () => typed.classList.add("edited");
    return (value) => {
      showOnSlider(slider, Number(value));
      typed.value = value;
      typed.classList.remove("edited");
    };
  },

  toggle(line, set) {
    const buttons = all(".segments button", line);
    buttons.forEach((button, value) => (button.onclick = () => set(value)));
    return (value) => buttons.forEach((button, at) => (button.ariaPressed = String(at === Number(value))));
  },

  choice(line, set) {
    const menu = one("select", line);
    menu.onchange = () => set(menu.value);
    return (value) => (menu.value = value);
  },

  subject(line) {
    const menu = one("select", line);
    // Each object comes back with the up axis that it last had.
    const upAxes = new Map();
    menu.onchange = () => {
      const up_axis = upAxes.get(menu.value) ?? page.config.defaults.up_axis;
      setFactors({ object: menu.value, up_axis, photo: null, stimulus: "none" });
    };
    onUpdate(() => upAxes.set(page.state.object, page.state.up_axis));
    one(".upload", line).onclick = chooseMesh;
    return (value) => {
      const known = [...menu.options].some((option) => option.value === value);
      if (!known) menu.append(element("option", { value, text: fileName(value) }));
      menu.value = value;
    };
  },

  backdrop(line) {
    const [menu, colour] = [one("select", line), one("input", line)];
    const own = element("option", { hidden: true });
    menu.append(own);
    menu.onchange = () => showBackground(menu.value);
    colour.oninput = colour.onclick = () => showBackground(colour.value);
    one(".upload", line).onclick = () => chooseImage(showBackground);
    return (value) => {
      if (value.startsWith("#")) colour.value = value;
      if (value.startsWith("#") || value.includes(":")) {
        const text = value.startsWith("#") ? value : fileName(value);
        Object.assign(own, { value, text, hidden: false });
      }
      menu.value = value;
    };
  },

  photo(line, set) {
    const button = one(".upload", line);
    button.onclick = () => chooseImage(set);
    bindWebcam(one(".webcam", line));
    return (value) => {
      setText(button, value ? fileName(value) : "Choose…");
      button.ariaLabel = `Photo: ${button.textContent}`;
    };
  },

  text(line, set) {
    const field = one("input", line);
    field.onchange = field.onsearch = () => set(field.value.trim());
    return (value) => (field.value = value);
  },

  code(line, set) {
    const [editor, problem] = [one("textarea", line), one(".problem", line)];
    let timer;
    let accepted = null;
    const report = (message) => {
      setText(problem, message);
      line.classList.toggle("mistaken", Boolean(message));
    };
    const check = async () => {
      const text = editor.value;
      const answer = await ask("shader", { text }).catch((error) => ({ error }));
      if (text !== editor.value) return;
      report(answer.error?.message ?? "");
      if (!answer.error) set((accepted = answer.shader));
    };
    editor.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(check, 250);
    };
    return (value, forced) => {
      // What the user is typing stays, with its mistakes, until the snippet is replaced.
      if (value === accepted && !forced) return;
      editor.value = accepted = value;
      report("");
    };
  },
};

export function bindFactors() {
  const { factors, defaults } = page.config;
  const shows = {};
  const reset = (names, part) => {
    // The button that was pressed is about to hide.
    if (part && one(".reset:focus-visible", part)) one("input, select, textarea, .upload, .segments button", part).focus();
    resetFactors(names);
    for (const name of names) shows[name]?.(page.state[name], true);
  };

  for (const line of all("[data-factor]")) {
    const name = line.dataset.factor;
    const show = binders[line.dataset.kind](line, (value) => setFactors({ [name]: value }));
    shows[name] = (value, forced) => {
      show(value, forced);
      line.classList.toggle("changed", value !== defaults[name]);
    };
    one(".reset", line).onclick = one(".name", line).ondblclick = () => reset([name], line);
  }

  const groups = all("[data-group]").map((section) => {
    const group = section.dataset.group;
    const names = Object.keys(factors).filter((name) => factors[name].group === group);
    one("[data-reset-group]", section).onclick = () => reset(names, section);
    return { section, names };
  });
  one("#reset-all").onclick = () => {
    reset(Object.keys(factors));
    announce("replaced");
  };

  let shown = {};
  const showState = () => {
    const [before, state] = [shown, (shown = page.state)];
    for (const name in shows) if (state[name] !== before[name]) shows[name](state[name]);
    for (const { section, names } of groups) {
      section.classList.toggle("changed", names.some((name) => state[name] !== defaults[name]));
    }
  };
  // In a drag the sliders move with each scene, so the browser lays the page out once for both.
  let isDragged = false;
  one("#frame").addEventListener("gotpointercapture", () => (isDragged = true));
  one("#frame").addEventListener("lostpointercapture", () => ((isDragged = false), showState()));
  events.addEventListener("scene", showState);
  onUpdate(() => isDragged || showState());
}
