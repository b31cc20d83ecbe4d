// A person's day, laid out so that its total explains itself.
/** @import { Interval } from "../intervals.js" */
/** @import { People } from "../names.js" */
/** @import { Correction, Query, Session, Shift, Span, Stretch, Totals } from "../types.js" */
import { href } from "../address.js";
import { LOOKS, correctionLanes } from "../corrections/lanes.js";
import { isLocked, onlineSeconds } from "../corrections/rules.js";
import { t } from "../i18n.js";
import { clip, merge, seconds } from "../intervals.js";
import { plannedPieces } from "../shifts/plan.js";
import { addDays, boundsOf, formatDuration, formatMoment, formatStopwatch, today } from "../time.js";
import { breakdown, legend, timeline } from "./charts.js";
import { createSessionListing, createSpanListing, deviceOf } from "./day-tables.js";
import { h, patch } from "./dom.js";
import { KINDS, correctedTile } from "./hours.js";
import { card, empty, note, tile, tiles } from "./layout.js";
import { statusParts } from "./presence.js";
import { cuts, hoursAround, onTimelineDrag, statePieces, statusPieces, stretchTip } from "./timeline.js";

/** Room to drag over time before the first span and after the last. */
const SPARE_HOURS = 2;

/**
 * @typedef {object} Day
 * @property {string} date
 * @property {string} zone that of the person's department
 * @property {Shift[]} shifts
 * @property {Totals} totals
 * @property {Stretch[]} periods
 * @property {Session[]} sessions
 * @property {Span[]} spans as corrected
 * @property {Span[] | null} recorded the spans without corrections, if there are any
 * @property {Correction[]} corrections
 * @property {People} people those whom the corrections name
 * @property {boolean} correctable whether the reader may correct this day
 * @property {boolean} partial whether time in other departments is withheld, as it is from a supervisor
 * @property {Query} filters those of the page, for links to other days
 */

/** Says when a period that midnight cut really began or ended, and links to the rest of it.
 * @param {(Stretch & Interval)[]} periods @param {Day} day */
function overnightNotes(periods, { date, zone, filters }) {
  /** @type {(text: string, label: string, days: number) => HTMLElement} */
  const line = (text, label, days) =>
    note("plain", text, " ", h("a", { href: href("person", { ...filters, date: addDays(date, days) }) }, label));
  const moment = (/** @type {string} */ time) => ({ time: formatMoment(Date.parse(time), zone) });
  const [first, last] = [periods.find(({ fromBefore }) => fromBefore), periods.find(({ goesOn }) => goesOn)];
  const until = last?.ended_at
    ? t("Stayed online past midnight, until {time}.", moment(last.ended_at))
    : t("Stayed online past midnight, and still is.");
  return [
    first &&
      line(t("Already online at midnight, since {time}.", moment(first.started_at)), t("See the day before"), -1),
    last && line(until, t("See the day after"), 1),
  ];
}

/** A lane for each device, and more where its sessions overlap. @param {(Session & Interval)[]} sessions @param {string} zone */
function sessionLanes(sessions, zone) {
  /** @type {Parameters<typeof timeline>[1]} */
  const lanes = [];
  for (const session of sessions) {
    const label = deviceOf(session);
    const piece = {
      from: session.from,
      to: session.to,
      tone: `time-session${cuts(session)}`,
      tip: stretchTip(label, session, zone),
    };
    const lane = lanes.find((lane) => lane.label === label && lane.pieces.every(({ to }) => to <= piece.from));
    if (lane) lane.pieces.push(piece);
    else lanes.push({ label, pieces: [piece] });
  }
  return lanes;
}

/** From the sessions' lengths to the time credited.
 * @param {Interval[]} sessions @param {(Span & Interval)[]} spans as recorded @param {(Span & Interval)[]} corrected
 * @param {boolean} partial */
