// How shifts went over a range of days: lateness, absence and adherence.
/** @import { Page, Query, ShiftFigures, ShiftResult, ShiftTotals } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { space, zoneOf } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { personName } from "../names.js";
import {
  REPORT_FILTERS,
  backwards,
  fetchReport,
  filtersOf,
  isBackwards,
  noHistory,
  reportFilters,
  whoseDays,
} from "../reports/filters.js";
import { dash, groupFilter, groupOf, groupTable } from "../reports/groups.js";
import { formatClocks } from "../shifts/plan.js";
import { formatDate, formatDuration } from "../time.js";
import { legend } from "../ui/charts.js";
import { button } from "../ui/controls.js";
import { dateChart } from "../ui/date-chart.js";
import { h } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, share, tile, tiles, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { person } from "../ui/presence.js";
import { RANGE_FILTERS, rangeOf } from "../ui/range.js";
import { createTable } from "../ui/table.js";

const AS_PLANNED = { label: t("As planned"), tone: "time-active" };
const OFF_PLAN = { label: t("Off plan"), tone: "time-idle" };

/** The choice of no grouping. */
const EACH = "shift";

/** @param {Page} page @returns {Query} */
const reportOf = (page) => ({ ...filtersOf(page), group_by: groupOf(page) === EACH ? null : groupOf(page) });

/** @param {Exclude<keyof ShiftFigures, "adherence" | "conformance">} id @param {string} label @param {string} when
 * @returns {Column<ShiftFigures>} */
const duration = (id, label, when) => ({
  id,
  label,
  by: (row) => row[id],
  class: `number ${when}`,
  width: "6.5rem",
  cell: (row) => (Math.round(row[id]) ? formatDuration(row[id]) : dash()),
});

/** @param {"adherence" | "conformance"} id @param {string} label @param {string} when @returns {Column<ShiftFigures>} */
const ratio = (id, label, when) => ({
  id,
  label,
  by: (row) => row[id] ?? -1,
  class: `number ${when}`,
  width: id === "adherence" ? "6.25rem" : "7.25rem",
  cell: ({ [id]: value }) => (value == null ? dash() : share(value, 1)),
});

/** @param {"shifts" | "absent" | "late"} id @param {string} label @param {string} when @returns {Column<ShiftTotals>} */
const count = (id, label, when) => ({
  id,
  label,
  by: (row) => row[id],
  class: `number ${when}`,
  width: "4.5rem",
  cell: (row) => (row[id] ? formatNumber(row[id]) : dash()),
});

const FIGURES = [
  duration("late_seconds", t("Late by"), "wide"),
  duration("left_early_seconds", t("Left early"), "wider"),
  duration("scheduled_seconds", t("Scheduled"), "widest"),
  duration("worked_seconds", t("Worked"), "wider"),
  ratio("conformance", t("Conformance"), "wider"),
];
const ADHERENCE = ratio("adherence", t("Adherence"), "");

const TOTALS = [
  count("shifts", t("Shifts"), "wide"),
  count("absent", t("Absent"), ""),
  count("late", t("Late"), "wide"),
  ...FIGURES,
  ADHERENCE,
];

/** @type {Column<ShiftResult>[]} */
const RESULTS = [
  {
    id: "name",
    label: t("Person"),
    by: ({ user, name }) => personName(user, name),
    cell: ({ user, name, date }) => person(user, name, { link: true, filters: { date } }),
  },
  {
    id: "start",
    label: t("Shift"),
    width: "7.5rem",
    by: ({ start }) => Date.parse(start),
    cell: (row) =>
      h(
        "div",
        { class: "status-lines" },
        formatDate(row.date, { dateStyle: "medium" }),
        h("small", { class: "digits" }, formatClocks(row, zoneOf(row.department))),
      ),
  },
  ...FIGURES,
  { ...ADHERENCE, cell: (row) => (row.absent ? h("span", { class: "badge red" }, t("Absent")) : ADHERENCE.cell(row)) },
];

/** @param {ShiftTotals[]} rows */
const summer =
  (rows) => (/** @type {Exclude<keyof ShiftTotals, "key" | "name" | "adherence" | "conformance">} */ name) =>
    rows.reduce((total, row) => total + row[name], 0);

