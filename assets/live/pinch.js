// Two fingers on the frame zoom it.

import { page, setFactors } from "../store.js";

/**
 * Call it before any other listener is added to the frame. Gives whether two fingers are down.
 * @param {HTMLElement} frame
 * @param {() => "distance" | "zoom"} factor The camera's, or for a flat source the picture's.
 * @param {(name: string, value: number, digits: number) => number} within
 */
export function bindPinch(frame, factor, within) {
  /** @type {Map<number, [number, number]>} */
  const fingers = new Map();
  let start = { spread: 1, value: 1 };
  const isPinching = () => fingers.size > 1;

  function spread() {
    const [[x1, y1], [x2, y2]] = fingers.values();
    return Math.max(Math.hypot(x2 - x1, y2 - y1), 1);
  }

  frame.addEventListener("pointerdown", ({ pointerType, pointerId, clientX, clientY }) => {
    if (pointerType !== "touch") return;
    fingers.set(pointerId, [clientX, clientY]);
    if (isPinching()) start = { spread: spread(), value: page.state[factor()] };
  });
  frame.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (!fingers.has(pointerId)) return;
    fingers.set(pointerId, [clientX, clientY]);
    if (!isPinching()) return;
    const [name, growth] = [factor(), spread() / start.spread];
    const value = name === "zoom" ? start.value * growth : start.value / growth;
    setFactors({ [name]: within(name, value, 3) }, "user");
  });
  /** @param {PointerEvent} event */
  const lift = ({ pointerId }) => fingers.delete(pointerId);
  frame.addEventListener("pointerup", lift);
  frame.addEventListener("pointercancel", lift);
  return isPinching;
}
