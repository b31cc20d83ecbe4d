// Charts are plain elements sized in per cent, so they follow the page's width and theme with no script.
/** @import { Child } from "./dom.js" */
import { h, percent } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {{ label: string, tone: string, mark?: string }} Series `tone` is a class that sets a colour or pattern */
/** @typedef {Series & { value: number }} Part */
/** @typedef {{ from: number, to: number, tone: string, tip: string, text?: string }} Piece */
/** @typedef {{ at: number, label: string }} Tick `at` is from 0 to 1 */

/** @param {(Series & { text?: string })[]} series */
export const legend = (series) =>
  h(
    "ul",
    { class: "legend" },
    series.map(({ label, tone, mark, text }) =>
      h("li", { class: tone }, mark ? icon(mark) : h("i", { class: "fill" }), label, text && h("strong", {}, text)),
    ),
  );

/** One bar, divided. Its figures must also stand somewhere as text. @param {Part[]} parts @param {number} [whole] */
export function meter(parts, whole = parts.reduce((sum, { value }) => sum + value, 0)) {
  const pieces = parts
    .filter(({ value }) => value > whole / 500)
    .map(({ tone, value }) => h("i", { class: `fill ${tone}`, style: { width: percent(value, whole) } }));
  return h("div", { class: "meter", "aria-hidden": "true" }, pieces);
}

/** A meter with its figures. @param {Part[]} parts @param {(value: number) => string} format */
export const breakdown = (parts, format) =>
  h("div", { class: "breakdown" }, meter(parts), legend(parts.map((part) => ({ ...part, text: format(part.value) }))));

/** The labels under a chart. Every other one gives way on a phone. @param {Tick[]} ticks */
export const axis = (ticks) =>
  h(
    "div",
    { class: "axis", "aria-hidden": "true" },
    ticks.map(({ at, label }) => h("span", { style: { left: percent(at, 1) } }, label)),
  );

/**
 * A grid with round values up its side, around any plot.
 * @param {{ peak: number, format(value: number): string, ticks: Tick[] }} scale
 * @param {(top: number) => Child} plot given the value at the top of the grid
 */
export function chartFrame({ peak, format, ticks }, plot) {
  const rough = (peak || 1) / 5;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  const count = Math.ceil((peak || 1) / step);
  const values = Array.from({ length: count + 1 }, (_, index) => step * (count - index));
  const lines = values.map((value) => h("div", {}, h("span", {}, format(value))));
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "plot" }, h("div", { class: "grid", "aria-hidden": "true" }, lines), plot(values[0])),
    axis(ticks),
  );
}

/**
 * Stacked columns.
 * @param {{ label: string, tip: string, parts: Part[], goal?: number, href?: string, choose?(): void, current?: boolean }[]} bars
 *   A `goal` is drawn as a line across its column. `choose` stands in for following `href`, so that the page stays
 *   where it is scrolled to.
 * @param {(value: number) => string} format
 */
export function barChart(bars, format) {
  const total = (/** @type {Part[]} */ parts) => parts.reduce((sum, { value }) => sum + value, 0);
  const every = Math.ceil(bars.length / 8);
  const ticks = bars
    .map(({ label }, index) => ({ label, at: (index + 0.5) / bars.length }))
    .filter((_, index) => index % every === 0);
  const peak = Math.max(0, ...bars.map(({ parts, goal = 0 }) => Math.max(goal, total(parts))));
  return chartFrame({ peak, format, ticks }, (top) => {
    const columns = bars.map(({ tip, parts, goal, href, choose, current }) => {
      const onclick = choose && ((/** @type {Event} */ event) => (event.preventDefault(), choose()));
      return h(
        href ? "a" : "div",
        { href, onclick, role: !href && "img", "aria-label": tip, "data-tip": tip, "aria-current": current && "date" },
        parts.map(({ tone, value }) => h("i", { class: `fill ${tone}`, style: { height: percent(value, top) } })),
        goal ? h("b", { class: "goal", style: { bottom: percent(goal, top) } }) : null,
      );
    });
    return h("div", { class: "bars" }, columns);
  });
}

/** @typedef {{ from: number, to: number, zone: string, ticks: Tick[] }} TimeScale */

/** @param {TimeScale} scale @param {Piece[]} pieces */
export const lane = ({ from, to, ticks }, pieces) =>
  h(
    "div",
    { class: "lane" },
    ticks.map(({ at }) => h("b", { style: { left: percent(at, 1) } })),
    pieces.map((piece) => {
      const style = { left: percent(piece.from - from, to - from), width: percent(piece.to - piece.from, to - from) };
      const props = { class: `fill ${piece.tone}`, role: "img", "aria-label": piece.tip, "data-tip": piece.tip, style };
      return h("i", props, piece.text && h("span", {}, piece.text));
    }),
  );

/**
 * Lanes of stretches along one stretch of time.
 * @param {TimeScale} scale
 * @param {{ label: string, pieces: Piece[] }[]} lanes
 */
export function timeline(scale, lanes) {
  const { from, to, zone, ticks } = scale;
  const rows = lanes.map(({ label, pieces }) => [h("span", { class: "clip" }, label), lane(scale, pieces)]);
  return h(
    "div",
    { class: "timeline", "data-from": from, "data-to": to, "data-zone": zone },
    rows,
    h("span"),
    axis(ticks),
  );
}
