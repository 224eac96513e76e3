import { all, element, one, returnFocus } from "./dom.js";
import { onUpdate } from "./store.js";

let workedOn = document.body; // What had the focus when the last notice came.

function dismiss(notice) {
  const hadFocus = notice.contains(document.activeElement);
  notice.remove();
  if (hadFocus) returnFocus(workedOn);
}

function show(className, text, closeLabel, onClose, ...extras) {
  const ariaDescription = onClose ? "Stop this work." : "Dismiss this notice.";
  const close = element("button", { className: "icon close", ariaLabel: closeLabel, ariaDescription });
  const notice = element("div", { className }, element("p", { textContent: text }), ...extras, close);
  close.onclick = () => {
    dismiss(notice);
    onClose?.();
  };
  if (!one("#notices:focus-within")) workedOn = document.activeElement;
  one("#notices").append(notice);
  return notice;
}

/**
 * A `lasting` notice stays until it is closed; any other gives way to the next, or to time.
 * An `offer` is a button's text and what it does.
 */
export function notify(text, { problem = false, lasting = false, beside = false, offer = null } = {}) {
  if (!beside) for (const old of all("#notices .passing")) dismiss(old);
  const buttons = offer ? [element("button", { textContent: offer.text, ariaDescription: text })] : [];
  const notice = show("notice", text, "Close", null, ...buttons);
  notice.classList.toggle("problem", problem);
  notice.classList.toggle("passing", !lasting);
  for (const button of buttons) {
    button.onclick = () => {
      dismiss(notice);
      offer.act();
    };
  }
  if (!lasting) setTimeout(() => dismiss(notice), 6000 + 80 * text.length);
  return notice;
}

export function showProgress(text, cancel) {
  const bar = element("progress", { value: 0 });
  const notice = show("notice busy", text, "Cancel", cancel, bar);
  return {
    advance: (share) => (bar.value = share),
    /** For work whose end cannot be foreseen. */
    stall(doing) {
      bar.removeAttribute("value");
      one("p", notice).textContent = doing;
    },
    close: () => dismiss(notice),
  };
}

export const complain = (error) => notify(error.message ?? error, { problem: true }).classList.add("complaint");

/** Those from before the user's last action, or `every` one. One that came during a drag has yet to be read. */
export function dropComplaints(every = false) {
  for (const notice of all(`#notices .complaint${every ? "" : ".old"}`)) dismiss(notice);
}

export function bindNotices() {
  const age = () => all("#notices .complaint").forEach((notice) => notice.classList.add("old"));
  for (const type of ["pointerdown", "keydown", "input", "change", "drop", "paste", "hashchange"]) addEventListener(type, age, true);
  onUpdate((_, cause) => cause === "server" || dropComplaints());
}
