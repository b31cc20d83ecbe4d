// Totals of time, as the reports and a person's page both show them.
/** @import { Span, Summary, Totals } from "../types.js" */
import { isLocked } from "../corrections/rules.js";
import { t } from "../i18n.js";
import { formatDuration, formatSigned, isDate } from "../time.js";
import { legend } from "./charts.js";
import { dateChart } from "./date-chart.js";
import { tile } from "./layout.js";

export const KINDS = {
  active: { label: t("Active"), tone: "time-active" },
  idle: { label: t("Idle"), tone: "time-idle" },
  excluded: { label: t("Excluded"), tone: "time-excluded" },
};

export const kindOf = (/** @type {Pick<Span, "state" | "excluded">} */ span) =>
  KINDS[span.excluded ? "excluded" : span.state];

export const kindsLegend = () => legend(Object.values(KINDS));

/** @param {Totals[]} rows @returns {Totals} */
export function sumTotals(rows) {
  /** @type {Map<string, number>} */
  const byStatus = new Map();
  for (const [id, seconds] of rows.flatMap((row) => Object.entries(row.status_seconds ?? {}))) {
    byStatus.set(id, (byStatus.get(id) ?? 0) + seconds);
  }
  const sum = (/** @type {Exclude<keyof Totals, "status_seconds">} */ name) =>
    rows.reduce((total, row) => total + row[name], 0);
  return {
    online_seconds: sum("online_seconds"),
    worked_seconds: sum("worked_seconds"),
    active_seconds: sum("active_seconds"),
    idle_seconds: sum("idle_seconds"),
    excluded_seconds: sum("excluded_seconds"),
    corrected_seconds: sum("corrected_seconds"),
    status_seconds: Object.fromEntries(byStatus),
  };
}

/** Nothing if corrections make no difference. @param {Totals} totals */
export const correctedTile = ({ corrected_seconds: seconds }) =>
  Math.round(seconds) !== 0 && tile(t("Corrected"), formatSigned(seconds), t("included in online"));

/** In hours. @param {Totals} totals */
export const kindParts = (totals) => [
  { ...KINDS.active, value: totals.active_seconds / 3600 },
  { ...KINDS.idle, value: totals.idle_seconds / 3600 },
  { ...KINDS.excluded, value: totals.excluded_seconds / 3600 },
];

/**
 * @param {Summary[]} days a summary grouped by date
 * @param {Parameters<typeof dateChart>[1]} range
 */
export const hoursChart = (days, range) =>
  dateChart(days, range, (rows, bucket) => {
    const totals = sumTotals(rows);
    const parts = kindParts(totals);
    const lines = parts.map(({ label, value }) => `${label}  ${formatDuration(value * 3600)}`);
    lines.push(`${t("Worked")}  ${formatDuration(totals.worked_seconds)}`);
    if (Math.round(totals.corrected_seconds))
      lines.push(`${t("Corrected")}  ${formatSigned(totals.corrected_seconds)}`);
    if (isDate(bucket) && isLocked(bucket)) lines.push(t("Locked"));
    return { parts, figure: formatDuration(totals.online_seconds), lines };
  });
