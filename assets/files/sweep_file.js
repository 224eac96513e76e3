// Fetches a sweep's file, under a progress bar that can cancel it.

import { events, send } from "../channel.js";
import { showProgress } from "../notices.js";

/** @import { Failure, SweepFileReply, SweepFileRequest } from "../messages/types.js" */

let lastId = 0;

/**
 * Resolves to null if the user cancels.
 * @param {SweepFileRequest} request
 * @param {string} name
 * @returns {Promise<Blob | null>}
 */
export function sweepFile(request, name) {
  const [id, over] = [++lastId, new AbortController()];
  const { signal } = over;
  return new Promise((resolve, reject) => {
    const lost = () => reject(new Error(`No connection to the server, so ${name} was not made.`));
    if (!send({ ...request, id })) return lost();
    const progress = showProgress(`Making ${name}`, () => {
      send({ type: "cancel", of: request.type });
      resolve(null);
    });
    signal.onabort = progress.close;
    const hear = (/** @type {Event} */ event) => {
      /** @type {(SweepFileReply | Failure) & { id: number }} */
      const reply = /** @type {CustomEvent} */ (event).detail;
      if (reply.id !== id) return;
      if ("error" in reply) reject(new Error(reply.error));
      else if (reply.file)
        resolve(new Blob([Uint8Array.from(atob(reply.file), (byte) => byte.charCodeAt(0))]));
      else if (reply.done < reply.total) progress.advance(reply.done / reply.total);
      else progress.stall(`Packing ${name}`);
    };
    events.addEventListener(request.type, hear, { signal });
    events.addEventListener("closed", lost, { signal });
  }).finally(() => over.abort());
}
