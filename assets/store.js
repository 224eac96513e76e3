// This tab's state and view. Both are replaced, never changed, so that `===` tells what is new.

export const page = { config: null, state: null, view: null, pinned: null };
const listeners = [];

/**
 * `cause` is "user", "attack" (a new overlay), "attack goes on" (a later one), "server" (a correction),
 * "history" (undo or redo), "scenario" (one is opened) or "play" (it plays itself).
 */
export function update(changes, cause = "user") {
  const before = { state: page.state, view: page.view };
  Object.assign(page, changes);
  if (page.state !== before.state) page.state = filled(page.state);
  for (const listener of listeners) listener(before, cause);
}

/** The key under which the server lists an opened frame's plugins that it cannot run. */
export const UNUSABLE = "unusable plugins";

/** A stored state leaves out the plugins that it does not use, but each slider needs a value. */
function filled(state) {
  const { defaults } = page.config;
  return Object.keys(defaults).every((name) => name in state) ? state : { ...defaults, ...state };
}

export const onUpdate = (listener) => listeners.push(listener);
export const setView = (changes) => update({ view: { ...page.view, ...changes } });

/** The photo, object or class of stimuli that a state's truth is about. */
export const subjectOf = ({ photo, stimulus, stimulus_class, object }) =>
  photo || (stimulus === "none" ? object : `${stimulus} ${stimulus_class}`);

/** Another photo or object loses the old one's truth. */
export function changed(state, changes) {
  const sameSubject = subjectOf({ ...state, ...changes }) === subjectOf(state);
  return { ...state, ...(sameSubject ? {} : { truth: "" }), ...changes };
}

export function setFactors(changes, cause) {
  if (Object.entries(changes).some(([name, value]) => page.state[name] !== value)) {
    const dropped = [UNUSABLE, ...(page.state[UNUSABLE]?.split(" ") ?? [])];
    const kept = Object.entries(page.state).filter(([name]) => !dropped.includes(name));
    update({ state: changed(Object.fromEntries(kept), changes) }, cause);
  }
}

export function resetFactors(names) {
  setFactors(Object.fromEntries(names.map((name) => [name, page.config.defaults[name]])));
}
