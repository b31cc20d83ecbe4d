// Forms in a modal dialog, and the toast that says how something went.
/** @import { Child } from "./dom.js" */
/** @import { Values } from "./form.js" */
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { form, submitButton } from "./form.js";
import { failed, loading, note, sayIfSlow } from "./layout.js";

/**
 * @typedef {object} Context
 * @property {Values} changes the values that the user changed
 * @property {AbortSignal} signal aborts when the dialog is closed, so every request should take it
 */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} [text]
 * @property {Child | ((signal: AbortSignal) => Promise<Child>)} [fields] a function reads what they show afresh
 * @property {string} action
 * @property {boolean} [danger]
 * @property {(values: Values, context: Context) => Promise<string | void> | void} submit gives the words for a toast
 */

export const closeDialog = () => document.querySelector("dialog")?.close();

/** Asks something in a dialog, which closes once `submit` succeeds. @param {Question} question */
export function openForm({ title, text, fields, action, danger, submit }) {
  const body = h("div", { class: "dialog-body" });
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", oncancel: close, onclose: close },
    h("h2", { id: "dialog-title" }, title),
    text && h("p", { class: "muted" }, text),
    body,
  );
  const cancel = button(t("Cancel"), close);
  const closed = new AbortController();
  const { signal } = closed;

  function close() {
    closed.abort();
    dialog.close();
    dialog.remove();
  }

  /** @param {Values} values @param {Values} changes */
  async function send(values, changes) {
    try {
      const done = await submit(values, { changes, signal });
      close();
      if (done) toast(done);
    } catch (error) {
      if (!signal.aborted) throw error;
      if (error instanceof Problem) toast(error.message, "danger");
    }
  }

  /** @param {Child} ready */
  function ask(ready) {
    fill(body, form(ready, [cancel, submitButton(action, danger)], send));
    /** @type {HTMLElement | null} */ (
      body.querySelector("[autofocus]") ?? body.querySelector("[name], button")
    )?.focus();
  }

  closeDialog();
  document.body.append(dialog);
  dialog.showModal();
  if (typeof fields !== "function") return ask(fields);
  const waiting = h("div", {}, loading());
  fill(body, waiting, h("div", { class: "form-buttons" }, cancel));
  sayIfSlow(waiting, fields(signal)).then(ask, (error) => fill(waiting, failed(error)));
}

/** @param {string} text @param {"good" | "danger"} [tone] */
export function toast(text, tone = "good") {
  document.querySelector(".toast")?.remove();
  const node = h("div", { class: "toast", role: "alert" }, note(tone, text));
  document.body.append(node);
  setTimeout(() => node.remove(), tone === "good" ? 4000 : 10_000);
}
