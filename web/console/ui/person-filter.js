// The field that narrows a report to one person.
/** @import { Page, Summary } from "../types.js" */
import { t } from "../i18n.js";
import { fill, h } from "./dom.js";
import { searcher } from "./search.js";

/** Keeps `user`. It takes an id, or words that fit one of the people given to `offer`. @param {Page} page */
export function personFilter(page) {
  /** @type {Summary[]} */
  let people = [];
  const suggestions = h("datalist", { id: "report-people" });
  function choose() {
    const typed = input.value.trim();
    const matches = searcher(typed);
    const found = people.filter(({ key, name }) => matches(name, key));
    input.value = typed && found.length === 1 && !people.some(({ key }) => key === typed) ? `${found[0].key}` : typed;
    page.set({ user: input.value });
  }
  const input = h("input", {
    type: "search",
    list: suggestions.id,
    value: page.get("user"),
    placeholder: t("Person's name or id"),
    "aria-label": t("Person's name or id"),
    onchange: choose,
    oninput: () => input.value || choose(),
  });
  return {
    nodes: [input, suggestions],
    /** @param {Summary[]} rows */
    offer(rows) {
      people = rows;
      fill(
        suggestions,
        rows.slice(0, 1000).map(({ key, name }) => h("option", { value: key }, name)),
      );
    },
  };
}
