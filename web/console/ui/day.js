// A person's day, laid out so that its total explains itself.
/** @import { Session, Span, Stretch, Totals } from "../types.js" */
/** @import { Column } from "./table.js" */
import { now } from "../api.js";
import { departmentName, statusLabel } from "../directory.js";
import { t } from "../i18n.js";
import { HOUR_MS, addDays, formatDuration, formatStopwatch, formatTime, startOf } from "../time.js";
import { breakdown, legend, timeline } from "./charts.js";
import { h } from "./dom.js";
import { KINDS, kindsLegend } from "./hours.js";
import { card, empty, tile, tiles } from "./layout.js";
import { statusBadge, statusLook, statusParts } from "./presence.js";
import { createTable } from "./table.js";

/** @typedef {{ from: number, to: number }} Interval */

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
    const from = Math.max(day.from, Date.parse(stretch.started_at));
    const to = Math.min(day.to, stretch.ended_at ? Date.parse(stretch.ended_at) : now());
    return { ...stretch, from, to: Math.max(from, to) };
  });

const seconds = (/** @type {Interval[]} */ list) => list.reduce((sum, { from, to }) => sum + to - from, 0) / 1000;

/** Joins intervals that overlap or touch, where `alike`.
 * @template {Interval} T @param {T[]} list @param {(a: T, b: T) => boolean} [alike] */
function merge(list, alike = () => true) {
  /** @type {T[]} */
  const merged = [];
  for (const next of list.toSorted((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && next.from <= last.to && alike(last, next)) last.to = Math.max(last.to, next.to);
    else merged.push({ ...next });
  }
  return merged;
}

const kindOf = (/** @type {Span} */ span) => KINDS[span.excluded ? "excluded" : span.state];
const deviceOf = (/** @type {Session} */ session) => session.device || t("Unnamed device");

/** @param {string} label @param {Interval} interval */
const tip = (label, { from, to }) =>
  `${label}\n${formatTime(from)} – ${formatTime(to)} · ${formatDuration((to - from) / 1000)}`;

/** A lane for each device, and more where its sessions overlap. @param {(Session & Interval)[]} sessions */
function sessionLanes(sessions) {
  /** @type {Parameters<typeof timeline>[1]} */
  const lanes = [];
  for (const session of sessions) {
    const label = deviceOf(session);
    const piece = { from: session.from, to: session.to, tone: "time-session", tip: tip(label, session) };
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

/** From the sessions' lengths to the time credited. @param {Interval[]} sessions @param {(Span & Interval)[]} spans */
function arithmetic(sessions, spans) {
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
    uncredited >= 0.5 && line(t("Not credited"), "− ", uncredited),
    line(t("Excluded: unattended or overlong"), "− ", excluded),
    line(t("Online"), "= ", seconds(spans) - excluded),
  );
}

/** @type {Column<Stretch & Interval>[]} */
const WHEN = [
  { label: t("Start"), class: "digits", width: "6rem", cell: ({ from }) => formatTime(from, "medium") },
  {
    label: t("End"),
    class: "digits",
    width: "5.5rem",
    cell: (row) => (row.ended_at ? formatTime(row.to, "medium") : "…"),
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

/** @template Row @param {string} title @param {Column<Row>[]} columns @param {Row[]} rows */
function listing(title, columns, rows) {
  const numbers = new Map(rows.map((row, index) => [row, `${index}`]));
  const table = createTable({ label: title, columns, key: (row) => numbers.get(row) ?? "" });
  return rows.length > 0 && card({ title, flush: true }, table.show(rows));
}

/** @param {{ date: string, totals: Totals, sessions: Session[], spans: Span[] }} history */
export function dayView({ date, totals, ...history }) {
  const start = startOf(date);
  const day = { from: start, to: startOf(addDays(date, 1)) };
  const [sessions, spans] = [clip(history.sessions, day), clip(history.spans, day)];

  const figures = tiles(
    tile(t("Online"), formatDuration(totals.online_seconds)),
    tile(t("Active"), formatDuration(totals.active_seconds)),
    tile(t("Idle"), formatDuration(totals.idle_seconds)),
    tile(t("Excluded"), formatDuration(totals.excluded_seconds)),
  );
  if (!spans.length) {
    const why = totals.online_seconds ? t("Only the totals of this day are still kept") : t("Not online on this day");
    return {
      summary: [figures, card({}, empty("moon", why))],
      detail: listing(t("Sessions"), SESSION_COLUMNS, sessions),
    };
  }

  const states = merge(spans, (a, b) => kindOf(a) === kindOf(b)).map((span) => ({
    ...span,
    tone: kindOf(span).tone,
    tip: tip(kindOf(span).label, span),
  }));
  const statuses = merge(spans, (a, b) => a.status === b.status).flatMap(({ status, from, to }) => {
    const text = statusLabel(status);
    return status ? [{ from, to, text, tone: `soft ${statusLook(status).tone}`, tip: tip(text, { from, to }) }] : [];
  });
  const lanes = [
    { label: t("State"), pieces: states },
    { label: t("Status"), pieces: statuses },
    ...sessionLanes(sessions),
  ];
  const byStatus = statusParts(Object.entries(totals.status_seconds));

  return {
    summary: [
      figures,
      card(
        { title: t("Timeline"), aside: kindsLegend() },
        timeline(
          hoursAround(start, [...spans, ...sessions]),
          lanes.filter(({ pieces }) => pieces.length),
        ),
      ),
      h(
        "div",
        { class: "columns" },
        sessions.length > 0 && card({ title: t("How the total adds up") }, arithmetic(sessions, spans)),
        byStatus.length > 0 && card({ title: t("Time by status") }, breakdown(byStatus, formatDuration)),
      ),
    ],
    detail: [listing(t("Sessions"), SESSION_COLUMNS, sessions), listing(t("Spans"), SPAN_COLUMNS, spans)],
  };
}
