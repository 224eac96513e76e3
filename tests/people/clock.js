// Runs before a page. Frames come at once, on a clock of our own, so that no test waits or races.
// `exposures` has how long each picture was on the stage, as seen from outside the page's script.

window.clock = { now: 0, frameMs: 1000 / 60, stallMs: 0, lapses: 0 };
window.exposures = [];
window.verdicts = [];
let drawnAt = null;

const realFrame = requestAnimationFrame;
const realTimeout = setTimeout;
const isPages = () => new Error().stack.includes("nextFrame");
window.requestAnimationFrame = (then) => {
  if (!isPages()) return realFrame(then);
  if (window.realClock) return realFrame((now) => then((clock.now = now)));
  clock.now += clock.frameMs;
  if (drawnAt !== null) [clock.now, clock.stallMs] = [clock.now + clock.stallMs, 0];
  const channel = new MessageChannel();
  channel.port1.onmessage = () => then(clock.now);
  channel.port2.postMessage(0);
};
// The time to answer runs out only when a test asks for that.
window.setTimeout = (then, ms) => {
  if (ms !== 1200) return realTimeout(then, ms);
  if (clock.lapses-- > 0) return realTimeout(then);
};

const canvas = CanvasRenderingContext2D.prototype;
const { drawImage, clearRect } = canvas;
canvas.drawImage = function (...rest) {
  if (this.canvas.id === "picture") drawnAt = clock.now;
  drawImage.apply(this, rest);
};
canvas.clearRect = function (...rest) {
  if (drawnAt !== null) exposures.push(clock.now - drawnAt);
  drawnAt = null;
  clearRect.apply(this, rest);
};

addEventListener("DOMContentLoaded", () => {
  const verdict = document.getElementById("verdict");
  const noting = () => verdict.textContent && verdicts.push(verdict.textContent);
  new MutationObserver(noting).observe(verdict, { childList: true });
});

/** The next screen or phase that waits for a press. */
window.nextStep = async () => {
  for (;;) {
    const { screen } = document.body.dataset;
    const step = screen === "trial" ? document.getElementById("trial").dataset.phase : screen;
    if (![undefined, "loading", "waiting", "feedback"].includes(step)) return step;
    await new Promise((then) => realTimeout(then, 5));
  }
};
