// What a shift plans: in words, and as pieces of a timeline.
/** @import { Interval } from "../intervals.js" */
/** @import { Activity, Shift } from "../types.js" */
import { statusLabel } from "../directory.js";
import { t } from "../i18n.js";
import { clip, without } from "../intervals.js";
import { dateOf, formatTime } from "../time.js";
import { h } from "../ui/dom.js";
import { cuts, statusPiece, stretchTip } from "../ui/timeline.js";

export const PLANNED = { label: t("Planned"), tone: "time-planned" };

/** @typedef {Pick<Shift, "start" | "end">} Times a shift's or an activity's */

/** @param {Times} times @returns {Interval} */
export const intervalOf = ({ start, end }) => ({ from: Date.parse(start), to: Date.parse(end) });

/** The date on which it starts. @param {Shift} shift */
export const dateOfShift = ({ start, timezone }) => dateOf(Date.parse(start), timezone);

/** "22:00–06:00". @param {Times} times @param {string} [zone] */
export const formatClocks = ({ start, end }, zone) =>
  `${formatTime(Date.parse(start), zone)}–${formatTime(Date.parse(end), zone)}`;

/** A shift's clock times, with "+1" if it runs past midnight. @param {Shift} shift */
export function shiftClocks(shift) {
  const overnight = dateOf(Date.parse(shift.end) - 1, shift.timezone) !== dateOfShift(shift);
  return h("span", { class: "digits" }, formatClocks(shift, shift.timezone), overnight && h("sup", {}, "+1"));
}

/** "On a break 02:00–02:30". @param {Activity} activity @param {string} [zone] */
export const describeActivity = (activity, zone) => `${statusLabel(activity.status)} ${formatClocks(activity, zone)}`;

/** @template {Times} T @param {T[]} list @param {Interval} bounds */
const within = (list, bounds) =>
  clip(
    list.map((each) => ({ ...each, started_at: each.start, ended_at: each.end })),
    bounds,
  ).filter(({ from, to }) => from < to);

/** @param {Shift[]} shifts @param {Interval} bounds @param {string} zone */
export const plannedPieces = (shifts, bounds, zone) =>
  within(shifts, bounds).flatMap((shift) => {
    const activities = within(shift.activities, bounds);
    const work = without([shift], activities).map((part) => ({
      from: part.from,
      to: part.to,
      tone: `${PLANNED.tone}${cuts(part)}`,
      tip: stretchTip(t("Planned work"), part, zone),
    }));
    const others = activities.map((activity) => statusPiece(activity.status, activity, zone));
    return [...work, ...others].sort((a, b) => a.from - b.from);
  });
