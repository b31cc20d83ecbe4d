// Totals of time, as the reports and a person's page both show them.
/** @import { Span, Summary, Totals } from "../types.js" */
import { isLocked } from "../corrections/rules.js";
import { locale, t } from "../i18n.js";
import { datesBetween, formatDate, formatDuration, formatSigned, isDate } from "../time.js";
import { barChart, legend } from "./charts.js";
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
 * A column for each day, or past a quarter for each month, or past five years for each year.
 * @param {Summary[]} days a summary grouped by date
 * @param {{ from: string, to: string, current?: string, link?(date: string): string }} range
 */
export function hoursChart(days, { from, to, current, link }) {
  const dates = datesBetween(from, to);
  /** @type {[length: number, label: Intl.DateTimeFormatOptions, title?: Intl.DateTimeFormatOptions][]} */
  const units = [
    [10, { month: "short", day: "numeric" }],
    [7, { year: "numeric", month: "short" }, { year: "numeric", month: "long" }],
    [4, { year: "numeric" }, { year: "numeric" }],
  ];
  const [length, label, title] = units[Number(dates.length > 93) + Number(dates.length > 1830)];
  const bars = [...new Set(dates.map((date) => date.slice(0, length)))].map((bucket) => {
    const totals = sumTotals(days.filter(({ key }) => key?.startsWith(bucket)));
    const parts = kindParts(totals);
    const lines = parts.map(({ label, value }) => `${label}  ${formatDuration(value * 3600)}`);
    if (Math.round(totals.corrected_seconds))
      lines.push(`${t("Corrected")}  ${formatSigned(totals.corrected_seconds)}`);
    if (isDate(bucket) && isLocked(bucket)) lines.push(t("Locked"));
    const heading = `${formatDate(bucket, title)} · ${formatDuration(totals.online_seconds)}`;
    return {
      label: formatDate(bucket, label),
      tip: [heading, ...lines].join("\n"),
      parts,
      href: isDate(bucket) ? link?.(bucket) : undefined,
      current: current?.startsWith(bucket),
    };
  });
  return barChart(bars, (hours) => t("{h}h", { h: hours.toLocaleString(locale, { notation: "compact" }) }));
}
