// One day for a page of people: what was planned for each, above what they did.
/** @import { Interval } from "../intervals.js" */
/** @import { ShiftResult, Span } from "../types.js" */
/** @import { TimeScale } from "../ui/charts.js" */
/** @import { Dialogs, RotaRow } from "./rota.js" */
import { list, now } from "../api.js";
import { space, zoneOf } from "../directory.js";
import { t } from "../i18n.js";
import { clip } from "../intervals.js";
import { HOUR_MS, boundsOf, formatDuration, rangeQuery } from "../time.js";
import { axis, lane } from "../ui/charts.js";
import { fill, h, patch, percent } from "../ui/dom.js";
import { share } from "../ui/layout.js";
import { hoursAround, statusPieces } from "../ui/timeline.js";
import { dateOfShift, intervalOf, plannedPieces } from "./plan.js";
import { nameOf, shiftChip, workerLabel } from "./rota.js";

/** Time after a shift counts towards it for this long. */
const REACH_MS = 2 * HOUR_MS;
/** Less is not worth a mark. */
const NOTED_SECONDS = 60;

/** @typedef {RotaRow & { spans: Span[], results: ShiftResult[] }} DayRow */
/** @typedef {{ zone: string, bounds: Interval, rows: DayRow[] }} ZoneDay */

/** Those whose shifts start on the date come first, the earliest at the top. @param {RotaRow[]} rows @param {string} date */
export function byStart(rows, date) {
  const keyed = rows.map((row) => {
    const first = row.shifts.find((shift) => dateOfShift(shift) === date);
    return { row, start: first ? Date.parse(first.start) : Number.MAX_SAFE_INTEGER };
  });
  return keyed.sort((a, b) => a.start - b.start).map(({ row }) => row);
}

/** The day, and as much of the next as its night shifts take. @param {RotaRow[]} rows @param {string} date @param {string} zone */
function boundsFor(rows, date, zone) {
  const day = boundsOf(date, date, zone);
  const ends = rows.flatMap(({ shifts }) =>
    shifts.filter((shift) => dateOfShift(shift) === date).map((shift) => intervalOf(shift).to),
  );
  return { from: day.from, to: Math.max(day.to, ...ends.map((end) => end + REACH_MS)) };
}

/**
 * Spans are asked for person by person, because a whole department's would be far more than a page shows.
 * @param {RotaRow[]} rows @param {string} date @param {string} department @param {AbortSignal} signal
 * @returns {Promise<ZoneDay[]>}
 */
export async function fetchDay(rows, date, department, signal) {
  const zones = [...new Set(rows.map((row) => zoneOf(row.department)))];
  /** @type {ShiftResult[]} */
  const results = space.history ? await list("reports/shifts", { department, from: date, to: date }, signal) : [];

  /** @param {string} zone */
  async function fetchZone(zone) {
    const members = rows.filter((row) => zoneOf(row.department) === zone);
    const bounds = boundsFor(members, date, zone);
    const query = { ...rangeQuery(bounds), corrected: true };
    const withActual = async (/** @type {RotaRow} */ row) => ({
      ...row,
      spans: bounds.from < now() ? await list("spans", { user: row.id, ...query }, signal) : [],
      results: results.filter(({ user }) => user === row.id),
    });
    return { zone, bounds, rows: await Promise.all(members.map(withActual)) };
  }
  return Promise.all(zones.map(fetchZone));
}

/** @param {ShiftResult} result */
function verdict({ absent, late_seconds, left_early_seconds, adherence }) {
  if (absent) return h("span", { class: "badge red" }, t("Absent"));
  /** @type {(label: string, seconds: number) => HTMLElement | false} */
  const mark = (label, seconds) =>
    seconds >= NOTED_SECONDS &&
    h("span", { class: "badge amber" }, `${label} ${formatDuration(Math.floor(seconds / 60) * 60)}`);
  return [
    adherence != null && h("small", {}, `${t("Adherence")} ${share(adherence, 1)}`),
    mark(t("Late"), late_seconds),
    mark(t("Left early"), left_early_seconds),
  ];
}

/** @param {DayRow} row @param {ZoneDay} day */
const piecesOf = ({ shifts, spans }, { bounds, zone }) => ({
  planned: plannedPieces(shifts, bounds, zone),
  actual: statusPieces(
    clip(
      spans.filter((span) => !span.excluded),
      bounds,
    ),
    zone,
  ),
});

/** @param {TimeScale} scale @param {ReturnType<typeof piecesOf>} pieces */
function lanes(scale, { planned, actual }) {
  const { from, to } = scale;
  // To the minute, so that a refresh leaves a line alone unless something has happened.
  const minute = Math.floor(now() / 60_000) * 60_000;
  /** @type {(label: string, pieces: typeof planned) => HTMLElement} */
  const named = (label, pieces) => Object.assign(lane(scale, pieces), { role: "group", ariaLabel: label });
  return h(
    "div",
    { class: "lanes" },
    named(t("Planned"), planned),
    named(t("Actual"), actual),
    from < minute && minute < to && h("b", { class: "now", style: { left: percent(minute - from, to - from) } }),
  );
}

/** Gives a function that shows a day. Its lines are kept, so a refresh does not move the focus. @param {Dialogs} dialogs */
export function createDay(dialogs) {
  /** @type {Map<string, HTMLElement>} */
  let kept = new Map();
  const node = h("div");

  return (/** @type {ZoneDay[]} */ days, /** @type {string} */ date) => {
    const old = kept;
    kept = new Map();
    /** @param {string} key */
    function keep(key) {
      const part = old.get(key) ?? h("div");
      kept.set(key, part);
      return part;
    }

    const sections = days.map((day) => {
      const pieces = day.rows.map((row) => piecesOf(row, day));
      const scale = hoursAround(
        day.bounds,
        pieces.flatMap(({ planned, actual }) => [...planned, ...actual]),
        day.zone,
      );
      const lines = day.rows.map((row, index) => {
        const chips = row.shifts
          .filter((shift) => dateOfShift(shift) === date)
          .map((shift) => shiftChip(shift, dialogs));
        const line = Object.assign(keep(`user ${row.id}`), {
          className: "day-line",
          role: "group",
          ariaLabel: nameOf(row),
        });
        patch(line, [
          workerLabel(row, date),
          h("div", { class: "day-shifts" }, chips),
          lanes(scale, pieces[index]),
          h("div", { class: "day-verdict" }, row.results.map(verdict)),
        ]);
        return line;
      });
      const [section, head] = [keep(`zone ${day.zone}`), keep(`head ${day.zone}`)];
      head.className = "day-head";
      patch(head, [h("h2", {}, day.zone), axis(scale.ticks)]);
      fill(section, head, lines);
      return section;
    });
    fill(node, sections);
    return node;
  };
}
