// The people of the Shifts page with their shifts, and the parts that its week and its day share.
/** @import { Shift, User } from "../types.js" */
/** @import { createShiftDialogs } from "./dialogs.js" */
import { list } from "../api.js";
import { collator, departmentName, isWithin, manages, oversees, space, zoneOf } from "../directory.js";
import { t } from "../i18n.js";
import { HOUR_MS, addDays, formatStretch, rangeQuery } from "../time.js";
import { h } from "../ui/dom.js";
import { person } from "../ui/presence.js";
import { describeActivity, intervalOf, shiftClocks } from "./plan.js";

/** No zone's clocks are further from UTC. */
const WIDEST_OFFSET_MS = 14 * HOUR_MS;

/** @typedef {Pick<User, "id" | "name" | "department">} Worker */
/** @typedef {Worker & { shifts: Shift[] }} RotaRow */
/** @typedef {ReturnType<typeof createShiftDialogs>} Dialogs */

/** @param {Worker} worker */
export const nameOf = ({ id, name }) => name || id;

/** The enabled people whom the reader oversees, by name. @param {AbortSignal} signal @returns {Promise<Worker[]>} */
export async function fetchWorkers(signal) {
  /** @type {User[]} */
  const users = await list("users", {}, signal);
  return users.filter((user) => user.enabled && oversees(user)).sort((a, b) => collator.compare(nameOf(a), nameOf(b)));
}

/** The shifts that touch some dates in any zone.
 * @param {string[]} dates @param {string} department @param {AbortSignal} signal @returns {Promise<Shift[]>} */
export function fetchShifts(dates, department, signal) {
  const from = Date.parse(dates[0]) - WIDEST_OFFSET_MS;
  const to = Date.parse(addDays(dates[0], dates.length)) + WIDEST_OFFSET_MS;
  return list("shifts", { department, ...rangeQuery({ from, to }) }, signal);
}

/** Someone who has been disabled or moved still has a row for their shifts, so that those can be deleted.
 * @param {Worker[]} workers @param {Shift[]} shifts @param {string} department @returns {RotaRow[]} */
export function rotaOf(workers, shifts, department) {
  const chosen = workers.filter((worker) => !department || isWithin(worker.department, department));
  /** @type {Map<string, RotaRow>} */
  const rows = new Map(chosen.map((worker) => [worker.id, { ...worker, shifts: [] }]));
  for (const shift of shifts) {
    const row = rows.get(shift.user) ?? { id: shift.user, name: shift.name, department: shift.department, shifts: [] };
    row.shifts.push(shift);
    rows.set(row.id, row);
  }
  return [...rows.values()];
}

/** A name, over the department and any zone that is not the space's. @param {Worker} worker @param {string} [date] */
export function workerLabel({ id, name, department }, date) {
  const zone = zoneOf(department);
  const detail = [zone !== space.timezone && zone, departmentName(department)].filter(Boolean).join(" · ");
  return person(id, name, { link: true, detail, filters: { date } });
}

/** A shift's times, which open its form for those who may change it. @param {Shift} shift @param {Dialogs} dialogs */
export function shiftChip(shift, dialogs) {
  const { id, timezone, activities } = shift;
  const name = shift.name || shift.user;
  const lines = [
    formatStretch(intervalOf(shift), timezone),
    ...activities.map((each) => describeActivity(each, timezone)),
  ];
  const props = { class: "shift", "data-id": id, "data-tip": lines.join("\n") };
  if (!manages(shift))
    return h("span", { ...props, tabindex: 0, role: "img", "aria-label": lines.join("\n") }, shiftClocks(shift));
  const label = [t("Edit the shift of {name}", { name }), ...lines].join("\n");
  return h(
    "button",
    { ...props, type: "button", "aria-label": label, onclick: () => dialogs.edit(id, name) },
    shiftClocks(shift),
  );
}
