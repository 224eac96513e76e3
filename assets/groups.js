// Each row's menu of neurons: rankings on this frame, computed groups, and the user's own.

import { compare, pinnedFrame } from "./changes.js";
import { events } from "./channel.js";
import { all, element, one, setText } from "./dom.js";
import { offerUndo } from "./keeping/deletions.js";
import { shareList } from "./keeping/other_tabs.js";
import { complain, notify } from "./notices.js";
import { ask } from "./requests.js";
import { onUpdate, page, update } from "./store.js";
import { baseOf, setNeurons, showRanked } from "./views.js";

let own = [];
let tellOtherTabs;
const actions = new WeakMap();

const shows = (row, group) => group.layer === row.layer && String(group.channels) === String(row.channels);

async function rank(place, pick) {
  const { layer } = page.view.rows[place];
  const { layers, drift } = pick(await compare());
  if (layers[layer].length) showRanked(place, layers[layer]);
  else notify(drift[layer] === null ? `The maps of ${layer} are not all numbers.` : `No neuron of ${layer} differs.`);
}

function keepAs(row) {
  const dialog = one("#naming");
  const [name, problem] = [one("input", dialog), one(".problem", dialog)];
  const [cancel, keep] = all("button", dialog);
  name.value = "";
  setText(problem, "");
  name.oninput = () => setText(problem, "");
  cancel.onclick = () => dialog.close();
  keep.onclick = () =>
    change("groups/keep", { base: baseOf(row), name: name.value, layer: row.layer, channels: row.channels }).then(
      () => dialog.close(),
      (error) => setText(problem, error.message),
    );
  // A handler that returned false would swallow every other key.
  name.onkeydown = ({ key }) => {
    if (key === "Enter") keep.click();
  };
  dialog.showModal();
}

async function change(route, group) {
  list(await ask(route, group));
  tellOtherTabs();
}

function list({ groups }) {
  if (JSON.stringify(groups) === JSON.stringify(own)) return; // A menu may be open.
  own = groups;
  if (page.view) refresh();
}

async function forget(group) {
  await change("groups/forget", group);
  offerUndo(`The group “${group.name}” is deleted.`, () => change("groups/keep", group));
}

function fillMenu(menu, place) {
  const { rows } = page.view;
  const row = rows[place];
  const option = (text, action, properties = {}) => {
    const made = element("option", { text, ...properties });
    actions.set(made, action);
    return made;
  };
  const [computed, mine] = [page.config.groups, own].map((some) => some.filter((g) => g.base === baseOf(row)));
  const current = [...mine, ...computed].find((group) => shows(row, group));
  const published = computed.filter((group) => group.credit && group.layer === row.layer);
  const listed = (group) =>
    option(group.name, () => setNeurons(place, { layer: group.layer, channels: group.channels }), {
      selected: group === current,
    });
  const sections = {
    "In this layer": [
      option("Strongest on this frame", () => setNeurons(place, { channels: [] })),
      option("Changed most since the pin", () => rank(place, ({ moved }) => moved[place]), {
        disabled: !pinnedFrame(),
      }),
      option("Most different between the models", () => rank(place, ({ between }) => between), {
        disabled: baseOf(rows[0]) !== baseOf(rows[1]),
      }),
    ],
    "Computed for a class": computed.filter((group) => group.object).map(listed),
    "Computed families": computed.filter((group) => !group.object && !group.credit).map(listed),
    [`Families of this layer (${published[0]?.credit})`]: published.map(listed),
    Yours: [
      ...mine.map(listed),
      mine.includes(current)
        ? option(`Delete “${current.name}”`, () => forget(current))
        : option("Keep these as a group…", () => keepAs(row), { disabled: !row.channels.length }),
    ],
  };
  menu.replaceChildren(
    option("Choose…", () => {}, { hidden: true, selected: !current }),
    ...Object.entries(sections).filter(([, options]) => options.length).map(([label, options]) => element("optgroup", { label }, ...options)),
  );
}

const refresh = () => all("select.group").forEach(fillMenu);

function followObject() {
  const { view, state } = page;
  const rows = view.rows.map((row) => {
    const groups = page.config.groups.filter((group) => group.object && group.base === baseOf(row));
    const its = groups.find((group) => group.object === state.object);
    const follows = its && !shows(row, its) && groups.some((group) => shows(row, group));
    return follows ? { ...row, layer: its.layer, channels: its.channels } : row;
  });
  if (rows.some((row, place) => row !== view.rows[place])) update({ view: { ...view, rows } }, "server");
}

export function bindGroups() {
  for (const menu of all("select.group")) {
    menu.onchange = async () => {
      const action = actions.get(menu.selectedOptions[0]);
      refresh();
      await Promise.resolve(action()).catch(complain);
    };
  }
  onUpdate((before) => page.view.rows !== before.view?.rows && refresh());
  // A row that shows an object's own group follows the object, unless rows came with it, as in a link.
  onUpdate((before, cause) => {
    if (cause !== "user" || page.state.object === before.state.object || page.view.rows !== before.view.rows) return;
    queueMicrotask(followObject); // Once every listener has heard of this change.
  });
  events.addEventListener("pin", refresh);
  const load = () => ask("groups", {}).then(list);
  tellOtherTabs = shareList("groups", load);
  load().catch(complain);
}