/** @param {ShiftTotals[]} rows */
function column(rows) {
  const sum = summer(rows);
  const [adherent, scheduled] = [sum("adherent_seconds"), sum("scheduled_seconds")];
  const parts = [
    { ...AS_PLANNED, value: adherent / 3600 },
    { ...OFF_PLAN, value: (scheduled - adherent) / 3600 },
  ];
  const lines = [
    ...parts.map(({ label, value }) => `${label}  ${formatDuration(value * 3600)}`),
    `${t("Late")}  ${formatNumber(sum("late"))}`,
    `${t("Absent")}  ${formatNumber(sum("absent"))}`,
  ];
  return scheduled
    ? { parts, figure: share(adherent, scheduled), lines }
    : { parts, figure: t("No shifts"), lines: [] };
}

/** @param {Page} page @param {ShiftTotals[]} days */
function overview(page, days) {
  const sum = summer(days);
  const scheduled = sum("scheduled_seconds");
  const time = (/** @type {Parameters<typeof sum>[0]} */ name) => ({ time: formatDuration(sum(name)) });
  return [
    tiles(
      tile(
        t("Adherence"),
        scheduled ? share(sum("adherent_seconds"), scheduled) : "–",
        t("of scheduled time as planned"),
      ),
      tile(t("Scheduled"), formatDuration(scheduled), t("Shifts: {count}", { count: sum("shifts") })),
      tile(t("Worked"), formatDuration(sum("worked_seconds")), t("{time} outside shifts", time("extra_seconds"))),
      tile(t("Late"), sum("late"), t("by {time} in all", time("late_seconds"))),
      tile(t("Absent"), sum("absent"), t("never online in the shift")),
    ),
    days.length > 0 &&
      card(
        { title: t("Scheduled hours"), aside: legend([AS_PLANNED, OFF_PLAN]) },
        dateChart(days, rangeOf(page), column),
      ),
  ];
}

/** @param {Page} page */
const download = (page) =>
  offerDownload({
    title: t("Download this report"),
    text: t("The file has the range and filters now chosen, with durations in hours."),
    rows: [
      ["adherence", t("As in the table")],
      ["shifts", t("One for each shift")],
    ],
    request: (rows) => ({ path: "reports/shifts", query: rows === "shifts" ? filtersOf(page) : reportOf(page) }),
  });

/** @param {Page} page */
export default function adherencePage(page) {
  const about = `${t("A shift counts once it has begun, on the day that it starts.")} ${whoseDays()}`;
  if (!space.history) return [pageHeader(t("Adherence"), about), noHistory()];

  const user = nameFilter(page, "user", t("Person's name or id"));
  const head = loaded(
    page,
    REPORT_FILTERS,
    (signal) => fetchReport("shifts", { ...filtersOf(page), group_by: "date" }, signal),
    (days) => (isBackwards(rangeOf(page)) ? card({}, backwards()) : overview(page, days)),
  );
  const detail = loaded(
    page,
    [...REPORT_FILTERS, "group"],
    (signal) => fetchReport("shifts", reportOf(page), signal),
    (rows) => {
      if (!page.get("group") && !page.get("user")) user.offer(rows);
      const table =
        groupOf(page) === EACH
          ? createTable({ label: t("Shifts"), columns: RESULTS, key: ({ id }) => id, page, sort: "-start" })
          : groupTable(page, { columns: TOTALS, sort: "adherence", filters: { ...rangeOf(page), date: "last" } });
      return table.show(rows, empty("calendar", t("No shifts"), t("Try a longer range or fewer filters.")));
    },
  );

  const totals = card({ flush: true }, toolbar(groupFilter(page, [EACH, t("Shift")])), detail.node);
  const save = button([icon("download"), t("Download")], () => download(page));
  const hideIfBackwards = () => (totals.hidden = save.disabled = isBackwards(rangeOf(page)));
  hideIfBackwards();
  page.on(RANGE_FILTERS, hideIfBackwards);
  return [pageHeader(t("Adherence"), about, save), ...reportFilters(page, user.nodes), head.node, totals];
}
