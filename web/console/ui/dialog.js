/** @import { Child } from "./dom.js" */
/** @import { Values } from "./fields.js" */
import { t } from "../i18n.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { form, note, submitButton } from "./fields.js";

/**
 * Asks something in a modal dialog, which closes once `submit` succeeds and then says `done`.
 * @param {{ title: string, text?: string, fields?: Child, action: string, danger?: boolean, done?: string,
 *   submit(values: Values): unknown }} question
 */
export function openForm({ title, text, fields, action, danger, done, submit }) {
  const buttons = [button(t("Cancel"), () => dialog.close()), submitButton(action, danger)];
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    h("h2", { id: "dialog-title" }, title),
    text && h("p", { class: "muted" }, text),
    form(fields, buttons, async (values) => {
      await submit(values);
      dialog.close();
      if (done) toast(done);
    }),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} text @param {"good" | "danger"} [tone] */
export function toast(text, tone = "good") {
  document.querySelector(".toast")?.remove();
  const node = h("div", { class: "toast", role: "alert" }, note(tone, text));
  document.body.append(node);
  setTimeout(() => node.remove(), tone === "good" ? 4000 : 10_000);
}

/** Runs what a button does, and says so if it fails. @param {() => Promise<unknown>} action */
export const attempt = (action) => action().catch((error) => toast(error.message, "danger"));
