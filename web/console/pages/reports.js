// Hours over a range of days.
/** @import { Page, Query, Summary } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { list } from "../api.js";
import { lockButton, lockedBadge, lockedDaysInWords, onLockChange } from "../corrections/lock.js";
import { isLocked } from "../corrections/rules.js";
import { me, overseenDepartmentChoices, positionChoices, space } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { personName } from "../names.js";
import { formatDate, formatDuration, formatSigned } from "../time.js";
import { breakdown, meter } from "../ui/charts.js";
import { button, departmentFilter, segmentedFilter, selectFilter } from "../ui/controls.js";
import { offerDownload } from "../ui/download.js";
import { h } from "../ui/dom.js";
import { correctedTile, hoursChart, kindParts, kindsLegend, sumTotals } from "../ui/hours.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, share, tile, tiles, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { person, statusParts } from "../ui/presence.js";
import { RANGE_FILTERS, rangeFilter, rangeOf } from "../ui/range.js";
import { accessNote, datesNote, filterNote } from "../ui/scope.js";
import { createTable } from "../ui/table.js";

const FILTERS = [...RANGE_FILTERS, "department", "position", "user"];

/** @type {[string, string][]} */
const GROUPS = [
  ["", t("Person")],
  ["department", t("Department")],
  ["position", t("Position")],
  ["date", t("Date")],
];

/** @param {Page} page @returns {Query} */
const filtersOf = (page) => ({
  ...rangeOf(page),
  department: page.get("department"),
  position: page.get("position"),
  user: page.get("user"),
});

/** @param {Page} page @returns {Query} */
const summaryOf = (page) => ({
  ...filtersOf(page),
  group_by: page.get("group") || "user",
  include_absent: page.get("absent") && !page.get("group") ? true : null,
});

/** @param {Page} page @param {Summary[]} rows @returns {Column<Summary>[]} */
function columns(page, rows) {
  const group = page.get("group");
  const filters = { ...rangeOf(page), date: "last" };
  const longest = rows.reduce((most, row) => Math.max(most, row.online_seconds + row.excluded_seconds), 0);

  /** @param {Summary} row */
  function name({ key, name }) {
    if (key == null) return h("span", { class: "muted" }, t("None"));
    if (!group) return person(key, name, { link: true, filters });
    return group === "date" ? [formatDate(key), " ", isLocked(key) && lockedBadge()] : name || key;
  }
  /** @type {(id: string, label: string, by: (row: Summary) => number, show: (value: number) => string, when?: string) => Column<Summary>} */
  const figure = (id, label, by, show, when = "") => ({
    id,
    label,
    by,
    class: `number ${when}`,
    width: show === formatNumber ? "5rem" : group ? "7.5rem" : "6.25rem",
    cell: (row) => (Math.round(by(row)) ? show(by(row)) : h("span", { class: "muted" }, "–")),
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
    {
      id: "name",
      label: new Map(GROUPS).get(group) ?? "",
      by: (row) => (group === "date" ? row.key : row.key && personName(row.key, row.name)) ?? "",
      cell: name,
    },
    // There is room for only one of them beside a whole name.
    ...(isCorrected ? [online, corrected] : [shareOfLongest, online]),
    figure("active", t("Active"), (row) => row.active_seconds, formatDuration, "wide"),
    figure("idle", t("Idle"), (row) => row.idle_seconds, formatDuration, isCorrected ? "widest" : "wider"),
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

/** @param {Query} range */
const isBackwards = ({ from, to }) => `${from}` > `${to}`;

/** @param {Query} query @param {AbortSignal} signal @returns {Promise<Summary[]>} */
const summary = async (query, signal) => (isBackwards(query) ? [] : list("reports/summary", query, signal));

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

  const backwards = empty("clock", t("The first day is after the last day"), t("Change either of them."));
  const head = loaded(
    page,
    FILTERS,
    (signal) => summary({ ...filtersOf(page), group_by: "date" }, signal),
    (days) => (isBackwards(rangeOf(page)) ? card({}, backwards) : overview(page, days)),
  );
  const detail = loaded(
    page,
    [...FILTERS, "group", "absent"],
    (signal) => summary(summaryOf(page), signal),
    (rows) => {
      const group = page.get("group");
      if (!group && !page.get("user")) user.offer(rows);
      const sort = group === "date" ? "name" : "-online";
      const key = (/** @type {Summary} */ row) => row.key ?? "";
      const table = createTable({ label: t("Totals"), columns: columns(page, rows), key, page, sort });
      const none = me.role === "supervisor" ? t("No time in your departments") : t("No time was recorded");
      return table.show(rows, empty("clock", none, t("Try a longer range or fewer filters.")));
    },
  );

  onLockChange(page, () => (head.reload(), detail.reload()));

  const totals = card(
    { flush: true },
    toolbar(segmentedFilter(page, "group", t("Group by"), GROUPS), absentLabel),
    detail.node,
  );
  const save = button([icon("download"), t("Download")], () => downloadReport(page));
  const hideIfBackwards = () => (totals.hidden = save.disabled = isBackwards(rangeOf(page)));
  hideIfBackwards();
  page.on(RANGE_FILTERS, hideIfBackwards);

  return [
    pageHeader(
      t("Reports"),
      t("Overlapping sessions count once. Days are those of {zone}.", { zone: space.timezone }),
      lockButton(),
      save,
    ),
    toolbar(
      rangeFilter(page),
      departmentFilter(page, overseenDepartmentChoices),
      selectFilter(page, "position", { label: t("Position"), any: t("All positions") }, positionChoices),
      user.nodes,
    ),
    datesNote(page),
    accessNote(page),
    filterNote(page, RANGE_FILTERS, () => lockedDaysInWords(rangeOf(page)), "locked"),
    head.node,
    totals,
  ];
}
