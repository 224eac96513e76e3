// The live connection. A frame is a scene with the models' answers; when one lands, the newest state goes out.
// While states come faster than frames, the server may answer approximately. The last is redone.
// While frames are slow, the scene goes ahead of them.

import { one, setText } from "./dom.js";
import { createScenes } from "./live/scenes.js";
import { complain } from "./notices.js";
import { onUpdate, page, update } from "./store.js";

const REST = 100; // Milliseconds without a change, after which a drag has stopped.

export const events = new EventTarget();
let socket;
let inFlight = [];
let lastFrame = 0;
let painted = null;
let approximate = false;
let startWasRefused = false;
let restTimer;
const waiting = [];
let lastQuestion = 0;
const newestQuestions = {};

export const announce = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
const isCurrent = (shown) => shown?.state === page.state && shown?.view === page.view;
const scenes = createScenes(send, announce);

export function send(request) {
  const open = socket?.readyState === WebSocket.OPEN;
  if (open) socket.send(JSON.stringify(request));
  return open;
}

/** Resolves to the request's answer. A newer request of its type leaves it unanswered for good. */
export function question(request) {
  const id = (newestQuestions[request.type] = lastQuestion += 1);
  return new Promise((resolve, reject) => {
    const lost = () => reject(Object.assign(new Error("No connection to the server."), { lost: true }));
    if (!send({ ...request, id })) return lost();
    const over = new AbortController();
    const { signal } = over;
    const hear = ({ detail: answer }) => {
      if (answer.id >= id) over.abort();
      if (answer.id === id && id === newestQuestions[request.type]) answer.error ? reject(new Error(answer.error)) : resolve(answer);
    };
    events.addEventListener(request.type, hear, { signal });
    events.addEventListener("closed", lost, { signal, once: true });
  });
}

/** Resolves to the state and view on screen, once it is exact and no newer frame is on its way. */
export function settled() {
  if (approximate && !inFlight.length) sendFrame(false);
  return inFlight.length ? new Promise((resolve) => waiting.push(resolve)) : Promise.resolve(painted);
}

/** For work that needs no answers. Slow models would hold it up until the user has moved on. */
export function settledScene() {
  if (scenes.isShown()) return Promise.resolve({ state: page.state, view: page.view });
  const over = new AbortController();
  return new Promise((resolve) => {
    const look = () => scenes.isShown() && resolve({ state: page.state, view: page.view });
    for (const type of ["scene", "refused"]) events.addEventListener(type, look, { signal: over.signal });
    settled().then(() => resolve(scenes.shown()));
  }).finally(() => over.abort());
}

function requestFrame(behind = false) {
  if (inFlight.length) {
    // In a quick drag, the server renders a second frame while its models answer the first.
    const [first, second] = inFlight;
    if (approximate && !second && first.quick && !isCurrent(first) && first.view === page.view) sendFrame(true);
  } else if (!isCurrent(painted)) {
    sendFrame((behind || approximate) && page.view === painted?.view);
  } else if (approximate) {
    clearTimeout(restTimer);
    restTimer = setTimeout(() => inFlight.length || sendFrame(false), waiting.length ? 0 : REST);
  } else announce("rest", painted); // A change may be refused, or taken back at once.
  scenes.follow(inFlight.length > 0);
}

function sendFrame(quick) {
  clearTimeout(restTimer);
  const wanted = { state: page.state, view: page.view, quick, id: (lastFrame += 1) };
  if (!send({ type: "frame", ...wanted, pinned: page.pinned })) return;
  inFlight.push({ ...wanted, turn: scenes.nextTurn() });
  if (inFlight.length === 1) scenes.startWaiting();
}

function showWaiting(text) {
  setText(one("#connection"), text);
  one("#page").classList.toggle("waiting", Boolean(text));
}

function land(sent) {
  inFlight = inFlight.filter((other) => other !== sent);
  scenes.stopWaiting();
  if (inFlight.length) scenes.startWaiting();
  return sent;
}

function releaseWaiting() {
  const exactIsDue = approximate && socket.readyState === WebSocket.OPEN;
  if (!inFlight.length && !exactIsDue) for (const resolve of waiting.splice(0)) resolve(painted);
}

function receiveBytes(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const reply = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  reply.bytes = new Uint8Array(buffer, 4 + length);
  return reply.rows ? receiveFrame(reply) : scenes.receive(reply);
}

function receiveFrame(reply) {
  const sent = land(inFlight[0]);
  // The server fills in what the view left open, such as the strongest channels.
  const unchanged = JSON.stringify(reply.view) === JSON.stringify(sent.view);
  painted = { state: sent.state, view: unchanged ? sent.view : reply.view };
  approximate = reply.approximate.includes(true);
  if (!unchanged && page.view === sent.view) update({ view: painted.view }, "server");
  // Before painting, so that the server works on the next frame meanwhile.
  if (!isCurrent(painted) || approximate) requestFrame(true);
  const frame = { ...reply, ...painted };
  scenes.answered(frame, sent.turn);
  announce("frame", frame);
  releaseWaiting();
}

/** What changed while the refused state was on its way is kept, and tried next. */
function withLaterChanges(sound, refused) {
  const later = Object.entries(page.state).filter(([name, value]) => value !== refused[name]);
  return later.length ? { ...sound, ...Object.fromEntries(later) } : sound;
}

/** Left to its frame, the refusal would come late, and take back all that the models had yet to answer. */
function refuseScene({ error }) {
  const sent = scenes.receive(null);
  if (!sent || !scenes.shown() || inFlight.some(({ state }) => state === sent.state)) return;
  const state = withLaterChanges(scenes.shown().state, sent.state);
  if (JSON.stringify(state) === JSON.stringify(page.state)) return; // It has been taken back.
  complain(error);
  update({ state }, "server");
  announce("refused");
}

function refuseFrame({ id, error }) {
  const sent = land(inFlight.find((frame) => frame.id === id));
  complain(error);
  announce("refused");
  if (sent.state === painted?.state && sent.view === painted.view) approximate = false; // No exact one will come.
  const sound = inFlight.find((frame) => frame.id < id) ?? painted ?? page.config.start;
  let state = withLaterChanges(sound.state, sent.state);
  if (scenes.accepts(sent.state) && !painted) state = page.state; // Only the models are missing.
  // Without any models to go back to, a choice stays, so that both rows can be changed in turn.
  startWasRefused ||= sent.view === page.config.start.view;
  const view = page.view === sent.view && (painted || !startWasRefused) ? sound.view : page.view;
  if (state !== sent.state || view !== sent.view) update({ state, view }, "server");
  scenes.follow(inFlight.length > 0);
  scenes.tell();
  releaseWaiting();
}

function open() {
  const address = new URL("_perturber/live", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    showWaiting("");
    send({ type: "status" });
    requestFrame();
  };
  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) return receiveBytes(data);
    const message = JSON.parse(data);
    if (message.type === "scene") return refuseScene(message);
    return message.type === "frame" ? refuseFrame(message) : announce(message.type, message);
  };
  socket.onclose = () => {
    inFlight = [];
    scenes.disconnected();
    showWaiting("No connection to the server. Trying again…");
    announce("closed");
    releaseWaiting();
    setTimeout(open, 1000);
  };
}

export function connect() {
  open();
  onUpdate(() => requestFrame());
}
