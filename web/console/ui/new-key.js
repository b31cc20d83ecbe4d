// A key that was just made. This is the only time that it can be seen.
import { t } from "../i18n.js";
import { button } from "./controls.js";
import { toast } from "./dialog.js";
import { h } from "./dom.js";
import { card } from "./layout.js";

/** @param {HTMLInputElement} input */
async function copy(input) {
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
  } catch {
    // A page that is served over plain HTTP has only the older way.
    if (!document.execCommand("copy")) return toast(t("The browser did not allow copying. Copy it by hand."), "danger");
  }
  toast(t("Copied."));
}

/** @param {{ name: string, key: string }} made @param {() => void} dismiss */
export function newKeyCard({ name, key }, dismiss) {
  const input = h("input", {
    type: "text",
    readonly: true,
    value: key,
    spellcheck: "false",
    "aria-label": t("The new key"),
    "aria-describedby": "new-key-hint",
    onfocus: () => input.select(),
  });
  return card(
    { title: t("The key for {name}", { name }) },
    h(
      "div",
      { class: "row" },
      input,
      button(t("Copy"), () => copy(input), { class: "button primary" }),
      button(t("Done"), dismiss),
    ),
    h("p", { id: "new-key-hint", class: "muted" }, t("Copy it now. It cannot be shown again.")),
  );
}
