// Intervals that begin and end on animation frames.

/** @returns {Promise<number>} */
export function nextFrame() {
  return new Promise(requestAnimationFrame);
}

/**
 * Waits for that long, and gives the last frame's time and the usual time between frames.
 * @param {number} ms
 */
export async function waitFrames(ms) {
  const start = await nextFrame();
  const gaps = [];
  let now = start;
  do {
    const before = now;
    now = await nextFrame();
    gaps.push(now - before);
  } while (now - start < ms);
  return { now, frameMs: gaps.sort((a, b) => a - b)[gaps.length >> 1] };
}

/**
 * After a wait, draws each step and leaves it for the nearest whole number of frames.
 * Gives how long each stayed, the longest frame among them, and the time of the end.
 * @param {number} waitMs
 * @param {{ draw: () => void, ms: number }[]} steps
 */
export async function playSteps(waitMs, steps) {
  let { now, frameMs } = await waitFrames(waitMs);
  const durations = [];
  let longestFrame = 0;
  for (const { draw, ms } of steps) {
    const start = now;
    draw();
    do {
      const before = now;
      now = await nextFrame();
      longestFrame = Math.max(longestFrame, now - before);
    } while (now - start < ms - frameMs / 2);
    durations.push(now - start);
  }
  return { durations, longestFrame, end: now };
}
