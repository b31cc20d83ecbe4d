// The field that narrows a list to one person or thing, by name or by id.
/** @import { Page } from "../types.js" */
import { fill, h } from "./dom.js";
import { searcher } from "./search.js";

/** @typedef {{ key: string | null, name: string | null }} Named */

/** Keeps an id in `filter`. It takes an id, or words that fit one of those given to `offer`.
 * @param {Page} page @param {string} filter @param {string} label */
export function nameFilter(page, filter, label) {
  /** @type {Named[]} */
  let offered = [];
  const suggestions = h("datalist", { id: `${filter}-suggestions` });
  function choose() {
    const typed = input.value.trim();
    const matches = searcher(typed);
    const found = offered.filter(({ key, name }) => matches(name, key));
    input.value = typed && found.length === 1 && !offered.some(({ key }) => key === typed) ? `${found[0].key}` : typed;
    page.set({ [filter]: input.value });
  }
  const input = h("input", {
    type: "search",
    list: suggestions.id,
    value: page.get(filter),
    placeholder: label,
    "aria-label": label,
    onchange: choose,
    oninput: () => input.value || choose(),
  });
  page.on([filter], () => (input.value = page.get(filter)));
  return {
    nodes: [input, suggestions],
    /** @param {Named[]} rows */
    offer(rows) {
      offered = rows;
      fill(
        suggestions,
        rows.slice(0, 1000).map(({ key, name }) => h("option", { value: key }, name)),
      );
    },
  };
}
