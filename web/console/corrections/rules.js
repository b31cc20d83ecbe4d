// Who may do what with a correction, and what it does to a person's time. The server decides; this only predicts it.
/** @import { Interval } from "../intervals.js" */
/** @import { Correction, Span } from "../types.js" */
import { manages, me, space } from "../directory.js";
import { seconds, without } from "../intervals.js";
import { dateOf } from "../time.js";

/** @typedef {{ department: string | null } | undefined} Whose where a person belongs now, if that is known */

/** @param {string} date @param {string | null} [through] */
export const isLocked = (date, through = space.locked_through) => through != null && date <= through;

/** @param {Correction} correction @returns {Interval} */
export const timesOf = ({ from, to }) => ({ from: Date.parse(from), to: Date.parse(to) });

/** @param {Correction} correction @param {string | null} [through] */
export const touchesLock = (correction, through) => isLocked(dateOf(timesOf(correction).from), through);

/** @param {string} user @param {Whose} whose */
export const mayDecide = (user, whose) => user !== me.user && manages(whose ?? { department: null });

/** @param {string} user @param {Whose} whose */
export const mayCorrect = (user, whose) => (user === me.user ? me.role !== "auditor" : mayDecide(user, whose));

/** @param {Correction} correction @param {Whose} whose */
export function mayWithdraw(correction, whose) {
  const { state, user } = correction;
  if (state === "requested") return user === me.user && mayCorrect(user, whose);
  return state === "approved" && mayDecide(user, whose) && !touchesLock(correction);
}

/** @typedef {Pick<Span, "state" | "excluded"> & Interval} Counted */

/** The time as it will count once a correction is approved. The latest approval wins, so it replaces all in its range.
 * @param {Counted[]} spans @param {Correction} correction @returns {Counted[]} */
export function withCorrection(spans, correction) {
  const times = timesOf(correction);
  const rest = without(spans, [times]);
  return correction.action === "credit" ? [...rest, { ...times, state: "active", excluded: false }] : rest;
}

/** @param {Counted[]} spans */
export const onlineSeconds = (spans) => seconds(spans.filter((span) => !span.excluded));
