// Dates are "YYYY-MM-DD" in the space's zone, never the browser's; instants are milliseconds.
import { now } from "./api.js";
import { space } from "./directory.js";
import { locale, t } from "./i18n.js";

export const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} tag @param {Intl.DateTimeFormatOptions} options */
function formatter(tag, options) {
  const zoned = { timeZone: space.timezone, ...options };
  const key = JSON.stringify([tag, zoned]);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(tag, zoned);
  formats.set(key, format);
  return format;
}

/** @param {number} instant */
export function dateOf(instant) {
  const parts = formatter("en", { year: "numeric", month: "2-digit", day: "2-digit" }).formatToParts(instant);
  return ["year", "month", "day"].map((type) => parts.find((part) => part.type === type)?.value).join("-");
}

export const today = () => dateOf(now());

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export const firstOfMonth = (/** @type {string} */ date) => `${date.slice(0, 8)}01`;

/** @param {string} text */
export const isDate = (text) =>
  /^[12]\d{3}-\d\d-\d\d$/.test(text) && Date.parse(text) >= 0 && addDays(text, 0) === text;

/** Both ends included. @param {string} from @param {string} to */
export const datesBetween = (from, to) =>
  Array.from({ length: (Date.parse(to) - Date.parse(from)) / DAY_MS + 1 }, (_, days) => addDays(from, days));

/** The first instant of a date. Found by bisection, as not every day has a midnight. @param {string} date */
export function startOf(date) {
  let [before, within] = [Date.parse(date) - DAY_MS, Date.parse(date) + DAY_MS];
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (dateOf(middle) < date) before = middle;
    else within = middle;
  }
  return within;
}

/** "HH:MM", as a time field takes it. @param {number} instant */
export const clockOf = (instant) =>
  formatter("en-GB", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }).format(instant);

/** How far the zone's clocks are ahead of UTC. @param {number} instant a whole minute */
const offsetAt = (instant) => Date.parse(`${dateOf(instant)}T${clockOf(instant)}Z`) - instant;

/** When the clocks showed a time, in order: never if they skipped it, and twice if they went back over it.
 * @param {string} date @param {string} clock "HH:MM" */
export function instantsAt(date, clock) {
  const shown = Date.parse(`${date}T${clock}Z`);
  const candidates = new Set([shown - DAY_MS, shown + DAY_MS].map((near) => shown - offsetAt(near)));
  return [...candidates].filter((instant) => instant + offsetAt(instant) === shown).sort((a, b) => a - b);
}

/** "GMT+2". @param {number} instant */
export const formatOffset = (instant) =>
  formatter(locale, { timeZoneName: "shortOffset" })
    .formatToParts(instant)
    .find(({ type }) => type === "timeZoneName")?.value ?? "";

/** @param {string} date @param {Intl.DateTimeFormatOptions} [parts] */
export const formatDate = (date, parts = { weekday: "short", year: "numeric", month: "short", day: "numeric" }) =>
  formatter(locale, { ...parts, timeZone: "UTC" }).format(Date.parse(date));

/** @param {number} instant @param {"short" | "medium"} [timeStyle] medium has seconds */
export const formatTime = (instant, timeStyle = "short") =>
  formatter(locale, { timeStyle, hourCycle: "h23" }).format(instant);

/** @param {number} instant */
export const formatMoment = (instant) =>
  formatter(locale, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" }).format(instant);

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
 * @param {{ from: number, to: number }} stretch */
export function formatStretch({ from, to }) {
  const end = dateOf(from) === dateOf(to) ? formatTime(to) : formatMoment(to);
  return `${formatMoment(from)} – ${end} · ${formatDuration((to - from) / 1000)}`;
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
