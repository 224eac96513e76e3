// After a restart the page goes on with its scene, less whatever only the old server had.

import { events } from "./channel.js";
import { dropComplaints, notify } from "./notices.js";
import { hasPlugins } from "./panels/plugins.js";
import { ask } from "./requests.js";
import { changed, page, update } from "./store.js";

const aSecond = () => new Promise((resolve) => setTimeout(resolve, 1000));

async function onceBack() {
  let notice;
  for (;;) {
    await aSecond();
    try {
      const answer = await ask("lacking", { state: hasPlugins() ? {} : page.state });
      notice?.remove();
      return answer;
    } catch (error) {
      if (error.status === 403) notice ??= notify(error.message, { problem: true, lasting: true });
    }
  }
}

async function resume() {
  const { factors, offered, has_plugins } = await onceBack();
  const known = Object.keys(page.config.models);
  // The menus were laid out for other models, or a plugin may have changed. The address holds the scene.
  if (String(offered) !== String(known) || has_plugins || hasPlugins()) return location.reload();
  dropComplaints(true); // They are about the lost connection, or the lost files.
  const defaults = factors.map((name) => [name, page.config.defaults[name]]);
  // A new state, even an equal one, brings a frame, and with it the pictures that were under way.
  update({ state: changed(page.state, Object.fromEntries(defaults)) }, "server");
  if (factors.length) notify(`The server no longer has this scene's ${factors.join(" and ")}. The rest is as it was.`, { lasting: true });
}

export function bindReconnect() {
  let resuming = null;
  events.addEventListener("closed", () => (resuming ??= resume().finally(() => (resuming = null))));
}
