// The form fields that decide who is given which work: skills, and capacity by channel.
/** @import { Values } from "./form.js" */
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { textField } from "./fields.js";
import { icon } from "./icons.js";

const LARGEST_CAPACITY = 1000;

/** @param {string[] | null | undefined} skills @param {string} hint */
export const skillsField = (skills, hint) =>
  textField("skills", t("Skills"), skills?.join(", "), { hint, "data-bytes": null });

/** Its value is the JSON of its rows. @param {Record<string, number> | undefined} capacity @param {string} hint */
export function capacityField(capacity, hint) {
  const value = h("input", { type: "hidden", name: "capacity" });
  /** @type {Set<HTMLInputElement[]>} */
  const rows = new Set();
  const store = () => (value.value = JSON.stringify([...rows].map((row) => row.map((input) => input.value.trim()))));

  /** @param {[string, number]} entry */
  function row([channel, most]) {
    const [channelLabel, mostLabel] = [t("Channel"), t("At once")];
    const inputs = [
      h("input", {
        type: "text",
        required: true,
        value: channel,
        placeholder: channelLabel,
        "aria-label": channelLabel,
      }),
      h("input", {
        type: "number",
        required: true,
        value: most,
        min: 0,
        max: LARGEST_CAPACITY,
        "aria-label": mostLabel,
      }),
    ];
    const remove = iconButton("trash", t("Remove this channel"), () => {
      rows.delete(inputs);
      node.remove();
      edited();
      add.focus();
    });
    const node = h("div", { class: "capacity-row" }, inputs, remove);
    rows.add(inputs);
    return node;
  }

  const add = button([icon("plus"), t("Add a channel")], () => {
    const added = row(["", 1]);
    add.before(added);
    edited();
    added.querySelector("input")?.focus();
  });
  /** Adding or removing a row is an edit, just as typing is. */
  const edited = () => value.dispatchEvent(new Event("input", { bubbles: true }));

  const first = Object.entries(capacity ?? {}).map(row);
  store();
  const legend = h("legend", {}, t("Capacity"));
  return h("fieldset", { class: "capacity", oninput: store }, legend, first, add, h("small", {}, hint), value);
}

/** @param {string | null} text */
const skillsOf = (text) => [...new Set(text?.split(/[,，、]/).map((skill) => skill.trim()))].filter(Boolean);

/** @param {string} json */
function capacityOf(json) {
  /** @type {string[][]} */
  const rows = JSON.parse(json);
  const channels = rows.map(([channel]) => channel);
  const channel = channels.find((each, index) => channels.indexOf(each) < index);
  if (channel != null) throw new Problem(t("“{channel}” is there twice.", { channel }), { field: "capacity" });
  return Object.fromEntries(rows.map(([channel, most]) => [channel, Number(most)]));
}

/** A form's values, with those of these fields as the API takes them. @param {Values} values @returns {Values} */
export const readRouting = (values) => ({
  ...values,
  ...("skills" in values && { skills: skillsOf(values.skills) }),
  ...("capacity" in values && { capacity: capacityOf(values.capacity) }),
});
