// Hours over a range of days, as columns.
/** @import { Part } from "./charts.js" */
import { locale, t } from "../i18n.js";
import { datesBetween, formatDate, isDate } from "../time.js";
import { barChart } from "./charts.js";

/** How much of a date names a column, and how its label and its tip write that.
 * @type {[length: number, label: Intl.DateTimeFormatOptions, title?: Intl.DateTimeFormatOptions][]} */
const UNITS = [
  [10, { month: "short", day: "numeric" }],
  [7, { year: "numeric", month: "short" }, { year: "numeric", month: "long" }],
  [4, { year: "numeric" }, { year: "numeric" }],
];

/**
 * A column for each day, or past a quarter for each month, or past five years for each year.
 * @template {{ key: string | null }} Row
 * @param {Row[]} days a report grouped by date
 * @param {{ from: string, to: string, current?: string, link?(date: string): string }} range
 * @param {(rows: Row[], bucket: string) => { parts: Part[], figure: string, lines: string[] }} column
 *   `parts` are in hours. The tip has `figure` beside the date, and `lines` below it.
 */
export function dateChart(days, { from, to, current, link }, column) {
  const dates = datesBetween(from, to);
  const [length, label, title] = UNITS[Number(dates.length > 93) + Number(dates.length > 1830)];
  const bars = [...new Set(dates.map((date) => date.slice(0, length)))].map((bucket) => {
    const rows = days.filter(({ key }) => key?.startsWith(bucket));
    const { parts, figure, lines } = column(rows, bucket);
    return {
      label: formatDate(bucket, label),
      tip: [`${formatDate(bucket, title)} · ${figure}`, ...lines].join("\n"),
      parts,
      href: isDate(bucket) ? link?.(bucket) : undefined,
      current: current?.startsWith(bucket),
    };
  });
  return barChart(bars, (hours) => t("{h}h", { h: hours.toLocaleString(locale, { notation: "compact" }) }));
}
