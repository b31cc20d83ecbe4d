// What approving a request would change: the days that it touches, before and after.
/** @import { Correction, Span } from "../types.js" */
import { list } from "../api.js";
import { t } from "../i18n.js";
import { clip } from "../intervals.js";
import { boundsOf, dateOf, formatDates, formatDuration, formatSigned, rangeQuery } from "../time.js";
import { timeline } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { hoursAround, statePieces, stretchTip } from "../ui/timeline.js";
import { LOOKS } from "./lanes.js";
import { onlineSeconds, timesOf, withCorrection } from "./rules.js";
import { ACTIONS } from "./words.js";

/** @param {Correction} correction @param {string} zone that of its person @param {AbortSignal} signal */
export async function loadComparison(correction, zone, signal) {
  const times = timesOf(correction);
  const [from, to] = [dateOf(times.from, zone), dateOf(times.to - 1, zone)];
  const days = boundsOf(from, to, zone);
  /** @type {Span[]} */
  const spans = await list("spans", { user: correction.user, ...rangeQuery(days), corrected: true }, signal);

  const before = clip(spans, days);
  const after = withCorrection(before, correction);
  const [old, next] = [onlineSeconds(before), onlineSeconds(after)];
  const text = ACTIONS[correction.action];
  const totals = t("Online on {dates}: {before} before, {after} after ({change})", {
    dates: formatDates(from, to),
    before: formatDuration(old),
    after: formatDuration(next),
    change: formatSigned(next - old),
  });
  return h(
    "div",
    { class: "comparison" },
    h("p", {}, totals),
    timeline(hoursAround(days, [...before, times], zone), [
      { label: t("Before"), pieces: statePieces(before, zone) },
      {
        label: t("Request"),
        pieces: [{ ...times, text, tone: LOOKS.waiting.tone, tip: stretchTip(text, times, zone) }],
      },
      { label: t("After"), pieces: statePieces(after, zone) },
    ]),
  );
}
