// Says why a page shows less than its filters ask for.
/** @import { Page } from "../types.js" */
import { departmentName, departments, me, onDirectoryChange, oversees } from "../directory.js";
import { t } from "../i18n.js";
import { fill, h } from "./dom.js";
import { empty, note } from "./layout.js";
import { RANGE_FILTERS, hasDates } from "./range.js";

/** What stands in place of an empty roster, if the filter names no department. @param {Page} page */
export function missingDepartment(page) {
  const id = page.get("department");
  if (!id || departments.has(id)) return null;
  return empty("search", t("There is no department “{id}”", { id }), t("It may have been deleted. Choose another."));
}

/** @param {Page} page @param {string[]} filters @param {() => string} words "" when there is nothing to say
 * @param {"plain" | "locked"} [tone] */
export function filterNote(page, filters, words, tone = "plain") {
  const node = h("div", { role: "status" });
  function draw() {
    const text = words();
    node.hidden = !text;
    fill(node, text && note(tone, text));
  }
  draw();
  page.on(filters, draw);
  onDirectoryChange(page.signal, draw);
  return node;
}

/** Tells a supervisor that the history asked for is not theirs to see. @param {Page} page */
export const accessNote = (page) =>
  filterNote(page, ["department"], () => {
    const department = page.get("department");
    if (me.role !== "supervisor") return "";
    if (!me.departments.length) return t("You oversee no department, so other people's time is not shown.");
    if (!department || oversees({ department })) return "";
    const name = departmentName(department);
    return t("You do not oversee {name}. Only time in your departments is shown.", { name });
  });

/** Says that the dates in the address were passed over. @param {Page} page */
export const datesNote = (page) =>
  filterNote(page, RANGE_FILTERS, () =>
    (page.get("from") || page.get("to")) && !hasDates(page)
      ? t("The link's dates were not used. A range needs a first and a last day, in the years 1970 to 2999.")
      : "",
  );
