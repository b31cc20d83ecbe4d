// A person's day, laid out so that its total explains itself.
/** @import { Query, Session, Span, Stretch, Totals } from "../types.js" */
/** @import { Column } from "./table.js" */
import { href } from "../address.js";
import { now } from "../api.js";
import { departmentName, statusLabel } from "../directory.js";
import { t } from "../i18n.js";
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
import { breakdown, legend, timeline } from "./charts.js";
import { h, patch } from "./dom.js";
import { KINDS, kindsLegend } from "./hours.js";
import { card, empty, note, tile, tiles } from "./layout.js";
import { statusBadge, statusLook, statusParts } from "./presence.js";
import { createTable } from "./table.js";

/**
 * `fromBefore` and `goesOn` say that midnight cut it.
 * @typedef {{ from: number, to: number, fromBefore?: boolean, goesOn?: boolean }} Interval
 */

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

const ENDINGS = new Map([
  ["closed", t("Closed")],
  ["logout", t("Signed out")],
  ["timeout", t("Timed out")],
  ["kicked", t("Disconnected")],
  ["server_lost", t("Server lost")],
  ["imported", t("Imported")],
]);

/** The part of each stretch that lies in the day; an open one runs to the day's end or now.
 * @template {Stretch} T @param {T[]} stretches @param {Interval} day @returns {(T & Interval)[]} */
const clip = (stretches, day) =>
  stretches.map((stretch) => {
    const [start, end] = [Date.parse(stretch.started_at), stretch.ended_at ? Date.parse(stretch.ended_at) : now()];
    const from = Math.max(day.from, start);
    const to = Math.max(from, Math.min(day.to, end));
    return { ...stretch, from, to, fromBefore: start < day.from, goesOn: end > day.to };
  });

const seconds = (/** @type {Interval[]} */ list) => list.reduce((sum, { from, to }) => sum + to - from, 0) / 1000;

/** Joins intervals that overlap or touch, where `alike`.
 * @template {Interval} T @param {T[]} list @param {(a: T, b: T) => boolean} [alike] */
function merge(list, alike = () => true) {
  /** @type {T[]} */
  const merged = [];
  for (const next of list.toSorted((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && next.from <= last.to && alike(last, next)) {
      last.to = Math.max(last.to, next.to);
      last.goesOn ||= next.goesOn;
    } else merged.push({ ...next });
  }
  return merged;
}

const kindOf = (/** @type {Span} */ span) => KINDS[span.excluded ? "excluded" : span.state];
const deviceOf = (/** @type {Session} */ session) => session.device || t("Unnamed device");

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

/** @type {Column<Stretch & Interval>[]} */
const WHEN = [
  {
    label: t("Start"),
    class: "digits",
    width: "6.75rem",
    cell: (row) => `${row.fromBefore ? "← " : ""}${formatTime(row.from, "medium")}`,
  },
  {
    label: t("End"),
    class: "digits",
    width: "6.25rem",
    cell: (row) => (row.ended_at || row.goesOn ? `${formatTime(row.to, "medium")}${row.goesOn ? " →" : ""}` : "…"),
  },
  { label: t("Length"), class: "number", width: "5.5rem", cell: (row) => formatStopwatch(seconds([row])) },
];

/** @type {Column<Session & Interval>[]} */
const SESSION_COLUMNS = [
  ...WHEN,
  { label: t("Device"), cell: (session) => h("span", { "data-tip": session.user_agent }, deviceOf(session)) },
  {
    label: t("Ending"),
    class: "wide",
    cell: ({ end_reason: why }) => (why ? (ENDINGS.get(why) ?? why) : t("Still open")),
  },
  {
    label: t("Connection"),
    class: "wide muted",
    cell: ({ transport, ip }) => [transport, ip].filter(Boolean).join(" · "),
  },
];

/** @type {Column<Span & Interval>[]} */
const SPAN_COLUMNS = [
  ...WHEN,
  { label: t("Counted as"), cell: (span) => legend([kindOf(span)]) },
  { label: t("Status"), class: "wide", cell: (span) => statusBadge(span.status) },
  { label: t("Department"), class: "wide muted", cell: (span) => departmentName(span.department) },
];

/** @template {Stretch} Row @param {string} title @param {Column<Row>[]} columns */
function createListing(title, columns) {
  /** @type {Map<Row, string>} */
  let numbers = new Map();
  const table = createTable({ label: title, columns, key: (row) => numbers.get(row) ?? "" });
  const node = card({ title, flush: true }, table.node);
  return (/** @type {Row[]} */ rows) => {
    numbers = new Map(rows.map((row, index) => [row, `${index}`]));
    table.show(rows);
    return rows.length > 0 && node;
  };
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
  const listSessions = createListing(t("Sessions"), SESSION_COLUMNS);
  const listSpans = createListing(t("Spans"), SPAN_COLUMNS);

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
