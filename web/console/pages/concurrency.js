// How many people were online at once: through one day, and on each of the 30 days up to it.
/** @import { Bucket, Page } from "../types.js" */
import { list } from "../api.js";
import { href } from "../address.js";
import { departmentChoices, manages } from "../directory.js";
import { locale, t } from "../i18n.js";
import { addDays, dateOf, formatDate, isDate, today } from "../time.js";
import { barChart } from "../ui/charts.js";
import { departmentFilter, segmentedFilter } from "../ui/controls.js";
import { curveChart, fetchCurve, highest, peakText, wholeCount } from "../ui/curve.js";
import { h } from "../ui/dom.js";
import { card, loaded, pageHeader, toolbar } from "../ui/layout.js";
import { dateInput } from "../ui/range.js";

/** @param {Page} page */
const dateOfPage = (page) => (isDate(page.get("date")) ? page.get("date") : today());

/** @param {Page} page */
const filtersOf = (page) => ({ kind: page.get("kind"), department: page.get("department") });

/** @param {Page} page @param {Bucket[]} days */
const peaksChart = (page, days) =>
  barChart(
    days.map((day) => {
      const date = dateOf(Date.parse(day.at));
      const average = day.average.toLocaleString(locale, { maximumFractionDigits: 1 });
      return {
        label: formatDate(date, { month: "short", day: "numeric" }),
        tip: `${formatDate(date)}\n${peakText(day)}\n${t("{average} on average", { average })}`,
        parts: [{ label: t("Peak"), tone: "time-active", value: day.peak }],
        href: href("concurrency", { ...filtersOf(page), date }),
        current: date === dateOfPage(page),
      };
    }),
    wholeCount,
  );

/** @param {Page} page */
export default function concurrency(page) {
  const day = dateInput(t("Date"), (date) => page.set({ date }));
  day.value = dateOfPage(page);
  const charts = loaded(
    page,
    ["date", "kind", "department"],
    (signal) => {
      const date = dateOfPage(page);
      const last = date > addDays(today(), -30) ? today() : date;
      const month = { ...filtersOf(page), step: "1d", from: addDays(last, -29), to: last };
      return Promise.all([date, fetchCurve(date, filtersOf(page), signal), list("concurrency", month, signal)]);
    },
    ([date, buckets, days]) => [
      card(
        { title: formatDate(date), aside: h("span", { class: "muted" }, peakText(highest(buckets))) },
        curveChart(date, buckets),
      ),
      card({ title: t("Daily peaks") }, peaksChart(page, days)),
    ],
  );
  page.every(60_000, () => dateOfPage(page) === today() && charts.reload());

  /** @type {[string, string][]} */
  const kinds = [
    ["", t("People")],
    ["sessions", t("Sessions")],
  ];
  const departments = departmentChoices((unit) => manages({ department: unit.id }));
  return [
    pageHeader(t("Concurrency"), t("How many were online at once. Peaks are exact, not sampled.")),
    toolbar(day, departmentFilter(page, departments), segmentedFilter(page, "kind", t("Count"), kinds)),
    charts.node,
  ];
}
