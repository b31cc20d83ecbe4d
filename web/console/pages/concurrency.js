// How many people were online at once: through one day, and on each of the 30 days up to it.
/** @import { Bucket, Page } from "../types.js" */
import { href } from "../address.js";
import { list } from "../api.js";
import { overseenDepartmentChoices } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { addDays, dateOf, formatDate, today } from "../time.js";
import { barChart } from "../ui/charts.js";
import { departmentFilter, segmentedFilter } from "../ui/controls.js";
import { curveCard, fetchCurve, peakText, wholeCount } from "../ui/curve.js";
import { card, loaded, pageHeader } from "../ui/layout.js";
import { dayOf, dayToolbar } from "../ui/range.js";
import { accessNote } from "../ui/scope.js";

/** @param {Page} page */
const filtersOf = (page) => ({ kind: page.get("kind"), department: page.get("department") });

/** @param {Page} page @param {Bucket[]} days */
const peaksChart = (page, days) =>
  barChart(
    days.map((day) => {
      const date = dateOf(Date.parse(day.at));
      return {
        label: formatDate(date, { month: "short", day: "numeric" }),
        tip: `${formatDate(date)}\n${peakText(day)}\n${t("{average} on average", { average: formatNumber(day.average) })}`,
        parts: [{ label: t("Peak"), tone: "time-active", value: day.peak }],
        href: href("concurrency", { ...filtersOf(page), date }),
        current: date === dayOf(page),
      };
    }),
    wholeCount,
  );

/** @param {Page} page */
export default function concurrency(page) {
  const charts = loaded(
    page,
    ["date", "kind", "department"],
    (signal) => {
      const date = dayOf(page);
      const last = date > addDays(today(), -30) ? today() : date;
      const month = { ...filtersOf(page), step: "1d", from: addDays(last, -29), to: last };
      return Promise.all([date, fetchCurve(date, filtersOf(page), signal), list("concurrency", month, signal)]);
    },
    ([date, buckets, days]) => [
      curveCard(formatDate(date), date, buckets),
      card({ title: t("Daily peaks") }, peaksChart(page, days)),
    ],
  );
  page.poll(30_000, () => dayOf(page) === today() && charts.refresh());

  /** @type {[string, string][]} */
  const kinds = [
    ["", t("People")],
    ["sessions", t("Sessions")],
  ];
  return [
    pageHeader(t("Concurrency"), t("How many were online at once. Peaks are exact, not sampled.")),
    dayToolbar(
      page,
      departmentFilter(page, overseenDepartmentChoices),
      segmentedFilter(page, "kind", t("Count"), kinds),
    ),
    accessNote(page),
    charts.node,
  ];
}
