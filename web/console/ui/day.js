// A person's day, laid out so that its total explains itself.
/** @import { Interval } from "../intervals.js" */
/** @import { Query, Session, Span, Stretch, Totals } from "../types.js" */
import { href } from "../address.js";
import { statusLabel } from "../directory.js";
import { t } from "../i18n.js";
import { clip, merge, seconds } from "../intervals.js";
import {
  HOUR_MS,
  addDays,
  formatDuration,
  formatMoment,
  formatStopwatch,
  formatTime,
  startOf,
  today,
} from "../time.js";
import { breakdown, timeline } from "./charts.js";
import { createSessionListing, createSpanListing, deviceOf, kindOf } from "./day-tables.js";
import { h, patch } from "./dom.js";
import { kindsLegend } from "./hours.js";
import { card, empty, note, tile, tiles } from "./layout.js";
import { statusLook, statusParts } from "./presence.js";

/**
 * @typedef {object} Day
 * @property {string} date
 * @property {Totals} totals
 * @property {Stretch[]} periods
 * @property {Session[]} sessions
 * @property {Span[]} spans
 * @property {boolean} partial whether time in other departments is withheld, as it is from a supervisor
 * @property {Query} filters those of the page, for links to other days
 */

/** @param {string} label @param {Interval} interval */
const tip = (label, { from, to }) =>
  `${label}\n${formatTime(from)} – ${formatTime(to)} · ${formatDuration((to - from) / 1000)}`;

/** Classes that draw a cut end as an arrow. @param {Interval} interval */
const cuts = ({ fromBefore, goesOn }) => `${fromBefore ? " from-before" : ""}${goesOn ? " goes-on" : ""}`;

/** Says when a shift that midnight cut really began or ended, and links to the rest of it.
 * @param {(Stretch & Interval)[]} periods @param {Day} day */
function overnightNotes(periods, { date, filters }) {
  /** @type {(text: string, label: string, days: number) => HTMLElement} */
  const line = (text, label, days) =>
    note("plain", text, " ", h("a", { href: href("person", { ...filters, date: addDays(date, days) }) }, label));
  const moment = (/** @type {string} */ time) => ({ time: formatMoment(Date.parse(time)) });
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

/** A lane for each device, and more where its sessions overlap. @param {(Session & Interval)[]} sessions */
function sessionLanes(sessions) {
  /** @type {Parameters<typeof timeline>[1]} */
  const lanes = [];
  for (const session of sessions) {
    const label = deviceOf(session);
    const piece = {
      from: session.from,
      to: session.to,
      tone: `time-session${cuts(session)}`,
      tip: tip(label, session),
    };
    const lane = lanes.find((lane) => lane.label === label && lane.pieces.every(({ to }) => to <= piece.from));
    if (lane) lane.pieces.push(piece);
    else lanes.push({ label, pieces: [piece] });
  }
  return lanes;
}

/** The whole hours around what happened, counted from the day's start so that odd offsets and long days work.
 * @param {number} start @param {Interval[]} all */
function hoursAround(start, all) {
  const first = Math.floor((Math.min(...all.map(({ from }) => from)) - start) / HOUR_MS);
  const last = Math.max(first + 1, Math.ceil((Math.max(...all.map(({ to }) => to)) - start) / HOUR_MS));
  const [from, to] = [start + first * HOUR_MS, start + last * HOUR_MS];
  const step = (last - first > 2 ? Math.ceil((last - first) / 12) : 0.25) * HOUR_MS;
  const ticks = [];
  for (let at = from; at <= to; at += step) ticks.push({ at: (at - from) / (to - from), label: formatTime(at) });
  return { from, to, ticks };
}

/** From the sessions' lengths to the time credited.
 * @param {Interval[]} sessions @param {(Span & Interval)[]} spans @param {boolean} partial */
function arithmetic(sessions, spans, partial) {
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
    line(t("Online"), "= ", seconds(spans) - excluded),
  );
}

/** @param {Day} day */
function whyEmpty({ date, totals, partial }) {
  if (totals.online_seconds) return t("Only the totals of this day are still kept");
  if (date > today()) return t("This day has not begun");
  return partial ? t("No time in your departments on this day") : t("Not online on this day");
}

/** @param {(Span & Interval)[]} spans */
function spanLanes(spans) {
  const states = merge(spans, (a, b) => kindOf(a) === kindOf(b)).map((span) => ({
    ...span,
    tone: `${kindOf(span).tone}${cuts(span)}`,
    tip: tip(kindOf(span).label, span),
  }));
  const statuses = merge(spans, (a, b) => a.status === b.status).flatMap(({ status, from, to }) => {
    const text = statusLabel(status);
    return status ? [{ from, to, text, tone: `soft ${statusLook(status).tone}`, tip: tip(text, { from, to }) }] : [];
  });
  return [
    { label: t("State"), pieces: states },
    { label: t("Status"), pieces: statuses },
  ];
}

/** @param {Totals} totals */
const figures = (totals) =>
  tiles(
    tile(t("Online"), formatDuration(totals.online_seconds)),
    tile(t("Active"), formatDuration(totals.active_seconds)),
    tile(t("Idle"), formatDuration(totals.idle_seconds)),
    tile(t("Excluded"), formatDuration(totals.excluded_seconds)),
  );

/** Gives a function that shows a day. Its nodes are kept from call to call, so a refresh does not move the reader. */
export function createDayView() {
  const summary = h("div", { class: "stack" });
  const listSessions = createSessionListing();
  const listSpans = createSpanListing();

  return (/** @type {Day} */ day) => {
    const bounds = { from: startOf(day.date), to: startOf(addDays(day.date, 1)) };
    const [sessions, spans] = [clip(day.sessions, bounds), clip(day.spans, bounds)];

    function explanation() {
      const lanes = [...spanLanes(spans), ...sessionLanes(sessions)].filter(({ pieces }) => pieces.length);
      const byStatus = statusParts(Object.entries(day.totals.status_seconds));
      return [
        card(
          { title: t("Timeline"), aside: kindsLegend() },
          timeline(hoursAround(bounds.from, [...spans, ...sessions]), lanes),
          overnightNotes(clip(day.periods, bounds), day),
        ),
        h(
          "div",
          { class: "columns" },
          sessions.length > 0 && card({ title: t("How the total adds up") }, arithmetic(sessions, spans, day.partial)),
          byStatus.length > 0 && card({ title: t("Time by status") }, breakdown(byStatus, formatDuration)),
        ),
      ];
    }

    patch(summary, [figures(day.totals), ...(spans.length ? explanation() : [card({}, empty("moon", whyEmpty(day)))])]);
    return { summary, detail: [listSessions(sessions), listSpans(spans)] };
  };
}
