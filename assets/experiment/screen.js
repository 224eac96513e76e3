// The page's elements, and waiting for a press.

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {import("./types.js").Experiment} */
export const experiment = JSON.parse(element("experiment").textContent ?? "");

/**
 * Shows one screen, and puts the keyboard on its first control.
 * @param {string} id
 */
export function showScreen(id) {
  if (document.body.dataset.screen === "elsewhere") return;
  document.body.dataset.screen = id;
  for (const screen of document.querySelectorAll("section")) screen.hidden = screen.id !== id;
  /** @type {HTMLElement | null} */
  const first = element(id).querySelector("input, .primary");
  (first ?? element(id)).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/**
 * @typedef {{ index: number, time: number }} Press
 * @param {HTMLElement[]} buttons Each may name its keys in `data-keys`.
 * @param {number} [limitMs]
 * @returns {Promise<Press | null>} Null if the time runs out.
 */
export function pressOf(buttons, limitMs = 0) {
  const listening = new AbortController();
  const { signal } = listening;
  return new Promise((resolve) => {
    const timer = limitMs ? setTimeout(() => finish(null), limitMs) : undefined;
    /** @param {Press | null} press */
    function finish(press) {
      clearTimeout(timer);
      listening.abort();
      resolve(press);
    }
    buttons.forEach((button, index) => {
      button.addEventListener("click", (e) => finish({ index, time: e.timeStamp }), { signal });
    });
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      // On some keyboards a digit needs Shift, so it goes by its place.
      const key = /^Digit(\d)$/.exec(event.code)?.[1] ?? event.key.toLowerCase();
      const index = buttons.findIndex((button) => button.dataset.keys?.split(" ").includes(key));
      if (index < 0) return;
      event.preventDefault();
      finish({ index, time: event.timeStamp });
    }
    addEventListener("keydown", onKey, { signal });
  });
}

/**
 * Shows a screen until one of its buttons is pressed, and gives that one's id.
 * @param {string} id
 * @param {string[]} buttons
 */
export async function askOn(id, ...buttons) {
  showScreen(id);
  const press = await pressOf(buttons.map(element));
  return buttons[press?.index ?? 0];
}
