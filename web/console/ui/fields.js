// Labelled form fields, and the form that submits them.
/** @import { Choices } from "./controls.js" */
/** @import { Child, Props } from "./dom.js" */
import { select } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

let lastId = 0;

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const id = (control.id = `field-${++lastId}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const note = hint && h("small", { id: `${id}-hint` }, hint);
  return h("div", { class: "field" }, h("label", { for: id }, label), control, note);
}

/** @param {string} name @param {string} label @param {string | null} [value] @param {Props} [props] may have a `hint` */
export const textField = (name, label, value, { hint, ...props } = {}) =>
  field(label, h("input", { type: "text", name, value, autocomplete: "off", ...props }), hint);

/** @param {string} name @param {string} label @param {Choices} choices @param {string | null} [value] @param {string} [hint] */
export const selectField = (name, label, choices, value, hint) =>
  field(label, select(choices, value ?? "", { name }), hint);

/** @param {string} name @param {string} label @param {boolean} checked @param {string} [hint] */
export function checkField(name, label, checked, hint) {
  const node = field(label, h("input", { type: "checkbox", name, checked }), hint);
  node.classList.add("check");
  return node;
}

/** @typedef {Record<string, any>} Values a checkbox is a boolean, and an empty field null */

/**
 * A form that submits once at a time, and shows a failure without losing what was typed.
 * @param {Child} fields
 * @param {Child} buttons
 * @param {(values: Values) => unknown} submit
 */
export function form(fields, buttons, submit) {
  const problem = h("div", { role: "alert" });
  const node = h("form", { class: "form" }, fields, problem, h("div", { class: "form-buttons" }, buttons));
  node.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (node.ariaBusy) return;
    const inputs = /** @type {NodeListOf<HTMLInputElement>} */ (node.querySelectorAll("[name]"));
    const values = [...inputs].map((input) => [
      input.name,
      input.type === "checkbox" ? input.checked : input.value || null,
    ]);
    node.ariaBusy = "true";
    fill(problem);
    try {
      await submit(Object.fromEntries(values));
    } catch (/** @type {any} */ error) {
      fill(problem, note("danger", error.message));
    }
    node.ariaBusy = null;
  });
  return node;
}

/** @param {"danger" | "good"} tone @param {string} text */
export const note = (tone, text) =>
  h("p", { class: `note ${tone}` }, icon(tone === "good" ? "check" : "alert"), h("span", {}, text));

/** @param {string} label @param {boolean} [danger] */
export const submitButton = (label, danger) => h("button", { class: `button ${danger ? "danger" : "primary"}` }, label);
