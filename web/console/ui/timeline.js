// What the timelines of a person's time share: their scale, their pieces, and dragging over them.
/** @import { Counted } from "../corrections/rules.js" */
/** @import { Interval } from "../intervals.js" */
/** @import { Span } from "../types.js" */
import { now } from "../api.js";
import { statusLabel } from "../directory.js";
import { merge } from "../intervals.js";
import { HOUR_MS, formatDuration, formatTime } from "../time.js";
import { h } from "./dom.js";
import { kindOf } from "./hours.js";
import { statusLook } from "./presence.js";

const SNAP_MS = 5 * 60_000;
/** A shorter drag is a click by an unsteady hand. */
const LEAST_DRAG_PX = 4;

/** @param {string} label @param {Interval} interval @param {string} zone */
export const stretchTip = (label, { from, to }, zone) =>
  `${label}\n${formatTime(from, zone)} – ${formatTime(to, zone)} · ${formatDuration((to - from) / 1000)}`;

/** Classes that draw a cut end as an arrow. @param {Interval} interval */
export const cuts = ({ fromBefore, goesOn }) => `${fromBefore ? " from-before" : ""}${goesOn ? " goes-on" : ""}`;

/** @param {Counted[]} spans @param {string} zone */
export const statePieces = (spans, zone) =>
  merge(spans, (a, b) => kindOf(a) === kindOf(b)).map((span) => ({
    from: span.from,
    to: span.to,
    tone: `${kindOf(span).tone}${cuts(span)}`,
    tip: stretchTip(kindOf(span).label, span, zone),
  }));

/** @param {string} status @param {Interval} interval @param {string} zone */
export function statusPiece(status, { from, to }, zone) {
  const text = statusLabel(status);
  return { from, to, text, tone: `soft ${statusLook(status).tone}`, tip: stretchTip(text, { from, to }, zone) };
}

/** @param {(Span & Interval)[]} spans @param {string} zone */
export const statusPieces = (spans, zone) =>
  merge(spans, (a, b) => a.status === b.status).flatMap((span) =>
    span.status ? statusPiece(span.status, span, zone) : [],
  );

/**
 * The whole hours around what happened, counted from the day's start so that odd offsets and long days work.
 * @param {Interval} day @param {Interval[]} all if empty, it is the whole day @param {string} zone
 * @param {number} [spareHours] on each side
 */
export function hoursAround(day, all, zone, spareHours = 0) {
  const shown = all.length ? all : [day];
  const hour = (/** @type {number} */ instant) => (instant - day.from) / HOUR_MS;
  const first = Math.max(0, Math.floor(hour(Math.min(...shown.map(({ from }) => from)))) - spareHours);
  const end = Math.min(hour(day.to), hour(Math.max(...shown.map(({ to }) => to))) + spareHours);
  const last = Math.max(first + 1, Math.ceil(end));
  const [from, to] = [day.from + first * HOUR_MS, day.from + last * HOUR_MS];
  const step = (last - first > 2 ? Math.ceil((last - first) / 12) : 0.25) * HOUR_MS;
  const ticks = [];
  for (let at = from; at <= to; at += step) ticks.push({ at: (at - from) / (to - from), label: formatTime(at, zone) });
  return { from, to, zone, ticks };
}

/**
 * Reports a drag over past time on any timeline inside an element of class `draggable` in `holder`. The marker lives
 * outside the timeline, so a refresh in the middle of a drag does not end it.
 * @param {HTMLElement} holder @param {(times: Interval) => void} dragged
 */
export function onTimelineDrag(holder, dragged) {
  holder.addEventListener("pointerdown", (down) => {
    const lane = /** @type {Element} */ (down.target).closest(".draggable .lane");
    const chart = lane?.parentElement;
    if (!lane || !chart || down.button !== 0) return;
    const [from, to] = [Number(chart.dataset.from), Number(chart.dataset.to)];
    const { zone } = chart.dataset;
    const [{ left, width }, { top, height }] = [lane.getBoundingClientRect(), chart.getBoundingClientRect()];
    const latest = Math.min(to, Math.floor(now() / 60_000) * 60_000);
    const timeAt = (/** @type {number} */ x) =>
      Math.min(latest, from + Math.max(0, Math.round((((x - left) / width) * (to - from)) / SNAP_MS) * SNAP_MS));
    const pixels = (/** @type {number} */ ms) => (ms / (to - from)) * width;
    const marker = h("div", { class: "drag-marker", style: { top: `${top}px`, height: `${height}px` } });
    const over = new AbortController();
    const stop = () => (over.abort(), marker.remove());

    /** @param {PointerEvent} event */
    function stretchTo({ clientX }) {
      const [one, other] = [timeAt(down.clientX), timeAt(clientX)];
      if (one === other || Math.abs(clientX - down.clientX) < LEAST_DRAG_PX) return null;
      return { from: Math.min(one, other), to: Math.max(one, other) };
    }
    /** @param {PointerEvent} event */
    function mark(event) {
      const times = stretchTo(event);
      if (!times) return marker.remove();
      marker.style.left = `${left + pixels(times.from - from)}px`;
      marker.style.width = `${pixels(times.to - times.from)}px`;
      marker.dataset.times = `${formatTime(times.from, zone)} – ${formatTime(times.to, zone)}`;
      document.body.append(marker);
    }
    /** @param {PointerEvent} event */
    function finish(event) {
      const times = stretchTo(event);
      stop();
      if (times) dragged(times);
    }

    const { signal } = over;
    addEventListener("pointermove", mark, { signal });
    addEventListener("pointerup", finish, { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && stop(), { signal });
    for (const type of ["pointercancel", "hashchange"]) addEventListener(type, stop, { signal });
  });
}
