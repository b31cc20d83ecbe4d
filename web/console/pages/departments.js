// The tree of departments, and the positions.
/** @import { Page, Unit } from "../types.js" */
import {
  departmentChoices,
  departmentTree,
  isWithin,
  loadDirectory,
  me,
  onDirectoryChange,
  positionChoices,
} from "../directory.js";
import { t } from "../i18n.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { createEditor } from "../ui/editor.js";
import { selectField, textField } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader } from "../ui/layout.js";
import { createTable } from "../ui/table.js";

const nameOf = (/** @type {Unit} */ unit) => unit.name || unit.id;
const nameField = (/** @type {Partial<Unit>} */ unit) => textField("name", t("Name"), unit.name, { required: true });

/** @param {Partial<Unit>} unit */
function departmentFields(unit) {
  const parents = departmentChoices(({ id }) => !isWithin(id, unit.id ?? null));
  return [nameField(unit), selectField("parent", t("Part of"), [["", t("None")], ...parents], unit.parent)];
}

/**
 * @param {Page} page
 * @param {{ collection: string, title: string, addTitle: string, none: string, fields: typeof departmentFields | typeof nameField }} kind
 * @param {() => (Unit & { depth?: number })[]} rows
 */
function section(page, { title, none, ...kind }, rows) {
  const mayEdit = me.role === "admin";
  const editor = createEditor({
    ...kind,
    idHint: t("As tokens and imports name it. It cannot be changed."),
    deleteText: t("It must be empty first. Hours already recorded under it are kept."),
  });
  const table = createTable({
    label: title,
    key: (/** @type {Unit & { depth?: number }} */ unit) => unit.id,
    columns: [
      {
        label: t("Name"),
        cell: (unit) =>
          h("span", { class: unit.depth ? "branch" : "root", style: { "--depth": unit.depth ?? 0 } }, nameOf(unit)),
      },
      { label: t("Id"), class: "muted", width: "32%", cell: (unit) => unit.id },
      ...(mayEdit ? [editor.column(nameOf)] : []),
    ],
  });
  const draw = () =>
    table.show(rows(), empty("tree", none, t("They are also created when a token or an import names them.")));
  onDirectoryChange(page.signal, draw);
  return card({ title, aside: mayEdit && button([icon("plus"), kind.addTitle], editor.add), flush: true }, draw());
}

/** @param {Page} page */
export default function departmentsPage(page) {
  const sections = () => [
    section(
      page,
      {
        collection: "departments",
        title: t("Departments"),
        addTitle: t("Add a department"),
        none: t("No departments yet"),
        fields: departmentFields,
      },
      departmentTree,
    ),
    section(
      page,
      {
        collection: "positions",
        title: t("Positions"),
        addTitle: t("Add a position"),
        none: t("No positions yet"),
        fields: nameField,
      },
      () => positionChoices().map(([id, name]) => ({ id, name })),
    ),
  ];
  return [
    pageHeader(t("Departments and positions"), t("A supervisor manages their departments and those below them.")),
    loaded(page, [], loadDirectory, () => h("div", { class: "columns top" }, sections())).node,
  ];
}
