// What every report over a range of days is filtered by, and what it says about that.
/** @import { Page, Query } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { list } from "../api.js";
import { hasOneZone, overseenDepartmentChoices, space } from "../directory.js";
import { t } from "../i18n.js";
import { departmentFilter, positionFilter } from "../ui/controls.js";
import { card, empty, toolbar } from "../ui/layout.js";
import { RANGE_FILTERS, rangeFilter, rangeOf } from "../ui/range.js";
import { accessNote, datesNote } from "../ui/scope.js";

export const REPORT_FILTERS = [...RANGE_FILTERS, "department", "position", "user"];

/** @param {Page} page @returns {Query} */
export const filtersOf = (page) => ({
  ...rangeOf(page),
  department: page.get("department"),
  position: page.get("position"),
  user: page.get("user"),
});

/** @param {Page} page @param {Child[]} more the fields that the page keeps itself */
export const reportFilters = (page, ...more) => [
  toolbar(rangeFilter(page), departmentFilter(page, overseenDepartmentChoices), positionFilter(page), more),
  datesNote(page),
  accessNote(page),
];

/** @param {Query} range */
export const isBackwards = ({ from, to }) => `${from}` > `${to}`;

export const backwards = () => empty("clock", t("The first day is after the last day"), t("Change either of them."));

/** Stands for a report on shifts in a space that records no history. */
export const noHistory = () =>
  card(
    {},
    empty(
      "clock",
      t("No time was recorded"),
      t("This space records no history, so shifts cannot be compared with it."),
    ),
  );

/** A range runs backwards while one of its ends is being typed, and then has no rows.
 * @param {string} name @param {Query} query @param {AbortSignal} signal */
export const fetchReport = async (name, query, signal) =>
  isBackwards(query) ? [] : list(`reports/${name}`, query, signal);

export const whoseDays = () =>
  hasOneZone()
    ? t("Days are those of {zone}.", { zone: space.timezone })
    : t("Days are those of {zone}, or of a department's own zone.", { zone: space.timezone });
