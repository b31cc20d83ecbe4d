// How many people were scheduled, online and working through a day.
/** @import { Page, Query, Staffing } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { list, now } from "../api.js";
import { overseenDepartmentChoices, space, zoneOf } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { noHistory } from "../reports/filters.js";
import { dash } from "../reports/groups.js";
import { firstOfMonth, formatDuration, formatTime, lastOfMonth, today, weekOf } from "../time.js";
import { barChart, legend } from "../ui/charts.js";
import { button, departmentFilter, positionFilter, segmentedFilter } from "../ui/controls.js";
import { h, patch } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, tile, tiles } from "../ui/layout.js";
import { statusParts } from "../ui/presence.js";
import { dayOf, zonedDayToolbar } from "../ui/range.js";
import { accessNote } from "../ui/scope.js";
import { createTable } from "../ui/table.js";

const REFRESH_MS = 60_000;
/** By the `step` filter, which is left out for the first. */
const STEP_SECONDS = new Map([
  ["15m", 900],
  ["30m", 1800],
  ["1h", 3600],
]);
const SCHEDULED = { label: t("Scheduled"), tone: "goal-key" };

/** @typedef {Staffing & { clock: string, hasBegun: boolean, isOver: boolean }} Slot */

/** @param {Page} page */
const stepOf = (page) => (STEP_SECONDS.has(page.get("step")) ? page.get("step") : "15m");

/** @param {Page} page */
const zoneFor = (page) => zoneOf(page.get("department"));

/** @param {Page} page @param {string} from @param {string} to @returns {Query} */
const queryOf = (page, from, to) => ({
  from,
  to,
  step: stepOf(page),
  department: page.get("department"),
  position: page.get("position"),
});

/** To a tenth of a person, and negative for too few. @param {Slot} slot */
const surplus = ({ working, scheduled }) => Math.round((working - scheduled) * 10) / 10;

/** @param {"online" | "working"} name @param {string} label @param {string} [when] @returns {Column<Slot>} */
const actual = (name, label, when = "") => ({
  label,
  class: `number ${when}`,
  cell: (slot) => (slot.hasBegun ? formatNumber(slot[name]) : dash()),
});

/** @type {Column<Slot>[]} */
const COLUMNS = [
  { label: t("Start"), class: "digits", cell: ({ clock }) => clock },
  { label: t("Scheduled"), class: "number", cell: ({ scheduled }) => formatNumber(scheduled) },
  actual("online", t("Online"), "wide"),
  actual("working", t("Working")),
  {
    label: t("Difference"),
    class: "number",
    cell(slot) {
      const difference = slot.isOver ? surplus(slot) : 0;
      if (!difference) return dash();
      return difference > 0
        ? `+${formatNumber(difference)}`
        : h("span", { class: "badge red" }, `−${formatNumber(-difference)}`);
    },
  },
];

/** @param {Slot[]} slots @param {number} seconds the length of each */
function figures(slots, seconds) {
  // The actual means of a running interval are over the part of it that has passed.
  const passed = (/** @type {Slot} */ { start }) => Math.min(seconds, Math.max(0, (now() - Date.parse(start)) / 1000));
  /** @param {"scheduled" | "online" | "working"} name */
  function time(name) {
    const total = slots.reduce((sum, slot) => sum + slot[name] * (name === "scheduled" ? seconds : passed(slot)), 0);
    return formatDuration(Math.round(total / 60) * 60);
  }
  const [worst] = slots.filter((slot) => slot.isOver && surplus(slot) < 0).sort((a, b) => surplus(a) - surplus(b));
  return tiles(
    tile(t("Scheduled"), time("scheduled")),
    tile(t("Online"), time("online")),
    tile(t("Worked"), time("working")),
    tile(
      t("Largest shortfall"),
      worst ? formatNumber(-surplus(worst)) : "–",
      worst && t("at {time}", { time: worst.clock }),
    ),
  );
}

