// Users' text only ever enters the page through textContent and value.

/** Each arrow key's way: to the right, and down. */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Writing the same text again would still cost a layout. */
export function setText(node, text) {
  if (node.textContent === text) return;
  // A new text node would have the styles around it worked out again.
  if (text && node.childNodes.length === 1 && node.firstChild instanceof Text) node.firstChild.data = text;
  else node.textContent = text;
}

/** Focus a control, or the header's first if that one has gone or hidden since. */
export function returnFocus(control) {
  control.focus({ preventScroll: true });
  if (document.activeElement !== control || control === document.body) one("header button").focus();
}

/** Replace a list's items. If one had the focus, the item now in its place gets it, or else `nearby`. */
export function refill(list, items, nearby = document.body) {
  const at = all("button", list).indexOf(document.activeElement);
  list.replaceChildren(...items);
  const buttons = all("button", list);
  if (at < 0) return;
  if (buttons.length) (buttons[at] ?? buttons.at(-1)).focus();
  else returnFocus(nearby);
}

/** Put an <input> in each place that the layout has described one. */
export function createInputs() {
  for (const place of all("[data-input]")) {
    const input = element("input", { autocomplete: "off", spellcheck: false });
    for (const [name, value] of Object.entries(JSON.parse(place.dataset.input))) {
      input.setAttribute(name, value);
    }
    place.append(input);
  }
}

/** Set a slider, and fill its track from zero to the thumb. */
export function showOnSlider(slider, value) {
  const share = (at) => Math.min(Math.max((at - slider.min) / (slider.max - slider.min), 0), 1);
  slider.value = value;
  slider.style.setProperty("--from", Math.min(share(0), share(value)));
  slider.style.setProperty("--to", Math.max(share(0), share(value)));
}
