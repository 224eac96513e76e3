// The server's replies, with their types.

import { events } from "../channel.js";

/** @import { Failure, FrameReply, Replies, SceneReply, State } from "./types.js" */
/** @typedef {FrameReply & { state: State }} Frame */

/**
 * @template {keyof Replies} Type
 * @param {Type} type
 * @param {(reply: (Replies[Type] | Failure) & { id: number | null }) => void} listener
 */
export function onReply(type, listener) {
  events.addEventListener(type, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}

/**
 * A refused frame never gets here.
 * @param {(frame: Frame) => void} listener
 */
export function onFrame(listener) {
  onReply("frame", (frame) => listener(/** @type {Frame & { id: null }} */ (frame)));
}

/**
 * For each scene that is painted, with its answers or ahead of them.
 * @param {(scene: SceneReply & { state: State }) => void} listener
 */
export function onScene(listener) {
  onReply("scene", (scene) =>
    listener(/** @type {SceneReply & { state: State, id: null }} */ (scene)),
  );
}
