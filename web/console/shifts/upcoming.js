// A person's next shifts.
/** @import { Shift } from "../types.js" */
import { get, now } from "../api.js";
import { t } from "../i18n.js";
import { DAY_MS, formatDate, rangeQuery } from "../time.js";
import { h } from "../ui/dom.js";
import { card } from "../ui/layout.js";
import { dateOfShift, describeActivity, shiftClocks } from "./plan.js";

const MOST_SHOWN = 7;
const AHEAD_MS = 366 * DAY_MS;

/** One that is running comes first. @param {string} user @param {AbortSignal} signal @returns {Promise<Shift[]>} */
export async function fetchUpcoming(user, signal) {
  const range = rangeQuery({ from: now(), to: now() + AHEAD_MS });
  return (await get("shifts", { user, ...range, limit: MOST_SHOWN }, signal)).items;
}

/** @param {Shift} shift */
const line = (shift) =>
  h(
    "li",
    {},
    h(
      "div",
      { class: "row" },
      h(
        "span",
        { class: "muted" },
        formatDate(dateOfShift(shift), { weekday: "short", month: "short", day: "numeric" }),
      ),
      Date.parse(shift.start) <= now() && h("span", { class: "badge green" }, t("Now")),
    ),
    h("strong", {}, shiftClocks(shift)),
    shift.activities.map((activity) => h("small", {}, describeActivity(activity, shift.timezone))),
  );

/** @param {Shift[]} shifts */
export const upcomingCard = (shifts) =>
  card({ title: t("Next shifts") }, h("ul", { class: "upcoming" }, shifts.map(line)));
