// Weekly hours, in words and as a form field.
/** @import { Hours } from "../types.js" */
import { space } from "../directory.js";
import { locale, t } from "../i18n.js";
import { formatDate } from "../time.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** The API's names for the days, each with its name here. 1 January 2024 was a Monday. */
const weekdays = () =>
  ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].map((day, index) => ({
    day,
    label: formatDate(`2024-01-0${index + 1}`, { weekday: "short" }),
  }));

/** Three or more days in a row are a range: "Mon–Fri 09:00–17:00". @param {Hours} hours */
export function describeHours({ days, from, to }) {
  /** @type {string[][]} */
  const runs = [[]];
  for (const { day, label } of weekdays()) {
    if (days.includes(day)) runs[runs.length - 1].push(label);
    else runs.push([]);
  }
  const labels = runs.flatMap((run) => (run.length > 2 ? `${run[0]}–${run.at(-1)}` : run));
  const listed = new Intl.ListFormat(locale, { style: "narrow" }).format(labels);
  return `${runs.length === 1 ? t("Every day") : listed} ${from}–${to}`;
}

/** Its value is the hours' JSON. @param {string} name @param {Hours[]} initial */
export function weeklyField(name, initial) {
  const all = new Set(structuredClone(initial));
  const value = h("input", { type: "hidden", name });
  const store = () => (value.value = JSON.stringify([...all]));

  /** @param {Hours} hours */
  function row(hours) {
    const days = weekdays().map(({ day, label }) => {
      const box = h("input", { type: "checkbox", checked: hours.days.includes(day) });
      box.onchange = () => (hours.days = box.checked ? [...hours.days, day] : hours.days.filter((it) => it !== day));
      return h("label", {}, box, label);
    });
    /** @param {"from" | "to"} end @param {string} label */
    function time(end, label) {
      // The input knows no 24:00, and hours that end at 00:00 end at the same midnight.
      const shown = hours[end].replace("24:00", "00:00");
      const input = h("input", { type: "time", required: true, value: shown, "aria-label": label });
      input.onchange = () => (hours[end] = input.value);
      return input;
    }
    const remove = iconButton("trash", t("Remove these hours"), () => {
      all.delete(hours);
      node.remove();
      store();
      add.focus();
    });
    const times = h("div", {}, time("from", t("From")), "–", time("to", t("Until")), remove);
    const node = h("div", { class: "weekly-row", onchange: store }, h("div", {}, days), times);
    return node;
  }

  const add = button([icon("plus"), t("Add hours")], () => {
    const hours = { days: ["mon", "tue", "wed", "thu", "fri"], from: "09:00", to: "17:00" };
    all.add(hours);
    add.before(row(hours));
    store();
  });
  store();
  const hint = t("In {zone}. They may cross midnight. With none, the alert always applies.", { zone: space.timezone });
  const legend = h("legend", {}, t("When it applies"));
  return h("fieldset", { class: "weekly" }, legend, [...all].map(row), add, h("small", {}, hint), value);
}
