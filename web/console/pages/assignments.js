// Assignments over a range of days, and those that are open.
/** @import { AssignmentTotals, Page, Query } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { list } from "../api.js";
import { openAssignments } from "../assignments/open.js";
import { overseenDepartmentChoices, positionChoices, space } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { personName } from "../names.js";
import { formatDate, formatDuration } from "../time.js";
import { button, departmentFilter, segmentedFilter, selectFilter } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, share, tile, tiles, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { person } from "../ui/presence.js";
import { RANGE_FILTERS, rangeFilter, rangeOf } from "../ui/range.js";
import { accessNote, datesNote } from "../ui/scope.js";
import { createTable } from "../ui/table.js";

const FILTERS = ["department", "position", "user", "channel"];

/** @type {[string, string][]} */
const GROUPS = [
  ["", t("Person")],
  ["department", t("Department")],
  ["position", t("Position")],
  ["date", t("Date")],
];

/** @param {Page} page @returns {Query} */
const filtersOf = (page) => ({ ...rangeOf(page), ...Object.fromEntries(FILTERS.map((id) => [id, page.get(id)])) });

/** @param {Page} page @returns {Query} */
const reportOf = (page) => ({ ...filtersOf(page), group_by: page.get("group") || "user" });

/** @param {string} group @returns {Column<AssignmentTotals>[]} */
function columns(group) {
  /** @param {AssignmentTotals} row */
  function name({ key, name }) {
    if (key == null) return h("span", { class: "muted" }, t("None"));
    if (!group) return person(key, name, { link: true });
    return group === "date" ? formatDate(key) : name || key;
  }
  /** @type {(id: Exclude<keyof AssignmentTotals, "key" | "name">, label: string, when?: string, show?: (value: number) => string) => Column<AssignmentTotals>} */
  const figure = (id, label, when = "", show = formatNumber) => ({
    id,
    label,
    by: (row) => row[id] ?? 0,
    class: `number ${when}`,
    width: show === formatDuration ? "7.25rem" : "6.25rem",
    cell: (row) => (row[id] ? show(row[id]) : h("span", { class: "muted" }, "–")),
  });
  return [
    {
      id: "name",
      label: new Map(GROUPS).get(group) ?? "",
      by: (row) => (group === "date" ? row.key : row.key && personName(row.key, row.name)) ?? "",
      cell: name,
    },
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
        ? { path: "assignments", query: filtersOf(page) }
        : { path: "reports/assignments", query: reportOf(page) },
  });

/** @param {Page} page */
export default function assignmentsPage(page) {
  const user = nameFilter(page, "user", t("Person's name or id"));
  const channel = nameFilter(page, "channel", t("Channel"));
  channel.offer(Object.keys(space.capacity).map((key) => ({ key, name: null })));
  const figures = tiles();
  const isBackwards = () => rangeOf(page).from > rangeOf(page).to;

  /** @param {AssignmentTotals[]} rows */
  function draw(rows) {
    if (isBackwards()) return empty("clock", t("The first day is after the last day"), t("Change either of them."));
    const group = page.get("group");
    if (!group && !page.get("user")) user.offer(rows);
    fill(figures, overview(rows));
    const sort = group === "date" ? "name" : "-assignments";
    const key = (/** @type {AssignmentTotals} */ row) => row.key ?? "";
    const table = createTable({ label: t("Totals"), columns: columns(group), key, page, sort });
    return table.show(rows, empty("inbox", t("No work was assigned"), t("Try a longer range or fewer filters.")));
  }

  /** @param {AbortSignal} signal */
  async function fetchRows(signal) {
    try {
      figures.hidden = isBackwards();
      return isBackwards() ? [] : await list("reports/assignments", reportOf(page), signal);
    } catch (error) {
      // The old figures would pass for those of the new filters.
      if (!signal.aborted) figures.hidden = true;
      throw error;
    }
  }
  const totals = loaded(page, [...RANGE_FILTERS, ...FILTERS, "group"], fetchRows, draw);

  return [
    pageHeader(
      t("Assignments"),
      t("The work that your apps had Rollcall assign. Days are those of {zone}.", { zone: space.timezone }),
      button([icon("download"), t("Download")], () => download(page)),
    ),
    toolbar(
      rangeFilter(page),
      departmentFilter(page, overseenDepartmentChoices),
      selectFilter(page, "position", { label: t("Position"), any: t("All positions") }, positionChoices),
      user.nodes,
      channel.nodes,
    ),
    datesNote(page),
    accessNote(page),
    figures,
    card({ flush: true }, toolbar(segmentedFilter(page, "group", t("Group by"), GROUPS)), totals.node),
    openAssignments(page, FILTERS),
  ];
}
