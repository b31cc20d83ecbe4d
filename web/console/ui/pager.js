// Steps through a long list, a page at a time.
/** @import { Page } from "../types.js" */
import { t } from "../i18n.js";
import { iconButton } from "./controls.js";
import { h } from "./dom.js";

/** Keeps `page`, which counts from 1. @param {Page} page @param {number} size */
export function createPager(page, size) {
  let [number, count] = [1, 1];
  /** @param {number} step */
  function go(step) {
    number = Math.min(count, Math.max(1, number + step));
    page.set({ page: number > 1 ? number : "" });
  }
  const back = iconButton("left", t("Previous page"), () => go(-1));
  const forward = iconButton("right", t("Next page"), () => go(1));
  const label = h("span", { class: "muted", role: "status" });
  const node = h("div", { class: "pager count", hidden: true }, back, label, forward);

  return {
    node,
    /** The rows of the page that the address names, or else of the nearest. @template Row @param {Row[]} rows */
    slice(rows) {
      count = Math.max(1, Math.ceil(rows.length / size));
      number = Math.min(count, Math.max(1, parseInt(page.get("page")) || 1));
      node.hidden = count === 1;
      const text = t("Page {page} of {count}", { page: number, count });
      if (label.textContent !== text) label.textContent = text;
      // A button that is disabled outright would lose the focus.
      [back.ariaDisabled, forward.ariaDisabled] = [`${number === 1}`, `${number === count}`];
      return rows.slice((number - 1) * size, number * size);
    },
  };
}
