// Assignments over a range of days, and those that are open.
/** @import { AssignmentTotals, Page, Query } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { openAssignments } from "../assignments/open.js";
import { space } from "../directory.js";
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
import { formatDuration } from "../time.js";
import { button } from "../ui/controls.js";
import { fill } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, share, tile, tiles, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { rangeOf } from "../ui/range.js";

/** @param {Page} page @returns {Query} */
const listOf = (page) => ({ ...filtersOf(page), channel: page.get("channel") });

/** @param {Page} page @returns {Query} */
const reportOf = (page) => ({ ...listOf(page), group_by: groupOf(page) });

/** @returns {Column<AssignmentTotals>[]} */
function columns() {
  /** @type {(id: Exclude<keyof AssignmentTotals, "key" | "name">, label: string, when?: string, show?: (value: number) => string) => Column<AssignmentTotals>} */
  const figure = (id, label, when = "", show = formatNumber) => ({
    id,
    label,
    by: (row) => row[id] ?? 0,
    class: `number ${when}`,
    width: show === formatDuration ? "7.25rem" : "6.25rem",
    cell: (row) => (row[id] ? show(row[id]) : dash()),
  });
  return [
    figure("assignments", t("Assigned")),
    figure("completed", t("Completed"), "wide"),
    figure("declined", t("Declined"), "wider"),
    figure("expired", t("Missed"), "wider"),
    figure("lost", t("Lost"), "wider"),
    figure("handling_seconds", t("Handling time"), "wide", formatDuration),
    figure("occupancy", t("Occupancy"), "", (ratio) => share(ratio, 1)),
  ];
}

/** @param {AssignmentTotals[]} rows */
function overview(rows) {
  /** @param {Exclude<keyof AssignmentTotals, "key" | "name" | "occupancy">} name */
  const sum = (name) => rows.reduce((total, row) => total + row[name], 0);
  const [handling, worked] = [sum("handling_seconds"), sum("worked_seconds")];
  return [
    tile(t("Assigned"), sum("assignments"), t("{count} completed", { count: sum("completed") })),
    tile(t("Declined"), sum("declined")),
    tile(t("Missed"), sum("expired"), t("offers that expired")),
    tile(t("Lost"), sum("lost"), t("the person went offline")),
    tile(t("Handling time"), formatDuration(handling), t("overlaps count once")),
    tile(
      t("Occupancy"),
      worked ? share(handling, worked) : "–",
      t("of {time} worked", { time: formatDuration(worked) }),
    ),
  ];
}

/** @param {Page} page */
const download = (page) =>
  offerDownload({
    title: t("Download this report"),
    text: t("The file has the range and filters now chosen, with durations in hours."),
    rows: [
      ["assignment-totals", t("As in the table")],
      ["assignments", t("One for each assignment")],
    ],
    request: (rows) =>
      rows === "assignments"
        ? { path: "assignments", query: listOf(page) }
        : { path: "reports/assignments", query: reportOf(page) },
  });

/** @param {Page} page */
export default function assignmentsPage(page) {
  const user = nameFilter(page, "user", t("Person's name or id"));
  const channel = nameFilter(page, "channel", t("Channel"));
  channel.offer(Object.keys(space.capacity).map((key) => ({ key, name: null })));
  const figures = tiles();

  /** @param {AssignmentTotals[]} rows */
  function draw(rows) {
    if (isBackwards(rangeOf(page))) return backwards();
    if (!page.get("group") && !page.get("user")) user.offer(rows);
    fill(figures, overview(rows));
    const table = groupTable(page, { columns: columns(), sort: "-assignments" });
    return table.show(rows, empty("inbox", t("No work was assigned"), t("Try a longer range or fewer filters.")));
  }

  /** @param {AbortSignal} signal */
  async function fetchRows(signal) {
    try {
      figures.hidden = isBackwards(rangeOf(page));
      return await fetchReport("assignments", reportOf(page), signal);
    } catch (error) {
      // The old figures would pass for those of the new filters.
      if (!signal.aborted) figures.hidden = true;
      throw error;
    }
  }
  const totals = loaded(page, [...REPORT_FILTERS, "channel", "group"], fetchRows, draw);

  return [
    pageHeader(
      t("Assignments"),
      `${t("The work that your apps had Rollcall assign.")} ${whoseDays()}`,
      button([icon("download"), t("Download")], () => download(page)),
    ),
    ...reportFilters(page, user.nodes, channel.nodes),
    figures,
    card({ flush: true }, toolbar(groupFilter(page)), totals.node),
    openAssignments(page, ["department", "position", "user", "channel"]),
  ];
}
