// Days in the address: one `date`, or a range that is a preset moving with the calendar, or `from` and `to`.
/** @import { Page } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { space, viewedZone } from "../directory.js";
import { t } from "../i18n.js";
import { addDays, firstOfMonth, isDate, today } from "../time.js";
import { button, iconButton, select } from "./controls.js";
import { h } from "./dom.js";
import { toolbar } from "./layout.js";

export const RANGE_FILTERS = ["range", "from", "to"];

/** @type {Map<string, { label: string, dates(today: string): [string, string] }>} */
const PRESETS = new Map([
  ["today", { label: t("Today"), dates: (day) => [day, day] }],
  ["yesterday", { label: t("Yesterday"), dates: (day) => [addDays(day, -1), addDays(day, -1)] }],
  ["week", { label: t("Last 7 days"), dates: (day) => [addDays(day, -6), day] }],
  ["", { label: t("Last 30 days"), dates: (day) => [addDays(day, -29), day] }],
  ["month", { label: t("This month"), dates: (day) => [firstOfMonth(day), day] }],
  [
    "last-month",
    {
      label: t("Last month"),
      dates: (day) => [firstOfMonth(addDays(firstOfMonth(day), -1)), addDays(firstOfMonth(day), -1)],
    },
  ],
  ["year", { label: t("This year"), dates: (day) => [`${day.slice(0, 4)}-01-01`, day] }],
]);

/** @param {Page} page */
export const hasDates = (page) => isDate(page.get("from")) && isDate(page.get("to"));

const presetOf = (/** @type {Page} */ page) => (PRESETS.has(page.get("range")) ? page.get("range") : "");

/** As the user gave it, so `from` can be after `to`. @param {Page} page */
export function rangeOf(page) {
  const preset = !hasDates(page) && PRESETS.get(presetOf(page));
  const [from, to] = preset
    ? preset.dates(today(viewedZone(page.get("department"))))
    : [page.get("from"), page.get("to")];
  return { from, to };
}

/**
 * A date field. It reports only whole dates, and goes back to the date in force if it is left without one.
 * @param {string} label
 * @param {() => string} current
 * @param {(date: string) => void} chosen
 * @param {boolean} [optional] whether it may be emptied, which it reports as ""
 */
function dateInput(label, current, chosen, optional) {
  const isEmptied = () => optional && !node.value && !node.validity.badInput;
  const node = h("input", {
    type: "date",
    "aria-label": label,
    onchange: () => (isDate(node.value) || isEmptied()) && chosen(node.value),
    onblur: show,
  });
  function show() {
    // Setting a field that is being typed in would move its caret.
    if (node !== document.activeElement && node.value !== current()) node.value = current();
  }
  show();
  return { node, show };
}

/** @param {Page} page */
export function rangeFilter(page) {
  const custom = (change = {}) => page.set({ range: "", ...rangeOf(page), ...change });
  /** Typing one end never moves the other: on the way to a date, a field passes through several others.
   * @param {"from" | "to"} end @param {string} label */
  const endInput = (end, label) =>
    dateInput(
      label,
      () => rangeOf(page)[end],
      (date) => custom({ [end]: date }),
    );
  const [from, to] = [endInput("from", t("First day")), endInput("to", t("Last day"))];
  /** @type {[string, string][]} */
  const choices = [...PRESETS].map(([name, { label }]) => [name, label]);
  const preset = select([...choices, ["custom", t("Custom")]], "", {
    "aria-label": t("Range"),
    onchange: () => (preset.value === "custom" ? custom() : page.set({ range: preset.value, from: "", to: "" })),
  });

  function show() {
    preset.value = hasDates(page) ? "custom" : presetOf(page);
    from.show();
    to.show();
  }
  show();
  page.on([...RANGE_FILTERS, "department"], show);
  return [preset, h("div", { class: "dates" }, from.node, "–", to.node)];
}

/** @param {Page} page @param {"from" | "to"} end */
const endOf = (page, end) => (isDate(page.get(end)) ? page.get(end) : "");

/** A range that may lack either end. The server takes a missing `from` as today, unless `to` is missing too.
 * @param {Page} page */
export function openRangeOf(page) {
  const [from, to] = [endOf(page, "from"), endOf(page, "to")];
  return { from: from || (to && "1970-01-01"), to };
}

/** Keeps `from` and `to`, either of which may be left empty. @param {Page} page */
export function openRangeFilter(page) {
  /** @param {"from" | "to"} end @param {string} label */
  function endInput(end, label) {
    const input = dateInput(
      label,
      () => endOf(page, end),
      (date) => page.set({ [end]: date }),
      true,
    );
    page.on([end], input.show);
    return input.node;
  }
  return h("div", { class: "dates" }, endInput("from", t("First day")), "–", endInput("to", t("Last day")));
}

/** @param {Page} page @param {string} [zone] whose today it is, if the address has no date */
export const dayOf = (page, zone) => (isDate(page.get("date")) ? page.get("date") : today(zone));

const STEPS = {
  day: { days: 1, back: t("Previous day"), forward: t("Next day") },
  week: { days: 7, back: t("Previous week"), forward: t("Next week") },
};

/** Keeps `date`. @param {Page} page @param {keyof typeof STEPS} step @param {() => string} zone */
export function dateStepper(page, step, zone) {
  const { days, back, forward } = STEPS[step];
  const current = () => dayOf(page, zone());
  const go = (/** @type {string} */ day) => page.set({ date: day === today(zone()) ? "" : day });
  const input = dateInput(t("Day"), current, go);
  page.on(["date", "department"], input.show);
  // "Today" moves on at midnight.
  page.every(1000, input.show);
  return h(
    "div",
    { class: "dates" },
    iconButton("left", back, () => go(addDays(current(), -days))),
    input.node,
    iconButton("right", forward, () => go(addDays(current(), days))),
    button(t("Today"), () => go(today(zone()))),
  );
}

/** @param {Page} page @param {() => string} zone @param {Child[]} filters any others of the page */
export function zonedDayToolbar(page, zone, ...filters) {
  const label = h("span", { class: "muted count" }, zone());
  const name = () => label.textContent === zone() || (label.textContent = zone());
  page.on(["department"], name);
  page.every(1000, name);
  return toolbar(dateStepper(page, "day", zone), filters, label);
}

/** For days of the space's zone. @param {Page} page @param {Child[]} filters any others of the page */
export const dayToolbar = (page, ...filters) => zonedDayToolbar(page, () => space.timezone, ...filters);
