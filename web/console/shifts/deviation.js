// How someone on a running shift departs from its plan.
/** @import { OnShift } from "../types.js" */
import { isWork, statusLabel } from "../directory.js";
import { inStatusSince } from "../feed.js";
import { t } from "../i18n.js";
import { intervalOf } from "./plan.js";

/** The most urgent first. */
export const DEVIATIONS = {
  missing: { label: t("Not here"), tone: "red", mark: "alert" },
  overrun: { label: t("Overrunning"), tone: "amber", mark: "clock" },
  elsewhere: { label: t("Off plan"), tone: "violet", mark: "swap" },
};

/** @typedef {{ kind: keyof typeof DEVIATIONS, since: number, detail: string }} Deviation */

/** @param {OnShift} user one who is not adherent @param {number} now @returns {Deviation} */
export function deviationOf(user, now) {
  const { shift, expected, status } = user;
  const activities = shift.activities.map((activity) => ({ ...activity, ...intervalOf(activity) }));
  const over = activities.filter(({ to }) => to <= now);
  /** The latest of the shift's start and some other instants. @param {number[]} instants */
  const latest = (...instants) => Math.max(Date.parse(shift.start), ...instants);
  const plan = expected === "work" ? "" : t("planned: {status}", { status: statusLabel(expected) });

  if (user.state === "offline") {
    const seen = user.last_seen ? Date.parse(user.last_seen) : 0;
    if (seen <= latest()) return { kind: "missing", since: latest(), detail: t("has not arrived") };
    // A planned break may be spent offline, so whoever left during one is missed from its end.
    const pause = over.find((activity) => !isWork(activity.status) && activity.from <= seen && seen < activity.to);
    return { kind: "missing", since: pause?.to ?? seen, detail: plan || t("went offline") };
  }

  const began = Date.parse(inStatusSince(user) ?? "") || now;
  const overrun = over.findLast((activity) => activity.status === status && began < activity.to);
  if (overrun) return { kind: "overrun", since: overrun.to, detail: statusLabel(status) };
  const changes = activities.flatMap(({ from, to }) => [from, to]).filter((instant) => instant <= now);
  const detail = [statusLabel(status), plan].filter(Boolean).join(" · ");
  return { kind: "elsewhere", since: latest(began, ...changes), detail };
}
