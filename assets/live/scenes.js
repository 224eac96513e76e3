// Decides which scene is on the canvas. While the models are slow, it asks for scenes without them.

import { page } from "../store.js";

/** @import { SceneReply, State, View } from "../messages/types.js" */
/** @typedef {{ state: State, view: View }} Wish */
/** @typedef {SceneReply & Wish & { bytes: Uint8Array }} Scene */

const SLOW_MS = 120; // Quicker frames keep the scene and its answers together.

/**
 * @param {Wish | null} first
 * @param {Wish | null} second
 */
const sameScene = (first, second) =>
  first !== null && first.state === second?.state && first.view.saved === second.view.saved;

/**
 * It announces "scene" for each one to paint, and "behind" for whether the answers are of another.
 * @param {(request: object) => boolean} send
 * @param {(type: string, detail: unknown) => void} announce
 */
export function createScenes(send, announce) {
  let turns = 0; // Frames and scenes are numbered together, so that none paints over a later one.
  let shownTurn = 0;
  /** @type {Scene | null} */
  let shown = null;
  /** @type {Scene | null} */
  let answered = null;
  /** @type {(Wish & { turn: number }) | null} */
  let asked = null;
  /** @type {Wish | null} */
  let refused = null;
  let [isLate, wasLate, awaitsFrame] = [false, true, false];
  /** @type {number | undefined} */
  let timer;

  const wish = () => ({ state: page.state, view: page.view });
  const isAnswered = () => answered?.state === page.state && answered?.view === page.view;
  const tell = () => announce("behind", !sameScene(shown, answered) || (isLate && !isAnswered()));

  /**
   * @param {Scene} scene
   * @param {number} turn
   */
  function show(scene, turn) {
    if (turn < shownTurn && !sameScene(scene, wish())) return;
    [shown, shownTurn] = [scene, Math.max(turn, shownTurn)];
    announce("scene", scene);
  }

  /** @param {boolean} isFrameOnItsWay */
  function follow(isFrameOnItsWay) {
    awaitsFrame = isFrameOnItsWay;
    const wanted = wish();
    if (sameScene(shown, wanted)) return;
    if (answered && sameScene(answered, wanted)) {
      show(answered, ++turns); // A change was taken back, or refused.
      return tell();
    }
    if (asked || sameScene(refused, wanted) || (awaitsFrame && !isLate && !wasLate)) return;
    if (send({ type: "scene", ...wanted })) asked = { ...wanted, turn: ++turns };
  }

  return {
    follow,
    nextTurn: () => ++turns,
    tell,
    shown: () => shown,
    isShown: () => sameScene(shown, wish()),
    /** @param {State} state */
    accepts: (state) => shown !== null && refused?.state !== state,

    startWaiting() {
      timer = setTimeout(() => {
        isLate = true;
        follow(true);
        tell();
      }, SLOW_MS);
    },

    stopWaiting() {
      clearTimeout(timer);
      [isLate, wasLate] = [false, isLate];
    },

    /**
     * @param {Scene} frame
     * @param {number} turn
     */
    answered(frame, turn) {
      answered = frame;
      show(frame, turn);
      tell();
    },

    /**
     * Gives what was asked for.
     * @param {(SceneReply & { bytes: Uint8Array }) | null} reply Null if it was refused.
     */
    receive(reply) {
      if (!asked) return null;
      const { turn, ...sent } = asked;
      asked = null;
      if (!reply) refused = sent;
      // First, so that the server renders the next one while this one is painted.
      if (!sameScene(sent, wish())) follow(awaitsFrame);
      if (reply) show({ ...reply, ...sent }, turn);
      follow(awaitsFrame);
      tell();
      return sent;
    },

    disconnected() {
      clearTimeout(timer);
      asked = refused = null;
    },
  };
}
