// A scheduled report in words.
/** @import { Schedule } from "../types.js" */
import { departmentName, positionName } from "../directory.js";
import { t } from "../i18n.js";
import { groupLabel } from "../reports/groups.js";

/** Named as the pages that show them. */
export const REPORTS = new Map([
  ["summary", t("Hours")],
  ["shifts", t("Adherence")],
  ["assignments", t("Assignments")],
]);

export const EVERY = new Map([
  ["day", t("Every day, for the day before")],
  ["week", t("Every Monday, for the week before")],
  ["month", t("On the 1st, for the month before")],
]);

export const FORMATS = new Map([
  ["xlsx", "Excel (.xlsx)"],
  ["csv", "CSV"],
  ["json", "JSON"],
]);

/** @param {Schedule["query"]} query @returns {Record<string, any>} */
export const parametersOf = (query) =>
  typeof query === "string" ? Object.fromEntries(new URLSearchParams(query)) : query;

/** @param {Schedule} schedule */
export function describeReport({ report, query, format }) {
  const { group_by, department, position, user, channel } = parametersOf(query);
  const grouping = group_by && t("{label}: {message}", { label: t("Group by"), message: groupLabel(group_by) });
  const filters = [departmentName(department), positionName(position), user, channel];
  return [REPORTS.get(report), grouping, ...filters, FORMATS.get(format)].filter(Boolean).join(" · ");
}

/** @param {Schedule} schedule */
export const recipients = ({ to }) => [...to.emails, to.webhook].filter(Boolean).join(", ");
