// A form: what it reads from its fields, and what it says while it submits and if that fails.
/** @import { Child } from "./dom.js" */
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { fill, h } from "./dom.js";
import { note, sayIfSlow } from "./layout.js";

/** @typedef {Record<string, any>} Values a checkbox is a boolean, text is trimmed, and an empty field is null */

/**
 * @callback Submit
 * @param {Values} values
 * @param {Values} changes Those changed since the form opened or last saved. Saving only these keeps what others changed.
 * @returns {unknown}
 */

/** @param {HTMLFormElement} node @returns {HTMLInputElement[]} */
const inputsOf = (node) => [.../** @type {NodeListOf<HTMLInputElement>} */ (node.querySelectorAll("[name]:enabled"))];

/** @param {HTMLInputElement} input */
const valueOf = (input) => (input.type === "checkbox" ? input.checked : input.value.trim() || null);

/** @param {HTMLFormElement} node @returns {Values} */
const valuesOf = (node) => Object.fromEntries(inputsOf(node).map((input) => [input.name, valueOf(input)]));

/** Refuses what the browser's own checks let through, and what the server would silently cut.
 * @param {HTMLInputElement} input */
function check(input) {
  const [text, field] = [input.value.trim(), input.name];
  if (input.required && !text) throw new Problem(t("This cannot be blank."), { field });
  const { max } = input.dataset;
  if (max && Number(text) > Number(max)) throw new Problem(t("This must be at most {max}.", { max }), { field });
  if (!input.dataset.bytes) return;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Number(input.dataset.bytes)));
  const count = [...text.slice(read)].length;
  if (count) throw new Problem(t("This is too long. Characters to remove: {count}.", { count }), { field });
}

/** Marks the field that an error is about, if any, and words the error with its label.
 * @param {HTMLFormElement} node @param {Error & { field?: string }} error */
function pointOut(node, { field, message }) {
  // The server names a nested field by its path, such as `visitors.origins[0]`.
  const input = inputsOf(node).find(({ name }) => field?.split(/[.[]/).includes(name));
  const label = (input?.labels?.[0] ?? input?.closest("fieldset")?.querySelector("legend"))?.textContent;
  if (!input || !label) return message;
  input.ariaInvalid = "true";
  input.focus();
  return t("{label}: {message}", { label, message });
}

/**
 * A form that submits once at a time, and shows a failure without losing what was typed.
 * @param {Child} fields
 * @param {Child} buttons
 * @param {Submit} submit
 */
export function form(fields, buttons, submit) {
  const outcome = h("div", { role: "alert" });
  const node = h("form", { class: "form" }, fields, outcome, h("div", { class: "form-buttons" }, buttons));
  let saved = valuesOf(node);

  async function send() {
    for (const input of inputsOf(node)) input.ariaInvalid = null;
    inputsOf(node).forEach(check);
    const values = valuesOf(node);
    const changes = Object.entries(values).filter(([name, value]) => value !== saved[name]);
    await submit(values, Object.fromEntries(changes));
    saved = values;
  }

  node.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    fill(outcome);
    await sayIfSlow(outcome, send()).catch((error) => fill(outcome, note("danger", pointOut(node, error))));
    node.ariaBusy = null;
  });
  return node;
}

/** @param {string} label @param {boolean} [danger] */
export const submitButton = (label, danger) => h("button", { class: `button ${danger ? "danger" : "primary"}` }, label);
