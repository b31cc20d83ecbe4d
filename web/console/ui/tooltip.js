import { h } from "./dom.js";

/** @param {Element} element */
const isCut = (element) => element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight + 2;

/** Shows an element's `data-tip`, or its whole text if that is cut, while it is pointed at or focused. */
export function installTooltips() {
  const tip = h("div", { class: "tooltip", "aria-hidden": "true" });
  const hide = () => tip.remove();

  /** @param {Event} event */
  function show({ target, type }) {
    const owner = target instanceof Element && target.closest("[data-tip], .clip, td");
    if (!owner || (type === "focusin" && !owner.matches(":focus-visible"))) return hide();
    tip.textContent = owner.getAttribute("data-tip") ?? (isCut(owner) ? owner.textContent : "");
    if (!tip.textContent) return hide();
    document.body.append(tip);
    const [at, { width, height }] = [owner.getBoundingClientRect(), tip.getBoundingClientRect()];
    const left = Math.max(8, Math.min(at.left + (at.width - width) / 2, innerWidth - width - 8));
    const top = at.top > height + 14 ? at.top - height - 6 : at.bottom + 6;
    tip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
  }

  for (const type of ["pointerover", "focusin"]) addEventListener(type, show);
  for (const type of ["focusout", "scroll", "hashchange"]) addEventListener(type, hide, true);
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
}
