// Dragging, scrolling and keys on the frame.

import { ARROWS, one } from "./dom.js";
import { bindPinch } from "./live/pinch.js";
import { onScene } from "./messages/replies.js";
import { acts } from "./panels/controls.js";
import { onUpdate, page, setFactors } from "./store.js";

const DEGREES_PER_FRAME_WIDTH = 200;
const KEY_STEP = 0.025; // In frame widths.
const OCCLUDER_KEYS = { a: [-1, 0], d: [1, 0], w: [0, -1], s: [0, 1] };
const ZOOM_KEYS = { "+": 1 / 1.1, "=": 1 / 1.1, "-": 1.1 };
const rounded = (value, digits) => Number(value.toFixed(digits));
const wrapped = (angle) => ((((angle + 180) % 360) + 360) % 360) - 180;

// Only the server knows how far `occluder_share` has grown it.
let grownOccluder = 0;
const occluderWidth = () => Math.max(page.state.occluder_size, page.state.occluder_share && grownOccluder);

function within(name, value, digits) {
  const { low, high } = page.config.factors[name];
  return rounded(Math.min(Math.max(value, low), high), digits);
}

// Each takes the state at the press, and the way moved since, in frame widths.
const drags = {
  orbit(from, right, down) {
    // The hand moves on the screen, which the roll has turned against the object.
    const roll = (from.roll * Math.PI) / 180;
    const around = right * Math.cos(roll) + down * Math.sin(roll);
    const over = down * Math.cos(roll) - right * Math.sin(roll);
    return {
      yaw: rounded(wrapped(from.yaw - around * DEGREES_PER_FRAME_WIDTH), 1),
      pitch: within("pitch", from.pitch + over * DEGREES_PER_FRAME_WIDTH, 1),
    };
  },
  pan: (from, right, down) => ({
    pan_x: within("pan_x", from.pan_x + right, 3),
    pan_y: within("pan_y", from.pan_y - down, 3),
  }),
  occluder: (from, right, down) => ({
    occluder_x: within("occluder_x", from.occluder_x + right, 3),
    occluder_y: within("occluder_y", from.occluder_y + down, 3),
  }),
};

function dragAt(event, [x, y]) {
  const { occluder_x, occluder_y } = page.state;
  if (acts("pan_x") && (event.shiftKey || event.button > 0)) return "pan";
  const away = Math.max(Math.abs(x - occluder_x), Math.abs(y - occluder_y));
  if (away < occluderWidth() / 2) return "occluder";
  return acts("yaw") ? "orbit" : "";
}

/** A key does what a short drag that way would. */
function changesFor({ key, shiftKey }) {
  const { state } = page;
  const short = (drag, [right, down]) => drag(state, right * KEY_STEP, down * KEY_STEP);
  const occluderWay = OCCLUDER_KEYS[key.toLowerCase()];
  if (occluderWay) return occluderWidth() > 0 && short(drags.occluder, occluderWay);
  if (!acts("yaw")) return null;
  if (ARROWS[key]) return short(shiftKey ? drags.pan : drags.orbit, ARROWS[key]);
  return ZOOM_KEYS[key] && { distance: within("distance", state.distance * ZOOM_KEYS[key], 3) };
}

export function bindGestures() {
  const frame = one("#frame");
  onScene(({ occluder_width }) => (grownOccluder = occluder_width));
  frame.onkeydown = (event) => {
    const changes = !(event.ctrlKey || event.metaKey || event.altKey) && changesFor(event);
    if (!changes) return;
    event.preventDefault();
    setFactors(changes);
  };

  const place = (event) => [event.offsetX / frame.clientWidth, event.offsetY / frame.clientHeight];
  let drag = null;

  frame.oncontextmenu = (event) => event.preventDefault();
  const isPinching = bindPinch(frame, () => acts("distance") ? "distance" : "zoom", within);
  frame.onpointerdown = (event) => {
    if (isPinching()) drag = null;
    if (isPinching()) return;
    const kind = dragAt(event, place(event));
    if (!kind || drag) return;
    drag = { kind, from: page.state, start: place(event), pointer: event.pointerId };
    frame.setPointerCapture(event.pointerId);
    one("#scene").classList.add("tried");
  };
  frame.onpointermove = (event) => {
    const [x, y] = place(event);
    if (!drag) frame.dataset.drag = dragAt(event, [x, y]);
    if (drag?.pointer !== event.pointerId) return;
    setFactors(drags[drag.kind](drag.from, x - drag.start[0], y - drag.start[1]));
  };
  frame.onlostpointercapture = () => (drag = null);
  // It would go on from a state that has been replaced.
  onUpdate((_, cause) => ["scenario", "history"].includes(cause) && (drag = null));

  // A touchpad's steps are finer than the rounding, so the exact distance is kept beside it.
  let exact = 1;
  const zoom = (event) => {
    if (!acts("distance")) return;
    event.preventDefault();
    const { low, high } = page.config.factors.distance;
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    if (rounded(exact, 3) !== page.state.distance) exact = page.state.distance;
    exact = Math.min(Math.max(exact * Math.exp(pixels / 1000), low), high);
    setFactors({ distance: rounded(exact, 3) });
  };
  frame.addEventListener("wheel", zoom, { passive: false });
}
