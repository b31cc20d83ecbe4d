// A form field for weekly hours. Its value is their JSON.
/** @import { Hours } from "../types.js" */
import { weekdays } from "../alerts.js";
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @param {string} name @param {Hours[]} initial */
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
