// What the user has typed counts, and is text that the server can take.

/**
 * A field's length limit may cut an emoji in half, and UTF-8 has no code for a half.
 * @param {string} text
 */
export const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\ufffd");

/** A drag starts from the state at the press, which comes before the field loses the focus. */
function enterNumber(/** @type {Event} */ { type, target }) {
  const field = document.activeElement;
  if (!(field instanceof HTMLInputElement && field.matches(".edited")) || field === target) return;
  if (type === "pointerdown" || target === document.querySelector("#frame")) field.blur();
}

export function bindTyping() {
  for (const type of ["pointerdown", "wheel"])
    addEventListener(type, enterNumber, { capture: true, passive: true });
  const mend = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLInputElement && target.value !== wellFormed(target.value))
      target.value = wellFormed(target.value);
  };
  addEventListener("change", mend, true);
}
