// A sweep's Plotly figure, with a mark where the scene now stands. Plotly loads on first use.

import { ARROWS, all, element, one } from "./dom.js";
import { page } from "./store.js";

let loading;
let plotted = null;
let plottedValues = {};
let turn = 0; // A drawing that has been overtaken stops.

export function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => ((loading = null), reject(new Error("The plotting library did not load.")));
    document.head.append(element("script", { src: "_perturber/plotly.js", onload: () => resolve(Plotly), onerror }));
  });
  return loading;
}

/** `values` has each plotted factor's. `choose` gets the factors at a point that is clicked. */
export async function draw(figure, values, choose) {
  const own = ++turn;
  const [box, library] = [one("#plot"), await plotly()];
  if (own !== turn) return;
  figure.layout.font.size = parseFloat(getComputedStyle(box).fontSize);
  figure.layout.dragmode = false;
  const config = { displaylogo: false, responsive: true, modeBarButtons: [["toImage"]] };
  config.toImageButtonOptions = { format: "svg", filename: "perturber-sweep" };
  await library.react(box, { ...figure, config });
  if (own !== turn) return;
  [plotted, plottedValues] = [Object.keys(values), values];
  for (const button of all(".modebar-btn", box)) button.ariaDescription = "Save this plot as an SVG file.";
  box.removeAllListeners("plotly_click");
  box.on("plotly_click", ({ points: [{ customdata }] }) => {
    // The last factor changes fastest.
    let number = customdata;
    const at = Object.entries(values).reverse().map(([name, some]) => {
      const value = some[number % some.length];
      number = Math.floor(number / some.length);
      return [name, value];
    });
    choose(Object.fromEntries(at));
  });
  box.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [right, down] = ARROWS[event.key];
    const ways = plotted.length > 1 ? [right, -down] : [right - down];
    choose(Object.fromEntries(plotted.map((name, axis) => [name, nextTo(page.state[name], values[name], ways[axis])])));
  };
  mark();
  fit(); // Notes may have taken some of its room.
}

export function clearPlot() {
  [plotted, turn] = [null, turn + 1];
  one("#plot").onkeydown = null;
  window.Plotly?.purge(one("#plot"));
}

/** The plotted value that comes after `value`, or before it if `way` is -1, or is nearest if 0. */
function nextTo(value, values, way) {
  const away = values.map((other) => (other === value ? 0 : Math.abs(other - value) || Infinity));
  const nearest = away.indexOf(Math.min(...away));
  const onTheWay = (values[nearest] - value) * (values.at(-1) - values[0]) * way > 0;
  return values[onTheWay ? nearest : nearest + way] ?? values[nearest];
}

function mark() {
  if (!plotted) return;
  const box = one("#plot");
  // A file's tick is its name and not its value, so an option goes by its place.
  const placeOf = (name, value) => (typeof value === "string" ? plottedValues[name].indexOf(value) : value);
  const [x, y] = plotted.map((name) => placeOf(name, page.state[name]));
  const isOff = plotted.some((name) => typeof page.state[name] === "string" && placeOf(name, page.state[name]) < 0);
  const line = { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { width: 1, dash: "dot" } };
  const ring = (_, at) => ({
    ...{ type: "circle", xref: `x${at + 1}`, yref: `y${at + 1}`, xanchor: x, yanchor: y },
    ...{ xsizemode: "pixel", ysizemode: "pixel", x0: -6, x1: 6, y0: -6, y1: 6 },
    line: { color: "#e5484d", width: 2.5 },
  });
  Plotly.relayout(box, { shapes: isOff ? [] : y === undefined ? [line] : box.data.map(ring) });
}

export function fit() {
  const box = one("#plot");
  if (plotted && box.offsetParent) Plotly.Plots.resize(box).then(mark);
}
