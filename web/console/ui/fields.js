// Labelled form fields.
/** @import { Choices } from "./controls.js" */
/** @import { Props } from "./dom.js" */
import { t } from "../i18n.js";
import { select } from "./controls.js";
import { h } from "./dom.js";
import { note } from "./layout.js";

/** The server cuts longer text, and refuses a longer id. A form checks a field against its `data-bytes`. */
export const [TEXT_BYTES, ID_BYTES] = [512, 128];

let lastId = 0;

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const id = (control.id = `field-${++lastId}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const small = hint && h("small", { id: `${id}-hint` }, hint);
  return h("div", { class: "field" }, h("label", { for: id }, label), control, small);
}

/** @param {string} name @param {string} label @param {string | null} [value] @param {Props} [props] may have a `hint` */
export const textField = (name, label, value, { hint, ...props } = {}) =>
  field(
    label,
    h("input", { type: "text", name, value, autocomplete: "off", "data-bytes": TEXT_BYTES, ...props }),
    hint,
  );

/** @param {string} name @param {string} label @param {Choices} choices @param {string | null} [value] @param {string} [hint] */
export const selectField = (name, label, choices, value, hint) =>
  field(label, select(choices, value ?? "", { name }), hint);

/** @param {string} name @param {string} label @param {boolean} checked @param {string} [hint] */
export function checkField(name, label, checked, hint) {
  const node = field(label, h("input", { type: "checkbox", name, checked }), hint);
  node.classList.add("check");
  return node;
}

/** @param {HTMLInputElement} input */
const isUnchanged = (input) =>
  input.type === "checkbox" ? input.checked === input.defaultChecked : input.value === input.defaultValue;

/**
 * A warning that must be ticked before the form submits.
 * @param {string} warning
 * @param {HTMLElement} [cause] holds inputs; the warning then applies only while one is not as it was at first
 */
export function confirmation(warning, cause) {
  const tick = field(t("I understand"), h("input", { type: "checkbox", required: true }));
  tick.classList.add("check");
  const node = h(
    "fieldset",
    { class: "stack tight", hidden: !!cause, disabled: !!cause },
    note("danger", warning),
    tick,
  );
  cause?.addEventListener("input", () => {
    const inputs = [...cause.querySelectorAll("input")];
    node.hidden = node.disabled = inputs.every(isUnchanged);
  });
  return node;
}
