// Which of a file's columns is read as which field, and changing that.
/** @import { ImportKind, Layout } from "../types.js" */
import { t } from "../i18n.js";
import { select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { IMPORT_FIELDS } from "./fields.js";

/** @param {() => void} changed */
export function createColumnChooser(changed) {
  /** Only what the user chose; the server recognises the rest. @type {Record<string, string | null>} */
  let chosen = {};
  /** The kind and headers that the selects were built for. */
  let built = "";
  const selects = h("div", { class: "column-choices" });
  const ignored = h("small");
  const node = h("fieldset", { class: "stack tight" }, h("legend", {}, t("Columns")), selects, ignored);
  const holder = h("div", { class: "form", hidden: true }, node);

  /** @param {ImportKind} kind @param {string[]} headers */
  function build(kind, headers) {
    /** @type {[string, string][]} */
    const choices = [...new Set(headers)].filter(Boolean).map((header) => [header, header]);
    const fields = Object.entries(IMPORT_FIELDS[kind]).map(([name, label]) => {
      const onchange = () => ((chosen[name] = control.value || null), changed());
      const control = select([["", t("Not read")], ...choices], "", { name, onchange });
      return field(label, control);
    });
    fill(selects, fields);
  }

  return {
    node: holder,
    /** As the `columns` of a request. */
    query: () => (Object.keys(chosen).length ? JSON.stringify(chosen) : null),
    reset: () => void ([chosen, built, holder.hidden] = [{}, "", true]),
    /**
     * A refusal that does not name the columns leaves the last choice on offer, as that may be its cause.
     * @param {ImportKind} kind
     * @param {Partial<Layout> & { code?: string, field?: string }} answer a dry run's, or its refusal
     */
    show(kind, { headers, columns = {}, code, field: faulty }) {
      if (!headers) return;
      const key = JSON.stringify([kind, headers]);
      if (built !== key) build(kind, headers);
      [built, holder.hidden] = [key, false];
      for (const control of selects.querySelectorAll("select")) {
        const isOpen = control.name === faulty && (code === "ambiguous_column" || code === "missing_column");
        // With nothing selected, choosing "Not read" counts as a change too.
        if (isOpen) control.selectedIndex = -1;
        else control.value = columns[control.name] ?? "";
        control.ariaInvalid = isOpen ? "true" : null;
      }
      const names = headers.filter((header) => header && !Object.values(columns).includes(header)).join(", ");
      ignored.textContent = names && t("Columns that are not read: {names}", { names });
    },
  };
}
