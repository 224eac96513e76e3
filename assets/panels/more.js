// The title bar's menu.

import { one } from "../dom.js";

export function bindMore() {
  const [opener, menu] = [one("#show-more"), one("#more")];
  menu.popover = "auto";
  opener.popoverTargetElement = menu;
  // The switches of the views leave it open, since they are often pressed in a row.
  menu.addEventListener(
    "click",
    (/** @type {MouseEvent} */ { target }) => {
      if (target instanceof Element && target.matches("#more > button")) menu.hidePopover();
    },
    { capture: true },
  );
}
