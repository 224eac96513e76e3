// The plot of how far each layer has moved, one line a model.

import { drawn } from "./dom.js";

const [LEFT, RIGHT, TOP, FLOOR] = [24, 212, 8, 128];
const HIGHEST = Math.SQRT2;

const up = (drift) => FLOOR - ((FLOOR - TOP) * drift) / HIGHEST;
const along = (place, count) => LEFT + 4 + ((RIGHT - LEFT - 8) * place) / Math.max(count - 1, 1);

function line({ drift }, row) {
  const points = Object.entries(drift).map(([layer, value], place, { length }) => ({
    cx: along(place, length),
    cy: up(value),
    title: `${layer}: ${value.toFixed(2)}`,
  }));
  return drawn(
    "g",
    { class: `model-${row + 1}` },
    drawn("polyline", { points: points.map(({ cx, cy }) => [cx, cy]).join(" ") }),
    ...points.map(({ cx, cy, title }) => drawn("circle", { cx, cy, r: 2.6 }, drawn("title", {}, title))),
  );
}

/** Where the layers are unrelated, or their names do not fit, the axis says only how deep they are. */
export function drawDrift(holder, moved, related) {
  const rules = [0, 0.5, 1].flatMap((level) => [
    drawn("line", { x1: LEFT, x2: RIGHT, y1: up(level), y2: up(level) }),
    drawn("text", { x: LEFT - 4, y: up(level) + 3 }, String(level)),
  ]);
  const layers = Object.keys(moved[0].drift);
  const legible = related && layers.length <= 17 && layers.every((name) => name.length <= 10);
  const names = legible ? layers : ["first", "middle", "last"];
  const labels = names.map((name, place) =>
    drawn("text", { transform: `translate(${along(place, names.length) + 3} ${FLOOR + 7}) rotate(-60)` }, name),
  );
  holder.replaceChildren(drawn("svg", { viewBox: "0 0 214 176" }, ...rules, ...labels, ...moved.map(line)));
}
