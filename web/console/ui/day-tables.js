// A day's sessions and spans, row by row.
/** @import { Interval } from "../intervals.js" */
/** @import { Session, Span, Stretch } from "../types.js" */
/** @import { Column } from "./table.js" */
import { LOOKS } from "../corrections/lanes.js";
import { departmentName } from "../directory.js";
import { t } from "../i18n.js";
import { seconds } from "../intervals.js";
import { formatStopwatch, formatTime } from "../time.js";
import { legend } from "./charts.js";
import { h } from "./dom.js";
import { kindOf } from "./hours.js";
import { card } from "./layout.js";
import { statusBadge } from "./presence.js";
import { createTable } from "./table.js";

const ENDINGS = new Map([
  ["closed", t("Closed")],
  ["logout", t("Signed out")],
  ["timeout", t("Timed out")],
  ["kicked", t("Disconnected")],
  ["server_lost", t("Server lost")],
  ["imported", t("Imported")],
]);

/** @param {Session} session */
export const deviceOf = ({ device, transport }) =>
  device || (transport === "backend" ? t("Held by a backend") : t("Unnamed device"));

/** @typedef {Interval & { zone: string }} Zoned */

/** @type {Column<Stretch & Zoned>[]} */
const WHEN = [
  {
    label: t("Start"),
    class: "digits",
    width: "6.75rem",
    cell: (row) => `${row.fromBefore ? "← " : ""}${formatTime(row.from, row.zone, "medium")}`,
  },
  {
    label: t("End"),
    class: "digits",
    width: "6.25rem",
    cell: (row) =>
      row.ended_at || row.goesOn ? `${formatTime(row.to, row.zone, "medium")}${row.goesOn ? " →" : ""}` : "…",
  },
  { label: t("Length"), class: "number", width: "5.5rem", cell: (row) => formatStopwatch(seconds([row])) },
];

/** @type {Column<Session & Zoned>[]} */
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
    cell: ({ transport, ip }) =>
      [transport === "backend" ? t("Held by a backend") : transport, ip].filter(Boolean).join(" · "),
  },
];

/** @type {Column<Span & Zoned>[]} */
const SPAN_COLUMNS = [
  ...WHEN,
  { label: t("Counted as"), cell: (span) => legend([span.correction ? LOOKS.credited : kindOf(span)]) },
  { label: t("Status"), class: "wide", cell: (span) => statusBadge(span.status) },
  { label: t("Department"), class: "wide muted", cell: (span) => departmentName(span.department) },
];

/** Gives a function that shows rows in a card, or nothing if there are none.
 * @template {Stretch} Row @param {string} title @param {Column<Row>[]} columns */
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

export const createSessionListing = () => createListing(t("Sessions"), SESSION_COLUMNS);
export const createSpanListing = () => createListing(t("Spans"), SPAN_COLUMNS);
