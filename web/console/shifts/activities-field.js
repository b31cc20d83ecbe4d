// The form field for a shift's activities. They are clock times, so they move with the shift's day.
/** @import { Interval } from "../intervals.js" */
/** @import { Activity } from "../types.js" */
import { isWork, statusChoices, statuses } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { addDays, clockOf, dateOf, instantsAt } from "../time.js";
import { button, iconButton, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** The instants of a shift at which the clocks show a time, in order.
 * @param {string} clock @param {Interval} shift @param {string} zone */
function instantsWithin(clock, shift, zone) {
  const date = dateOf(shift.from, zone);
  return [date, addDays(date, 1)]
    .flatMap((day) => instantsAt(day, clock, zone))
    .filter((instant) => shift.from <= instant && instant <= shift.to);
}

/** `read` gives the activities, or throws a `Problem`. @param {Activity[]} initial @param {() => string} zone */
export function activitiesField(initial, zone) {
  /** Its value only tells the form whether anything has changed. */
  const value = h("input", { type: "hidden", name: "activities" });
  /** @typedef {{ status: HTMLSelectElement, start: HTMLInputElement, end: HTMLInputElement, stored?: Activity }} Row */
  /** @type {Set<Row>} */
  const rows = new Set();
  const store = () =>
    (value.value = [...rows].flatMap(({ status, start, end }) => [status.value, start.value, end.value]).join());

  /** @param {Activity} [stored] */
  function row(stored) {
    /** @type {(label: string, time?: string) => HTMLInputElement} */
    const clock = (label, time) =>
      h("input", {
        type: "time",
        required: true,
        "aria-label": label,
        value: time && clockOf(Date.parse(time), zone()),
      });
    const usual = [...statuses.keys()].find((id) => !isWork(id)) ?? "";
    const status = select(statusChoices(), stored?.status ?? usual, { "aria-label": t("Status") });
    const entry = { status, start: clock(t("From"), stored?.start), end: clock(t("Until"), stored?.end), stored };
    const remove = iconButton("trash", t("Remove this activity"), () => {
      rows.delete(entry);
      node.remove();
      store();
      add.focus();
    });
    const node = h("div", { class: "activity-row" }, status, entry.start, entry.end, remove);
    rows.add(entry);
    return node;
  }

  const add = button([icon("plus"), t("Add an activity")], () => {
    const added = row();
    add.before(added);
    store();
    added.querySelector("select")?.focus();
  });

  /** @param {Row} row @param {Interval} shift */
  function place({ status, start, end, stored }, shift) {
    /** A time that the clocks show twice means the first, unless it was stored as the second.
     * @type {(instants: number[], time?: string) => number | undefined} */
    const choose = (instants, time = "") => instants.find((instant) => instant === Date.parse(time)) ?? instants[0];
    const from = choose(instantsWithin(start.value, shift, zone()), stored?.start) ?? Infinity;
    const to = choose(
      instantsWithin(end.value, shift, zone()).filter((instant) => instant > from),
      stored?.end,
    );
    if (to != null) return { status: status.value, start: new Date(from), end: new Date(to) };
    throw new Problem(t("{from}–{to} is not within the shift.", { from: start.value, to: end.value }), {
      field: "activities",
    });
  }

  /** @param {Interval} shift */
  const read = (shift) => [...rows].map((row) => place(row, shift)).sort((a, b) => +a.start - +b.start);

  const first = initial.map((activity) => row(activity));
  store();
  const hint = h("small", {}, t("Breaks, meetings and the like. The rest of the shift is planned as work."));
  const legend = h("legend", {}, t("Activities"));
  return { node: h("fieldset", { class: "activities", oninput: store }, legend, first, add, hint, value), read };
}
