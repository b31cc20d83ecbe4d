// Days in the address: one `date`, or a range that is a preset moving with the calendar, or `from` and `to`.
/** @import { Page } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { addDays, isDate, today } from "../time.js";
import { button, iconButton, select } from "./controls.js";
import { h } from "./dom.js";
import { toolbar } from "./layout.js";

export const RANGE_FILTERS = ["range", "from", "to"];

const firstOfMonth = (/** @type {string} */ date) => `${date.slice(0, 8)}01`;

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

const isCustom = (/** @type {Page} */ page) => isDate(page.get("from")) && isDate(page.get("to"));

/** @param {Page} page */
export function rangeOf(page) {
  const preset = PRESETS.get(page.get("range")) ?? PRESETS.get("");
  const [from, to] = isCustom(page) || !preset ? [page.get("from"), page.get("to")].sort() : preset.dates(today());
  return { from, to };
}

/** A date field that reports only whole dates, not each digit on the way to one.
 * @param {string} label @param {(date: string) => void} chosen */
function dateInput(label, chosen) {
  const input = h("input", {
    type: "date",
    "aria-label": label,
    onchange: () => isDate(input.value) && chosen(input.value),
  });
  return input;
}

/** @param {Page} page */
export function rangeFilter(page) {
  /** @type {[string, string][]} */
  const choices = [...PRESETS].map(([name, { label }]) => [name, label]);
  const custom = () => page.set({ range: "", from: from.value, to: to.value });
  const [from, to] = [dateInput(t("First day"), custom), dateInput(t("Last day"), custom)];
  const preset = select([...choices, ["custom", t("Custom")]], "", {
    "aria-label": t("Range"),
    onchange: () => (preset.value === "custom" ? custom() : page.set({ range: preset.value, from: "", to: "" })),
  });

  function show() {
    preset.value = isCustom(page) ? "custom" : page.get("range");
    // Setting a field that is being typed in would move its caret.
    if (![from, to].some((input) => input === document.activeElement))
      ({ from: from.value, to: to.value } = rangeOf(page));
  }
  show();
  page.on(RANGE_FILTERS, show);
  return [preset, h("div", { class: "dates" }, from, "–", to)];
}

/** @param {Page} page */
export const dayOf = (page) => (isDate(page.get("date")) ? page.get("date") : today());

/** Keeps `date`. @param {Page} page @param {Child[]} filters any others of the page */
export function dayToolbar(page, ...filters) {
  const go = (/** @type {string} */ day) => page.set({ date: day === today() ? "" : day });
  const input = dateInput(t("Day"), go);
  const show = () => input.value === dayOf(page) || (input.value = dayOf(page));
  show();
  page.on(["date"], show);
  const days = h(
    "div",
    { class: "dates" },
    iconButton("left", t("Previous day"), () => go(addDays(dayOf(page), -1))),
    input,
    iconButton("right", t("Next day"), () => go(addDays(dayOf(page), 1))),
    button(t("Today"), () => go(today())),
  );
  return toolbar(days, filters, h("span", { class: "muted count" }, space.timezone));
}
