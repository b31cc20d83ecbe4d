// How many were online at once, through one day.
/** @import { Bucket, Query } from "../types.js" */
import { list, now } from "../api.js";
import { formatNumber, t } from "../i18n.js";
import { HOUR_MS, addDays, formatTime, startOf } from "../time.js";
import { chartFrame } from "./charts.js";
import { h, percent } from "./dom.js";
import { card } from "./layout.js";

const MINUTE_MS = 60_000;
/** What one tooltip covers. */
const SLICE_MS = 30 * MINUTE_MS;

/** A grid line between two whole people has no label. @param {number} value */
export const wholeCount = (value) => (Number.isInteger(value) ? formatNumber(value) : "");

/**
 * A day's buckets, the finest that are still kept.
 * @param {string} date @param {Query} query @param {AbortSignal} signal @returns {Promise<Bucket[]>}
 */
export function fetchCurve(date, query, signal) {
  /** @param {string[]} steps @returns {Promise<Bucket[]>} */
  const fetch = ([step, ...coarser]) =>
    list("concurrency", { ...query, step, from: date, to: date }, signal).catch((error) =>
      error.status === 422 && coarser.length ? fetch(coarser) : Promise.reject(error),
    );
  return fetch(["1m", "1h", "1d"]);
}

/** The first of the highest. @param {Bucket[]} buckets */
const highest = (buckets) => buckets.reduce((best, next) => (next.peak > best.peak ? next : best), buckets[0]);

/**
 * Raises the bucket that holds an instant to a count that is known from elsewhere, and is newer than the curve.
 * @param {Bucket[]} buckets @param {{ count: number, at: string | null }} known @returns {Bucket[]}
 */
export function withCount(buckets, { count, at }) {
  if (!at) return buckets;
  const holder = buckets.findLast((bucket) => Date.parse(bucket.at) <= Date.parse(at));
  return buckets.map((bucket) =>
    bucket === holder && count > bucket.peak ? { ...bucket, peak: count, peak_at: at } : bucket,
  );
}

/** @param {Bucket | undefined} bucket */
export const peakText = (bucket) =>
  bucket?.peak_at
    ? t("Peak of {count} at {time}", { count: bucket.peak, time: formatTime(Date.parse(bucket.peak_at)) })
    : t("Nobody was online");

/** @param {string} date @param {Bucket[]} buckets */
function curveChart(date, buckets) {
  const [from, to] = [startOf(date), startOf(addDays(date, 1))];
  const starts = buckets.map(({ at }) => Date.parse(at));
  const length = starts.length > 1 ? starts[1] - starts[0] : Math.max(MINUTE_MS, Math.min(to, now()) - from);
  const best = highest(buckets);
  const left = (/** @type {number} */ at) => percent(at - from, to - from);
  const ticks = Array.from({ length: 8 }, (_, index) => from + index * 3 * HOUR_MS).map((at) => ({
    at: (at - from) / (to - from),
    label: formatTime(at),
  }));

  return chartFrame({ peak: best?.peak ?? 0, format: wholeCount, ticks }, (top) => {
    const steps = buckets.flatMap(({ peak }, index) =>
      [starts[index], starts[index] + length].map((at) => `${left(at)} ${percent(top - peak, top)}`),
    );
    const outline = ["0% 100%", ...steps, `${left((starts.at(-1) ?? from) + length)} 100%`];
    const width = Math.max(SLICE_MS, length);
    const slices = Array.from({ length: Math.ceil((to - from) / width) }, (_, index) => {
      const within = buckets.slice((index * width) / length, ((index + 1) * width) / length);
      return h("div", { "data-tip": within.length > 0 && peakText(highest(within)) });
    });
    return [
      h(
        "div",
        { class: "curve", role: "img", "aria-label": peakText(best) },
        h("i", { class: "fill time-active", style: { "clip-path": `polygon(${outline})` } }),
        best?.peak_at && h("b", { style: { left: left(Date.parse(best.peak_at)), bottom: percent(best.peak, top) } }),
      ),
      h("div", { class: "bars", "aria-hidden": "true" }, slices),
    ];
  });
}

/** @param {string} title @param {string} date @param {Bucket[]} buckets */
export const curveCard = (title, date, buckets) =>
  card({ title, aside: h("span", { class: "muted" }, peakText(highest(buckets))) }, curveChart(date, buckets));
