import { all, element, one } from "./dom.js";

/** A `lasting` notice stays until it is closed; any other gives way to the next, or to time. */
export function notify(text, { problem = false, lasting = false } = {}) {
  for (const old of all("#notices .passing")) old.remove();
  const close = element("button", { className: "icon close", ariaLabel: "Close" });
  const notice = element("div", { className: "notice" }, element("p", { textContent: text }), close);
  notice.classList.toggle("problem", problem);
  notice.classList.toggle("passing", !lasting);
  close.onclick = () => notice.remove();
  one("#notices").append(notice);
  if (!lasting) setTimeout(() => notice.remove(), 6000 + 80 * text.length);
}

export const complain = (error) => notify(error.message ?? error, { problem: true });
