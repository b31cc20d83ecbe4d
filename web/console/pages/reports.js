// Hours over a range of days.
/** @import { Page, Query, Summary } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { lockButton, lockedDaysInWords, onLockChange } from "../corrections/lock.js";
import { me } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import {
  REPORT_FILTERS,
  backwards,
  fetchReport,
  filtersOf,
  isBackwards,
  reportFilters,
  whoseDays,
} from "../reports/filters.js";
import { dash, groupFilter, groupOf, groupTable } from "../reports/groups.js";
import { formatDuration, formatSigned } from "../time.js";
import { breakdown, meter } from "../ui/charts.js";
import { button } from "../ui/controls.js";
import { offerDownload } from "../ui/download.js";
import { h } from "../ui/dom.js";
import { correctedTile, hoursChart, kindParts, kindsLegend, sumTotals } from "../ui/hours.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, share, tile, tiles, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { statusParts } from "../ui/presence.js";
import { RANGE_FILTERS, rangeOf } from "../ui/range.js";
import { filterNote } from "../ui/scope.js";

/** @param {Page} page @returns {Query} */
const summaryOf = (page) => ({
  ...filtersOf(page),
  group_by: groupOf(page),
  include_absent: page.get("absent") && !page.get("group") ? true : null,
});

/** @param {Page} page @param {Summary[]} rows @returns {Column<Summary>[]} */
function columns(page, rows) {
  const group = page.get("group");
  const longest = rows.reduce((most, row) => Math.max(most, row.online_seconds + row.excluded_seconds), 0);

  /** @type {(id: string, label: string, by: (row: Summary) => number, show: (value: number) => string, when?: string) => Column<Summary>} */
  const figure = (id, label, by, show, when = "") => ({
    id,
    label,
    by,
    class: `number ${when}`,
    width: show === formatNumber ? "5rem" : group ? "6.75rem" : "6.25rem",
    cell: (row) => (Math.round(by(row)) ? show(by(row)) : dash()),
  });

  const isCorrected = rows.some((row) => Math.round(row.corrected_seconds));
  const online = figure("online", t("Online"), (row) => row.online_seconds, formatDuration);
  const corrected = figure("corrected", t("Corrected"), (row) => row.corrected_seconds, formatSigned);
  /** @type {Column<Summary>} */
  const shareOfLongest = {
    label: t("Share"),
    class: "widest",
    width: "12%",
    cell: (row) => meter(kindParts(row), longest / 3600),
  };

  return [
    // There is room for only one of them beside a whole name.
    ...(isCorrected ? [online, corrected] : [shareOfLongest, online]),
    figure("worked", t("Worked"), (row) => row.worked_seconds, formatDuration, isCorrected ? "wide" : ""),
    figure("active", t("Active"), (row) => row.active_seconds, formatDuration, "wider"),
    figure("idle", t("Idle"), (row) => row.idle_seconds, formatDuration, "widest"),
    figure("excluded", t("Excluded"), (row) => row.excluded_seconds, formatDuration, "wider"),
    group
      ? figure("people", t("People"), (row) => row.users, formatNumber, "wide")
      : figure("days", t("Days"), (row) => row.days_online, formatNumber, "wide"),
    {
      ...figure("average", t("Daily average"), (row) => row.average_daily_seconds ?? 0, formatDuration, "wide"),
      width: "7.5rem",
    },
  ];
}

/** @param {Page} page @param {Summary[]} days */
function overview(page, days) {
  const totals = sumTotals(days);
  const { online_seconds: online, active_seconds: active, idle_seconds: idle } = totals;
  const personDays = days.reduce((sum, day) => sum + day.days_online, 0);
  const ofOnline = (/** @type {number} */ part) => t("{share} of online", { share: share(part, online) });
  const parts = statusParts(Object.entries(totals.status_seconds));
  return [
    tiles(
      tile(t("Online"), formatDuration(online), t("Person-days: {count}", { count: personDays })),
      tile(t("Worked"), formatDuration(totals.worked_seconds), ofOnline(totals.worked_seconds)),
      tile(t("Active"), formatDuration(active), ofOnline(active)),
      tile(t("Idle"), formatDuration(idle), ofOnline(idle)),
      tile(t("Excluded"), formatDuration(totals.excluded_seconds), t("not counted as online")),
      correctedTile(totals),
      tile(t("Daily average"), formatDuration(online / (personDays || 1)), t("for a person who was online")),
    ),
    days.length > 0 && card({ title: t("Hours online"), aside: kindsLegend() }, hoursChart(days, rangeOf(page))),
    parts.length > 0 && card({ title: t("Time by status") }, breakdown(parts, formatDuration)),
  ];
}

/** @param {Page} page */
const downloadReport = (page) =>
  offerDownload({
    title: t("Download this report"),
    text: t("The file has the range and filters now chosen, with durations in hours."),
    rows: [
      ["summary", t("As in the table")],
      ["daily", t("One for each person and day")],
    ],
    request: (rows) => ({ path: `reports/${rows}`, query: rows === "daily" ? filtersOf(page) : summaryOf(page) }),
  });

/** @param {Page} page */
export default function reports(page) {
  const user = nameFilter(page, "user", t("Person's name or id"));
  const absent = h("input", {
    type: "checkbox",
    checked: Boolean(page.get("absent")),
    onchange: () => page.set({ absent: absent.checked }),
  });
  const absentLabel = h(
    "label",
    { class: "inline-check", hidden: Boolean(page.get("group")) },
    absent,
    t("Include absent"),
  );
  page.on(["group"], () => (absentLabel.hidden = Boolean(page.get("group"))));

  const head = loaded(
    page,
    REPORT_FILTERS,
    (signal) => fetchReport("summary", { ...filtersOf(page), group_by: "date" }, signal),
    (days) => (isBackwards(rangeOf(page)) ? card({}, backwards()) : overview(page, days)),
  );
  const detail = loaded(
    page,
    [...REPORT_FILTERS, "group", "absent"],
    (signal) => fetchReport("summary", summaryOf(page), signal),
    (rows) => {
      if (!page.get("group") && !page.get("user")) user.offer(rows);
      const filters = { ...rangeOf(page), date: "last" };
      const table = groupTable(page, { columns: columns(page, rows), sort: "-online", filters });
      const none = me.role === "supervisor" ? t("No time in your departments") : t("No time was recorded");
      return table.show(rows, empty("clock", none, t("Try a longer range or fewer filters.")));
    },
  );

  onLockChange(page, () => (head.reload(), detail.reload()));

  const totals = card({ flush: true }, toolbar(groupFilter(page), absentLabel), detail.node);
  const save = button([icon("download"), t("Download")], () => downloadReport(page));
  const hideIfBackwards = () => (totals.hidden = save.disabled = isBackwards(rangeOf(page)));
  hideIfBackwards();
  page.on(RANGE_FILTERS, hideIfBackwards);

  return [
    pageHeader(t("Reports"), `${t("Overlapping sessions count once.")} ${whoseDays()}`, lockButton(), save),
    ...reportFilters(page, user.nodes),
    filterNote(page, RANGE_FILTERS, () => lockedDaysInWords(rangeOf(page)), "locked"),
    head.node,
    totals,
  ];
}
