import { followFrames, linked } from "./address.js";
import { bindAttack } from "./attack.js";
import { bindChanges } from "./changes.js";
import { connect } from "./channel.js";
import { createInputs } from "./dom.js";
import { bindEvidence } from "./evidence.js";
import { bindExports } from "./exports.js";
import { bindFactors } from "./factors.js";
import { bindFiles } from "./files.js";
import { bindGestures } from "./gestures.js";
import { bindGroups } from "./groups.js";
import { bindIndexing } from "./indexing.js";
import { notify } from "./notices.js";
import { paintReplies } from "./painting.js";
import { bindPictures } from "./pictures.js";
import { bindPortrait } from "./portrait.js";
import { bindSearch } from "./search.js";
import { page, update } from "./store.js";
import { bindSweep } from "./sweep.js";
import { bindTray } from "./tray.js";
import { bindViews } from "./views.js";

/** Dash calls this once it has laid the page out. */
export async function start(config) {
  page.config = config;
  const { state, view, notices } = config.start;
  for (const notice of notices) notify(notice, { lasting: true });
  const first = (await linked()) ?? { state, view };
  createInputs();
  bindFactors();
  bindViews();
  bindGroups();
  bindPictures();
  bindChanges();
  bindIndexing();
  bindPortrait();
  bindAttack();
  bindGestures();
  bindFiles();
  bindExports();
  bindEvidence();
  bindSweep();
  bindSearch();
  bindTray();
  paintReplies();
  followFrames();
  update(first, "server");
  connect();
}
