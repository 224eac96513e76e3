// Try on all photos: the present sliders on the whole set, as they stand or along one of them.

import { events, settled } from "../channel.js";
import { element, one } from "../dom.js";
import { job, rangeFields, showTab } from "../evidence.js";
import { onUpdate, page } from "../store.js";
import { sameModel, titleOf } from "../views.js";
import { onPhotoSet, photoSet, shared } from "./photo_set.js";
import { resultsIn } from "./results.js";
import { counted, countOf } from "./wording.js";

/** @import { Range, State, TrialReply, TrialRequest, View } from "../messages/types.js" */
/** @typedef {Omit<TrialRequest, "type">} Asked */

/**
 * Plot the accuracy along a factor, over its whole range unless the ends are given.
 * @type {(along: Range | { name: string }) => Promise<void>}
 */
export let plotAccuracy;

/** @param {HTMLElement} box */
function alongPicker(box) {
  const { factors, subject_factors } = page.config;
  const menu = element("select", {
    ariaLabel: "What to try",
    ariaDescription: "The sliders as they stand, or a plot along one of them.",
  });
  menu.append(new Option("as they stand", ""));
  for (const [name, { kind, title }] of Object.entries(factors)) {
    const isPlotted = ["number", "choice", "backdrop"].includes(kind);
    if (isPlotted && !subject_factors.includes(name))
      menu.append(new Option(`along ${title.toLowerCase()}`, name));
  }
  const range = rangeFields();
  box.append("Sliders", menu, range.box);
  /** @param {Range | { name: string }} along */
  const choose = (along) => {
    menu.value = along.name;
    range.reset(along.name, "low" in along ? along : undefined);
  };
  choose({ name: "" });
  menu.onchange = () => choose({ name: menu.value });
  onPhotoSet(() => {
    for (const option of menu.options) {
      option.hidden = option.disabled = Boolean(photoSet?.ignored.includes(option.value));
    }
  });
  return { choose, read: () => (menu.value ? range.read(menu.value) : null) };
}

/**
 * Why these results no longer match the page, or nothing.
 * @param {Asked} asked
 * @param {TrialReply} reply
 */
function mismatch(asked, { ignored }) {
  const { state, view } = page;
  if (asked.view.rows.some((row, at) => !sameModel(row, view.rows[at]))) {
    return "The models have changed since";
  }
  const now = shared(state);
  const differs = (/** @type {string} */ name) => now[name] !== asked.state[name];
  const hasMoved = Object.keys(now).some((name) => differs(name) && !ignored.includes(name));
  return hasMoved ? "The sliders have moved since" : "";
}

export function bindTrial() {
  const along = alongPicker(one("#trial-along"));
  /** @type {Asked} */
  let asked;
  /** @type {{ asked: Asked, reply: TrialReply } | null} */
  let shown = null;

  const results = resultsIn("trial", (point) => {
    if (!shown) return;
    // A trial that was stopped stays so.
    const most = trial.isRunning() ? shown.asked.most : shown.reply.done;
    start({ ...shown.asked, point, most });
  });
  const markStale = () => shown && results.markStale(mismatch(shown.asked, shown.reply));

  /** @param {TrialReply} reply */
  function show(reply) {
    // Each reply lists only the photos that are new.
    const photos = shown?.asked === asked ? shown.reply.photos : [];
    for (const photo of reply.photos) photos.push(photo);
    shown = { asked, reply: { ...reply, photos } };
    const names = reply.models.map(({ name }) => titleOf(name));
    const { done, total, axis, unit } = reply;
    const whole = photoSet?.count ?? total;
    results.show(shown.reply, names, total < whole);
    markStale();
    if (done < total) return `${counted(done)} of ${countOf(whole, unit)}, in random order`;
    return `Click ${axis ? `a point for its ${unit}s, and ` : ""}a ${unit} for its neurons.`;
  }

  const trial = job("trial", {
    label: "Try from here",
    outlastsCard: true,
    restart,
    show,
    clear() {
      shown = null;
      results.clear();
    },
    // Its figures are final for the photos so far.
    cancelled: () => shown?.asked === asked && start({ ...asked, most: shown.reply.done }),
  });

  /** @param {Asked} request */
  function start(request) {
    asked = request;
    trial.start(request);
  }

  /** @param {{ state: State, view: View } | null} frame */
  function restart(frame) {
    if (!frame || !photoSet) return;
    start({ set: photoSet.key, state: shared(frame.state), view: frame.view, along: along.read() });
  }

  plotAccuracy = async (range) => {
    along.choose(range);
    trial.note("Waiting for the models…");
    showTab("trial");
    restart(await settled());
  };
  one("#photos-try").onclick = () => plotAccuracy({ name: "" });
  one("#trial-along").onchange = async () => restart(await settled());
  onUpdate(markStale);
  const followSet = () => {
    one("#no-photos").hidden = Boolean(photoSet);
    one("#trial-tab .progress").hidden = !photoSet;
    if (asked?.set !== photoSet?.key) trial.drop("Move a slider, and try it on all photos.");
  };
  onPhotoSet(followSet);
  followSet();
  events.addEventListener("tab", (event) => {
    const { detail: tab } = /** @type {CustomEvent} */ (event);
    one("#page").classList.toggle("with-results", ["trial", "scan"].includes(tab));
  });
}
