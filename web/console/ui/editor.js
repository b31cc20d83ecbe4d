// Adding, changing and deleting the members of a REST collection.
/** @import { Child } from "./dom.js" */
/** @import { Values } from "./form.js" */
import { call, exists, get, item } from "../api.js";
import { loadDirectory, refreshDirectory } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { iconButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { ID_BYTES, textField } from "./fields.js";

/** A plain PUT would overwrite an entry whose id is taken, and bring back one that was deleted. */
export const [ONLY_CREATE, ONLY_CHANGE] = [{ "If-None-Match": "*" }, { "If-Match": "*" }];

/** The fields that name another entry, each with that entry's collection. */
const REFERENCES = { department: "departments", parent: "departments", position: "positions" };

/** The API creates what an entry refers to, and so would bring back what was deleted while the form was open.
 * @param {Values} values @param {AbortSignal} signal */
async function checkReferences(values, signal) {
  for (const [field, collection] of Object.entries(REFERENCES)) {
    if (!values[field] || (await exists(item(collection, values[field]), signal))) continue;
    refreshDirectory();
    throw new Problem(t("It has been deleted. Choose another."), { field });
  }
}

/**
 * @template Entry
 * @param {object} kind
 * @param {string} kind.collection
 * @param {string} kind.addTitle
 * @param {string} kind.idHint
 * @param {(entry: Partial<Entry>) => Child} kind.fields named as the API names them
 * @param {(values: Values) => object} [kind.toBody] for values that are not text
 * @param {(stored: Entry, values: Values, changes: Values) => void} [kind.checkConflict] throws if the changes do not
 *   fit the entry as it is stored by now
 * @param {(body: Values, stored: Entry) => object} [kind.complete] for fields that the API replaces whole: fills in
 *   their unchanged parts from the entry as it is stored by now
 * @param {(changes: Values) => boolean} [kind.takesLong] whether saving them may outlast a request's deadline
 * @param {string} kind.deleteText what deleting one does
 * @param {(id: string) => Child} [kind.deleteFields]
 * @param {(values: Values) => import("../types.js").Query} [kind.toErasure] makes them the query of a request that has no deadline
 * @param {() => unknown} [kind.changed] reads the collection again, if the directory does not hold it
 */
export function createEditor({
  collection,
  addTitle,
  idHint,
  fields,
  toBody = (values) => values,
  checkConflict,
  complete,
  takesLong,
  deleteText,
  deleteFields,
  toErasure,
  changed,
}) {
  /** @param {string} method @param {string} id @param {import("../api.js").Options} options */
  async function write(method, id, options) {
    try {
      await call(method, item(collection, id), options);
    } finally {
      // A refusal, too, can mean that the page is out of date.
      refreshDirectory();
      changed?.();
    }
  }

  const add = () =>
    openForm({
      title: addTitle,
      async fields(signal) {
        await loadDirectory(signal);
        return [textField("id", t("Id"), "", { required: true, hint: idHint, "data-bytes": ID_BYTES }), fields({})];
      },
      action: t("Add"),
      async submit({ id, ...values }, { signal }) {
        // A browser resolves these in a URL, escaped or not.
        if (id === "." || id === "..") throw new Problem(t("This value is not allowed."), { field: "id" });
        await checkReferences(values, signal);
        await write("PUT", id, { body: toBody(values), headers: ONLY_CREATE, signal });
        return t("Saved.");
      },
    });

  /** @param {string} id @param {string} name */
  const edit = (id, name) =>
    openForm({
      title: t("Edit {name}", { name }),
      async fields(signal) {
        const [entry] = await Promise.all([get(item(collection, id), {}, signal), loadDirectory(signal)]);
        return fields(entry);
      },
      action: t("Save"),
      async submit(values, { changes, signal }) {
        await checkReferences(changes, signal);
        const stored = (checkConflict || complete) && (await get(item(collection, id), {}, signal));
        checkConflict?.(stored, values, changes);
        const body = complete ? complete(toBody(changes), stored) : toBody(changes);
        await write("PUT", id, { body, headers: ONLY_CHANGE, signal, patient: takesLong?.(changes) });
        return t("Saved.");
      },
    });

  /** @param {string} id @param {string} name */
  const remove = (id, name) =>
    openForm({
      title: t("Delete {name}?", { name }),
      text: deleteText,
      fields: deleteFields?.(id),
      action: t("Delete"),
      danger: true,
      async submit(values, { signal }) {
        await write("DELETE", id, { query: toErasure?.(values), signal, patient: Boolean(toErasure) });
        return t("{name} was deleted.", { name });
      },
    });

  /** @param {string} id @param {string} name */
  const buttons = (id, name) =>
    h(
      "span",
      { class: "buttons" },
      iconButton("edit", t("Edit {name}", { name }), () => edit(id, name)),
      iconButton("trash", t("Delete {name}", { name }), () => remove(id, name)),
    );

  return {
    add,
    buttons,
    /** The last column of a table. @param {(entry: Entry) => string} nameOf */
    column: (nameOf) => ({
      label: t("Actions"),
      class: "actions",
      cell: (/** @type {Entry & { id: string }} */ entry) => buttons(entry.id, nameOf(entry)),
    }),
  };
}
