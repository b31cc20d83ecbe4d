// Dates are "YYYY-MM-DD" and instants are milliseconds. A `zone` that is left out is the space's, never the browser's.
import { now } from "./api.js";
import { space } from "./directory.js";
import { locale, t } from "./i18n.js";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} tag @param {Intl.DateTimeFormatOptions} options */
function formatter(tag, options, zone = space.timezone) {
  const zoned = { timeZone: zone, ...options };
  const key = JSON.stringify([tag, zoned]);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(tag, zoned);
  formats.set(key, format);
  return format;
}

/** @param {number} instant @param {string} [zone] */
export function dateOf(instant, zone) {
  const parts = formatter("en", { year: "numeric", month: "2-digit", day: "2-digit" }, zone).formatToParts(instant);
  return ["year", "month", "day"].map((type) => parts.find((part) => part.type === type)?.value).join("-");
}

/** @param {string} [zone] */
export const today = (zone) => dateOf(now(), zone);

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export const firstOfMonth = (/** @type {string} */ date) => `${date.slice(0, 8)}01`;

export const lastOfMonth = (/** @type {string} */ date) => addDays(firstOfMonth(addDays(firstOfMonth(date), 31)), -1);

/** The seven dates from Monday to Sunday. @param {string} date any of them */
export function weekOf(date) {
  const monday = addDays(date, -((new Date(date).getUTCDay() + 6) % 7));
  return datesBetween(monday, addDays(monday, 6));
}

/** @param {string} text */
export const isDate = (text) =>
  /^[12]\d{3}-\d\d-\d\d$/.test(text) && Date.parse(text) >= 0 && addDays(text, 0) === text;

/** Both ends included. @param {string} from @param {string} to */
export const datesBetween = (from, to) =>
  Array.from({ length: (Date.parse(to) - Date.parse(from)) / DAY_MS + 1 }, (_, days) => addDays(from, days));

/** The first instant of a date. Found by bisection, as not every day has a midnight.
 * @param {string} date @param {string} [zone] */
export function startOf(date, zone) {
  let [before, within] = [Date.parse(date) - DAY_MS, Date.parse(date) + DAY_MS];
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (dateOf(middle, zone) < date) before = middle;
    else within = middle;
  }
  return within;
}

/** From the start of one date to the end of another. @param {string} first @param {string} last @param {string} [zone] */
export const boundsOf = (first, last, zone) => ({ from: startOf(first, zone), to: startOf(addDays(last, 1), zone) });

/** A range for a list of the API, which would read dates in the space's zone. @param {{ from: number, to: number }} times */
export const rangeQuery = ({ from, to }) => ({ from: new Date(from).toISOString(), to: new Date(to).toISOString() });

/** "HH:MM", as a time field takes it. @param {number} instant @param {string} [zone] */
export const clockOf = (instant, zone) =>
  formatter("en-GB", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }, zone).format(instant);

/** How far the zone's clocks are ahead of UTC. @param {number} instant a whole minute @param {string} [zone] */
const offsetAt = (instant, zone) => Date.parse(`${dateOf(instant, zone)}T${clockOf(instant, zone)}Z`) - instant;

/** When the clocks showed a time, in order: never if they skipped it, and twice if they went back over it.
 * @param {string} date @param {string} clock "HH:MM" @param {string} [zone] */
export function instantsAt(date, clock, zone) {
  const shown = Date.parse(`${date}T${clock}Z`);
  const candidates = new Set([shown - DAY_MS, shown + DAY_MS].map((near) => shown - offsetAt(near, zone)));
  return [...candidates].filter((instant) => instant + offsetAt(instant, zone) === shown).sort((a, b) => a - b);
}

/** "GMT+2". @param {number} instant @param {string} [zone] */
export const formatOffset = (instant, zone) =>
  formatter(locale, { timeZoneName: "shortOffset" }, zone)
    .formatToParts(instant)
    .find(({ type }) => type === "timeZoneName")?.value ?? "";

/** @param {string} date @param {Intl.DateTimeFormatOptions} [parts] */
export const formatDate = (date, parts = { weekday: "short", year: "numeric", month: "short", day: "numeric" }) =>
  formatter(locale, { ...parts, timeZone: "UTC" }).format(Date.parse(date));

/** @param {number} instant @param {string} [zone] @param {"short" | "medium"} [timeStyle] medium has seconds */
export const formatTime = (instant, zone, timeStyle = "short") =>
  formatter(locale, { timeStyle, hourCycle: "h23" }, zone).format(instant);

/** @param {number} instant @param {string} [zone] */
export const formatMoment = (instant, zone) =>
  formatter(locale, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" }, zone).format(instant);

/** The time alone if it is today. @param {number} instant */
export const formatNearby = (instant) => (dateOf(instant) === today() ? formatTime(instant) : formatMoment(instant));

/** Both ends included: "1–31 Oct 2026". @param {string} from @param {string} to */
export const formatDates = (from, to) =>
  formatter(locale, { year: "numeric", month: "short", day: "numeric", timeZone: "UTC" }).formatRange(
    Date.parse(from),
    Date.parse(to),
  );

const twoDigits = (/** @type {number} */ number) => `${number}`.padStart(2, "0");

/** To two units: "7h 05m", or "1m 30s". @param {number} seconds */
export function formatDuration(seconds) {
  const whole = Math.round(seconds);
  if (whole >= 3600) {
    const minutes = Math.round(whole / 60);
    return t("{h}h {m}m", { h: Math.floor(minutes / 60), m: twoDigits(minutes % 60) });
  }
  const [m, s] = [Math.floor(whole / 60), whole % 60];
  if (!s) return t("{m}m", { m });
  return m ? t("{m}m {s}s", { m, s: twoDigits(s) }) : t("{s}s", { s });
}

/** A difference: "+1h 00m" or "−30m". @param {number} seconds */
export function formatSigned(seconds) {
  const sign = Math.abs(seconds) < 0.5 ? "" : seconds > 0 ? "+" : "−";
  return sign + formatDuration(Math.abs(seconds));
}

/** "2 Mar 2026, 08:00 – 09:00 · 1h 00m". The end has its date if that is another.
 * @param {{ from: number, to: number }} stretch @param {string} [zone] */
export function formatStretch({ from, to }, zone) {
  const end = dateOf(from, zone) === dateOf(to, zone) ? formatTime(to, zone) : formatMoment(to, zone);
  return `${formatMoment(from, zone)} – ${end} · ${formatDuration((to - from) / 1000)}`;
}

/** A setting, which is never rounded: what two units cannot say is given in seconds. @param {number} seconds */
export const formatExactly = (seconds) =>
  seconds % (seconds < 3600 ? 1 : 60) ? t("{s}s", { s: seconds }) : formatDuration(seconds);

/** To the second, as a stopwatch: "7:05:09". @param {number} seconds */
export function formatStopwatch(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  return `${Math.floor(whole / 3600)}:${twoDigits(Math.floor(whole / 60) % 60)}:${twoDigits(whole % 60)}`;
}

/** @param {string | null} time */
export const formatElapsed = (time) => (time ? formatStopwatch(Math.floor((now() - Date.parse(time)) / 1000)) : "");