function arithmetic(sessions, spans, corrected, partial) {
  const difference = onlineSeconds(corrected) - onlineSeconds(spans);
  const [summed, covered] = [seconds(sessions), seconds(merge(sessions))];
  const either = seconds(merge([...sessions, ...spans]));
  const excluded = seconds(spans.filter((span) => span.excluded));
  const uncredited = either - seconds(spans);
  /** @type {(label: string, sign: string, value: number) => HTMLElement} */
  const line = (label, sign, value) => h("div", {}, h("dt", {}, label), h("dd", {}, sign, formatStopwatch(value)));
  return h(
    "dl",
    { class: "sum" },
    line(t("All sessions, added up"), "", summed),
    line(t("Sessions open at the same time"), "− ", summed - covered),
    line(t("Short gaps bridged by the grace"), "+ ", either - covered),
    uncredited >= 0.5 &&
      line(partial ? t("Not credited, or in other departments") : t("Not credited"), "− ", uncredited),
    line(t("Excluded: unattended or overlong"), "− ", excluded),
    Math.abs(difference) >= 0.5 && line(t("Corrections"), difference > 0 ? "+ " : "− ", Math.abs(difference)),
    line(t("Online"), "= ", onlineSeconds(corrected)),
  );
}

/** @param {Day} day */
function whyEmpty({ date, zone, totals, partial }) {
  if (totals.online_seconds) return t("Only the totals of this day are still kept");
  if (date > today(zone)) return t("This day has not begun");
  return partial ? t("No time in your departments on this day") : t("Not online on this day");
}

/** @param {Totals} totals */
const figures = (totals) =>
  tiles(
    tile(t("Online"), formatDuration(totals.online_seconds)),
    tile(t("Worked"), formatDuration(totals.worked_seconds)),
    tile(t("Active"), formatDuration(totals.active_seconds)),
    tile(t("Idle"), formatDuration(totals.idle_seconds)),
    tile(t("Excluded"), formatDuration(totals.excluded_seconds)),
    correctedTile(totals),
  );

/**
 * Gives a function that shows a day. Its nodes are kept from call to call, so a refresh does not move the reader.
 * @param {(times: Interval) => void} dragged called after a drag over the timeline of a day that is `correctable`
 */
export function createDayView(dragged) {
  const summary = h("div", { class: "stack" });
  const listSessions = createSessionListing();
  const listSpans = createSpanListing();
  onTimelineDrag(summary, dragged);

  return (/** @type {Day} */ day) => {
    const { date, zone } = day;
    const bounds = boundsOf(date, date, zone);
    const [sessions, spans] = [clip(day.sessions, bounds), clip(day.spans, bounds)];
    const recorded = day.recorded ? clip(day.recorded, bounds) : spans;
    const states = { label: t("State"), pieces: statePieces(spans, zone) };
    const lanes = [
      { label: t("Planned"), pieces: plannedPieces(day.shifts, bounds, zone) },
      states,
      { label: t("Status"), pieces: statusPieces(spans, zone) },
      ...correctionLanes(day.corrections, spans, bounds, day.people, zone),
      ...sessionLanes(sessions, zone),
    ].filter((lane) => lane === states || lane.pieces.length);
    const pieces = lanes.flatMap((lane) => lane.pieces);
    const hasTime = spans.length > 0 || recorded.length > 0;

    function timelineCard() {
      const looks = Object.values(LOOKS).filter((look) => pieces.some(({ tone }) => tone === look.tone));
      const node = card(
        { title: t("Timeline"), aside: legend([...Object.values(KINDS), ...looks]) },
        timeline(hoursAround(bounds, pieces, zone, day.correctable ? SPARE_HOURS : 0), lanes),
        day.correctable && h("small", {}, t("Drag over the timeline to correct that time.")),
        overnightNotes(clip(day.periods, bounds), day),
      );
      node.classList.toggle("draggable", day.correctable);
      return node;
    }

    function sums() {
      const byStatus = statusParts(Object.entries(day.totals.status_seconds));
      const sum = sessions.length > 0 && arithmetic(sessions, recorded, spans, day.partial);
      return h(
        "div",
        { class: "columns" },
        sum && card({ title: t("How the total adds up") }, sum),
        byStatus.length > 0 && card({ title: t("Time by status") }, breakdown(byStatus, formatDuration)),
      );
    }

    const parts = [
      isLocked(date) && note("locked", t("This day is locked, so its hours cannot be corrected.")),
      figures(day.totals),
      !hasTime && card({}, empty("moon", whyEmpty(day))),
      (hasTime || pieces.length > 0 || day.correctable) && timelineCard(),
      hasTime && sums(),
    ];
    patch(
      summary,
      parts.filter((part) => part !== false),
    );
    const detail = [
      listSessions(sessions.map((row) => ({ ...row, zone }))),
      listSpans(spans.map((row) => ({ ...row, zone }))),
    ];
    return { summary, detail };
  };
}
