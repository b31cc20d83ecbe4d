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

/** @param {string} date @param {Intl.DateTimeFormatOptions} [parts] */
export const formatDate = (date, parts = { weekday: "short", year: "numeric", month: "short", day: "numeric" }) =>
  formatter(locale, { ...parts, timeZone: "UTC" }).format(Date.parse(date));

/** @param {number} instant @param {"short" | "medium"} [timeStyle] medium has seconds */
export const formatTime = (instant, timeStyle = "short") =>
  formatter(locale, { timeStyle, hourCycle: "h23" }).format(instant);

/** @param {number} instant */
export const formatMoment = (instant) =>
  formatter(locale, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" }).format(instant);

const twoDigits = (/** @type {number} */ number) => `${number}`.padStart(2, "0");

/** To two units: "7h 05m". @param {number} seconds */
export function formatDuration(seconds) {
  const whole = Math.round(seconds);
  if (whole === 0) return t("{m}m", { m: 0 });
  if (whole < 60) return t("{s}s", { s: whole });
  const minutes = Math.round(whole / 60);
  if (minutes < 60) return t("{m}m", { m: minutes });
  return t("{h}h {m}m", { h: Math.floor(minutes / 60), m: twoDigits(minutes % 60) });
}

/** To the second, as a stopwatch: "7:05:09". @param {number} seconds */
export function formatStopwatch(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  return `${Math.floor(whole / 3600)}:${twoDigits(Math.floor(whole / 60) % 60)}:${twoDigits(whole % 60)}`;
}

/** @param {string | null} time */
export const formatElapsed = (time) => (time ? formatStopwatch(Math.floor((now() - Date.parse(time)) / 1000)) : "");
