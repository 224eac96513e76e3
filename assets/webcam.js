// The webcam as the photo. The next frame is taken when the last has been painted.

import { settled } from "./channel.js";
import { element } from "./dom.js";
import { complain, notify } from "./notices.js";
import { ask, post } from "./requests.js";
import { page, setFactors } from "./store.js";

const SIDE = 448;
const CAUSES = {
  NotAllowedError: "The browser was not allowed to use the webcam.",
  NotFoundError: "The browser finds no webcam.",
  NotReadableError: "The webcam cannot be read. Is another program using it?",
};

let stop = null; // While it is live.

/** The server forgets the webcam's frames as new ones come, unless it is told that one is in use. */
export function spareFrame(photo) {
  if (photo?.endsWith(":webcam.jpg")) ask("webcam/spare", { reference: photo }).catch(() => {}); // The page says if the server has gone.
}

/** For work on one frame, which each new frame would cancel or hold up. */
export function holdStill(state) {
  spareFrame(state?.photo);
  if (!stop) return;
  stop();
  notify("The webcam has stopped, since this needs a still frame.");
}

async function connect() {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the webcam only on localhost or over HTTPS.");
  return navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The webcam does not start: ${error.message}`);
  });
}

/** The central square. It is not mirrored, so that the models see what the camera does. */
function snapshot(video, canvas) {
  const side = Math.min(video.videoWidth, video.videoHeight);
  const [left, top] = [(video.videoWidth - side) / 2, (video.videoHeight - side) / 2];
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(video, left, top, side, side, 0, 0, SIDE, SIDE);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
}

/** Runs until it is not `wanted`, the camera goes, or something else changes the photo. */
async function film(stream, wanted) {
  const video = element("video", { srcObject: stream, muted: true, playsInline: true });
  const canvas = element("canvas", { width: SIDE, height: SIDE });
  await video.play();
  let photo = page.state.photo;
  const going = () => wanted() && stream.active && page.state.photo === photo;
  while (going()) {
    const { reference } = await post("webcam?name=webcam", { body: await snapshot(video, canvas) });
    if (!going()) break;
    setFactors({ photo: (photo = reference) });
    await Promise.all([settled(), new Promise((resolve) => setTimeout(resolve, 30))]);
  }
  spareFrame(photo); // An undo may return to it.
}

export function bindWebcam(button) {
  let run = null;
  const show = () => {
    button.ariaPressed = String(Boolean(run));
    stop = run && button.onclick;
  };
  button.onclick = async () => {
    const own = (run = run ? null : {});
    show();
    if (!own) return;
    let stream;
    try {
      await film((stream = await connect()), () => run === own);
    } catch (error) {
      complain(error);
    }
    for (const track of stream?.getTracks() ?? []) track.stop();
    if (run === own) run = null;
    show();
  };
  show();
}
