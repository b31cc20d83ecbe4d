// Adding, changing and deleting the members of a REST collection.
/** @import { Child } from "./dom.js" */
import { ApiError, call, get, item } from "../api.js";
import { loadDirectory } from "../directory.js";
import { t } from "../i18n.js";
import { iconButton } from "./controls.js";
import { attempt, openForm } from "./dialog.js";
import { h } from "./dom.js";
import { textField } from "./fields.js";

/**
 * @template Entry
 * @param {object} kind
 * @param {string} kind.collection
 * @param {string} kind.addTitle
 * @param {string} kind.idHint
 * @param {(entry: Partial<Entry>) => Child} kind.fields named as the API names them
 * @param {(values: import("./fields.js").Values) => object} [kind.toBody] for values that are not text
 * @param {string} kind.deleteText what deleting one does
 * @param {() => Child} [kind.deleteFields] become the query of the request
 * @param {() => unknown} kind.changed
 */
export function createEditor({ collection, addTitle, idHint, fields, toBody, deleteText, deleteFields, changed }) {
  /** @param {string} method @param {string} id @param {import("../api.js").Options} options */
  async function write(method, id, options) {
    await call(method, item(collection, id), options);
    await loadDirectory();
    await changed();
  }

  /** A PUT would quietly overwrite it. @param {string} id */
  async function refuseIfTaken(id) {
    const taken = await get(item(collection, id)).catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
    if (taken) throw new Error(t("The id {id} is already in use.", { id }));
  }

  const add = () =>
    openForm({
      title: addTitle,
      fields: [textField("id", t("Id"), "", { required: true, hint: idHint }), fields({})],
      action: t("Add"),
      done: t("Saved."),
      async submit({ id, ...body }) {
        await refuseIfTaken(id);
        await write("PUT", id, { body: toBody?.(body) ?? body });
      },
    });

  /** @param {string} id @param {string} name */
  async function edit(id, name) {
    const entry = await get(item(collection, id));
    openForm({
      title: t("Edit {name}", { name }),
      fields: fields(entry),
      action: t("Save"),
      done: t("Saved."),
      submit(values) {
        // A value that came from a token goes on following tokens, unless it is written.
        const edits = Object.entries(values).filter(([field, value]) => value !== entry[field]);
        return write("PUT", id, { body: toBody?.(values) ?? Object.fromEntries(edits) });
      },
    });
  }

  /** @param {string} id @param {string} name */
  const remove = (id, name) =>
    openForm({
      title: t("Delete {name}?", { name }),
      text: deleteText,
      fields: deleteFields?.(),
      action: t("Delete"),
      danger: true,
      done: t("{name} was deleted.", { name }),
      submit: (query) => write("DELETE", id, { query }),
    });

  return {
    add,
    /** The last column of a table. @param {(entry: Entry) => string} nameOf */
    column: (nameOf) => ({
      label: t("Actions"),
      class: "actions",
      cell(/** @type {Entry & { id: string }} */ entry) {
        const [id, name] = [entry.id, nameOf(entry)];
        return h(
          "span",
          { class: "buttons" },
          iconButton("edit", t("Edit {name}", { name }), () => attempt(() => edit(id, name))),
          iconButton("trash", t("Delete {name}", { name }), () => remove(id, name)),
        );
      },
    }),
  };
}
