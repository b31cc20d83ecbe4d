// How a report's rows are grouped: the choices, and the table whose first column names each group.
/** @import { Group, Page, Query } from "../types.js" */
/** @import { Choices } from "../ui/controls.js" */
/** @import { Column } from "../ui/table.js" */
import { lockedBadge } from "../corrections/lock.js";
import { isLocked } from "../corrections/rules.js";
import { t } from "../i18n.js";
import { personName } from "../names.js";
import { addDays, formatDate, formatDates } from "../time.js";
import { segmentedFilter } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { person } from "../ui/presence.js";
import { createTable } from "../ui/table.js";

/** By their `group_by`. @type {Choices} */
export const GROUPS = [
  ["user", t("Person")],
  ["department", t("Department")],
  ["position", t("Position")],
  ["date", t("Date")],
  ["week", t("Week")],
  ["month", t("Month")],
];

/** The groups whose keys are dates, each with the way to write one. @type {Map<string, (key: string) => string>} */
const PERIODS = new Map([
  ["date", (key) => formatDate(key)],
  ["week", (monday) => formatDates(monday, addDays(monday, 6))],
  ["month", (key) => formatDate(key, { year: "numeric", month: "long" })],
]);

/** @param {string} group */
export const groupLabel = (group) => new Map(GROUPS).get(group) ?? group;

/** @param {Page} page */
export const groupOf = (page) => page.get("group") || "user";

/** Keeps `group`, which is left out for people. @param {Page} page @param {Choices} more */
export const groupFilter = (page, ...more) =>
  segmentedFilter(page, "group", t("Group by"), [["", groupLabel("user")], ...GROUPS.slice(1), ...more]);

/** @param {string} group @param {Query} [filters] @returns {Column<Group>} */
function nameColumn(group, filters) {
  const period = PERIODS.get(group);
  return {
    id: "name",
    label: groupLabel(group),
    by: ({ key, name }) => (period ? key : key && personName(key, name)) ?? "",
    cell({ key, name }) {
      if (key == null) return h("span", { class: "muted" }, t("None"));
      if (group === "user") return person(key, name, { link: true, filters });
      if (!period) return name || key;
      return h("span", { class: "period" }, period(key), " ", group === "date" && isLocked(key) && lockedBadge());
    },
  };
}

/**
 * @template {Group} Row
 * @param {Page} page
 * @param {{ columns: Column<Row>[], sort: string, filters?: Query }} options `columns` follow the name. Dates are in
 *   order, and other groups sorted by `sort`. `filters` are those of a person's page, where their name leads.
 */
export function groupTable(page, { columns, sort, filters }) {
  const group = groupOf(page);
  return createTable({
    label: t("Totals"),
    columns: [nameColumn(group, filters), ...columns],
    key: (/** @type {Row} */ row) => row.key ?? "",
    page,
    sort: PERIODS.has(group) ? "name" : sort,
  });
}

/** Stands for a figure that is zero or unknown. */
export const dash = () => h("span", { class: "muted" }, "–");
