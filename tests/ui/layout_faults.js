// What sticks out of its card or of the window, overlaps its neighbour, or is too small to use.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((part) =>
    part.checkVisibility({ visibilityProperty: true }) && !part.closest("dialog, #more"));
  const box = (part) => part.getBoundingClientRect();
  const { scrollWidth, scrollHeight } = document.documentElement;
  const faults = scrollWidth > innerWidth || scrollHeight > innerHeight ? ["The page scrolls"] : [];
  const slack = innerWidth / 400;
  // What has scrolled out of a list is not in anything's way. A curve clips its own button.
  const inSight = (part, list = part.closest(".flipped, #scan-ranking")) => !list || box(part).bottom <= box(list).bottom;
  const controls = all("button, select, input, textarea").filter((part) => inSight(part) && !part.closest(".curve"));
  for (const part of [...controls, ...all(".predictions li, #scenario p, figcaption, #changes h2, #minimal-tab li")]) {
    const [inner, outer] = [box(part), box(part.closest("[data-group], #minimal-tab section, .card, #page"))];
    const inside = inner.left >= outer.left - 1 && inner.right <= outer.right + 1
      && inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + slack;
    // A slider's thumb reaches into the gutter.
    if (!inside && !part.matches(".line [type=range]")) faults.push(`Outside: ${part.outerHTML}`);
  }
  for (const [at, control] of controls.entries()) {
    const a = box(control);
    if (a.width < (control.matches("button, #exports, [type=color], [type=checkbox]") ? 12 : 26)) {
      faults.push(`Narrow: ${control.outerHTML}`);
    }
    if (a.height < 0.6 * parseFloat(getComputedStyle(document.body).fontSize)) faults.push(`Low: ${control.outerHTML}`);
    const covers = (b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1.6 * slack
      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1.6 * slack;
    if (controls.slice(at + 1).map(box).some(covers)) faults.push(`Covered: ${control.outerHTML}`);
  }
  for (const list of all("#groups")) if (list.scrollHeight > list.clientHeight + 1) faults.push("The controls scroll");
  for (const notice of all(".notice")) {
    const [a, b] = [box(notice), box(document.querySelector("#scene"))];
    if (a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom) faults.push("A notice is off the scene");
  }
  for (const top of all(".predictions li:first-child .label")) {
    if (top.scrollHeight > top.clientHeight + 3) faults.push(`Cut off: ${top.textContent}`);
  }
  for (const menu of all(".model-name")) {
    const [ruler, style] = [new OffscreenCanvas(1, 1).getContext("2d"), getComputedStyle(menu)];
    ruler.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    const room = menu.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    if (ruler.measureText(menu.selectedOptions[0].text).width > room + 3) faults.push(`Cut off: ${menu.value}`);
  }
  for (const name of all(".line .name, header button, #invitation, .predictions .label")) {
    if (name.scrollWidth > name.clientWidth + 1) faults.push(`Cut off: ${name.textContent}`);
  }
  return faults.map((fault) => fault.slice(0, 160));
}
