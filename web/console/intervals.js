// Arithmetic on stretches of time, in milliseconds.
/** @import { Stretch } from "./types.js" */
import { now } from "./api.js";

/**
 * `fromBefore` and `goesOn` say that midnight cut it.
 * @typedef {{ from: number, to: number, fromBefore?: boolean, goesOn?: boolean }} Interval
 */

/** The part of each stretch that lies in the day; an open one runs to the day's end or now.
 * @template {Stretch} T @param {T[]} stretches @param {Interval} day @returns {(T & Interval)[]} */
export const clip = (stretches, day) =>
  stretches.flatMap((stretch) => {
    const [start, end] = [Date.parse(stretch.started_at), stretch.ended_at ? Date.parse(stretch.ended_at) : now()];
    // To the server an open stretch has no end, so it lists one for days that have not begun.
    if (start < day.from && end <= day.from) return [];
    const from = Math.max(day.from, start);
    const to = Math.max(from, Math.min(day.to, end));
    return { ...stretch, from, to, fromBefore: start < day.from, goesOn: end > day.to };
  });

export const seconds = (/** @type {Interval[]} */ list) =>
  list.reduce((sum, { from, to }) => sum + to - from, 0) / 1000;

/** Joins intervals that overlap or touch, where `alike`.
 * @template {Interval} T @param {T[]} list @param {(a: T, b: T) => boolean} [alike] */
export function merge(list, alike = () => true) {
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

/** What is left of each interval outside all of `holes`.
 * @template {Interval} T @param {T[]} list @param {Interval[]} holes @returns {T[]} */
export const without = (list, holes) =>
  holes.reduce(
    (rest, hole) =>
      rest.flatMap((each) => {
        if (each.to <= hole.from || hole.to <= each.from) return [each];
        const sides = [
          { ...each, to: hole.from, goesOn: false },
          { ...each, from: hole.to, fromBefore: false },
        ];
        return sides.filter(({ from, to }) => from < to);
      }),
    list,
  );
