// The tree of departments, and the positions.
/** @import { Page, Unit } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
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
import { zoneChoices } from "../zones.js";

const nameOf = (/** @type {Unit} */ unit) => unit.name || unit.id;
const nameField = (/** @type {Partial<Unit>} */ unit) => textField("name", t("Name"), unit.name, { required: true });

/** @param {Partial<Unit>} unit */
function departmentFields(unit) {
  const parents = departmentChoices(({ id }) => !isWithin(id, unit.id ?? null));
  const zoneHint = t(
    "Its days and shifts are on this clock. Changing it rebuilds the daily totals, which can take a while.",
  );
  return [
    nameField(unit),
    selectField("parent", t("Part of"), [["", t("None")], ...parents], unit.parent),
    selectField(
      "timezone",
      t("Time zone"),
      [["", t("That of the department above, or the space")], ...zoneChoices()],
      unit.timezone,
      zoneHint,
    ),
  ];
}

/** An inherited zone is paler. @type {Column<Unit>} */
const ZONE = {
  label: t("Time zone"),
  width: "30%",
  cell: ({ timezone, effective_timezone }) => timezone ?? h("span", { class: "muted" }, effective_timezone),
};

/**
 * @param {Page} page
 * @param {{ collection: string, title: string, addTitle: string, none: string, fields: typeof departmentFields | typeof nameField }} kind
 * @param {() => (Unit & { depth?: number })[]} rows
 * @param {Column<Unit>[]} more further columns
 */
function section(page, { title, none, ...kind }, rows, ...more) {
  const mayEdit = me.role === "admin";
  const editor = createEditor({
    ...kind,
    idHint: t("As tokens and imports name it. It cannot be changed."),
    takesLong: (changes) => "timezone" in changes || "parent" in changes,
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
      { label: t("Id"), class: more.length ? "muted wide" : "muted", width: "24%", cell: (unit) => unit.id },
      ...more,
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
      ZONE,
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
    loaded(page, [], loadDirectory, () => h("div", { class: "columns top uneven" }, sections())).node,
  ];
}
