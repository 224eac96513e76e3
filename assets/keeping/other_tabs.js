// Keeps a list that the server holds for all tabs up to date in each of them.

/**
 * Gives the function that tells the other tabs of a change.
 * @param {string} name
 * @param {() => Promise<unknown>} reload
 */
export function shareList(name, reload) {
  const tabs = new BroadcastChannel(`perturber-${name}`);
  // The user asked for nothing, so a failure is not reported.
  const quietly = () => reload().catch(() => {});
  tabs.onmessage = quietly;
  addEventListener("focus", quietly); // The channel does not reach another browser.
  return () => tabs.postMessage("changed");
}