/** @param {Slot[]} slots */
function chart(slots) {
  const bars = slots.map(({ clock, scheduled, working, by_status, hasBegun }) => {
    const parts = statusParts(Object.entries(by_status));
    const amounts = [
      { ...SCHEDULED, value: scheduled },
      ...(hasBegun ? [{ label: t("Working"), value: working }] : []),
      ...parts,
    ];
    const tip = [clock, ...amounts.map(({ label, value }) => `${label}  ${formatNumber(value)}`)].join("\n");
    return { label: clock, tip, parts, goal: scheduled };
  });
  const seen = new Map(slots.flatMap(({ by_status }) => Object.entries(by_status).filter(([, mean]) => mean > 0)));
  const series = statusParts(seen).map(({ label, tone }) => ({ label, tone }));
  return card({ title: t("People online"), aside: legend([SCHEDULED, ...series]) }, barChart(bars, formatNumber));
}

/** @param {Page} page */
function download(page) {
  const date = dayOf(page, zoneFor(page));
  const week = weekOf(date);
  /** @type {Record<string, [string, string]>} */
  const ranges = {
    staffing: [date, date],
    "staffing-week": [week[0], week[6]],
    "staffing-month": [firstOfMonth(date), lastOfMonth(date)],
  };
  offerDownload({
    title: t("Download this report"),
    text: t("The file has a row for each interval, with the filters now chosen."),
    rows: [
      ["staffing", t("This day")],
      ["staffing-week", t("Its whole week")],
      ["staffing-month", t("Its whole month")],
    ],
    request: (rows) => ({ path: "reports/staffing", query: queryOf(page, ...ranges[rows]) }),
  });
}

/** @param {Page} page */
export default function staffingPage(page) {
  const about = t("The mean number of people in each interval, against the number scheduled.");
  if (!space.history) return [pageHeader(t("Staffing"), about), noHistory()];

  const zone = () => zoneFor(page);
  const overview = h("div", { class: "stack" });
  const table = createTable({ label: t("Intervals"), columns: COLUMNS, key: ({ start }) => start });
  const detail = card({ flush: true }, table.node);

  /** @param {Staffing[]} rows */
  function draw(rows) {
    const seconds = STEP_SECONDS.get(stepOf(page)) ?? 0;
    const slots = rows.map((row) => {
      const start = Date.parse(row.start);
      return {
        ...row,
        clock: formatTime(start, zone()),
        hasBegun: start <= now(),
        isOver: start + seconds * 1000 <= now(),
      };
    });
    const isUsed = (/** @type {Slot} */ { scheduled, online }) => scheduled > 0 || online > 0;
    if (!slots.some(isUsed)) return card({}, empty("moon", t("Nobody was scheduled or online")));
    patch(overview, [figures(slots, seconds), chart(slots)]);
    table.show(slots.slice(slots.findIndex(isUsed), slots.findLastIndex(isUsed) + 1));
    return [overview, detail];
  }

  /** @param {AbortSignal} signal */
  function fetchDay(signal) {
    const date = dayOf(page, zone());
    return list("reports/staffing", queryOf(page, date, date), signal);
  }
  const body = loaded(page, ["date", "step", "department", "position"], fetchDay, draw);
  page.poll(REFRESH_MS, () => dayOf(page, zone()) === today(zone()) && body.refresh());

  const steps = segmentedFilter(page, "step", t("Interval"), [
    ["", t("{m}m", { m: 15 })],
    ["30m", t("{m}m", { m: 30 })],
    ["1h", t("{h}h", { h: 1 })],
  ]);
  return [
    pageHeader(
      t("Staffing"),
      about,
      button([icon("download"), t("Download")], () => download(page)),
    ),
    zonedDayToolbar(page, zone, departmentFilter(page, overseenDepartmentChoices), positionFilter(page), steps),
    accessNote(page),
    body.node,
  ];
}
