// The directory's users.
/** @import { Page, User } from "../types.js" */
import { list } from "../api.js";
import {
  departmentChoices,
  departmentName,
  isWithin,
  me,
  onDirectoryChange,
  positionChoices,
  positionName,
} from "../directory.js";
import { t } from "../i18n.js";
import { addButton, departmentFilter, searchFilter } from "../ui/controls.js";
import { searcher } from "../ui/search.js";
import { h } from "../ui/dom.js";
import { createEditor } from "../ui/editor.js";
import { checkField, confirmation, selectField, textField } from "../ui/fields.js";
import { card, empty, loaded, pageHeader, toolbar } from "../ui/layout.js";
import { person } from "../ui/presence.js";
import { capacityField, readRouting, skillsField } from "../ui/routing-fields.js";
import { createTable } from "../ui/table.js";

/** @param {Partial<User>} user */
function fields(user) {
  const hint = t("A disabled person is disconnected and cannot connect.");
  const enabled = checkField("enabled", t("Enabled"), user.enabled ?? true, hint);
  const lockOut = t("This is you. You will be signed out, and only another admin or the API key can enable you again.");
  return [
    textField("name", t("Full name"), user.name),
    selectField("department", t("Department"), [["", t("None")], ...departmentChoices()], user.department),
    selectField("position", t("Position"), [["", t("None")], ...positionChoices()], user.position),
    skillsField(
      user.skills,
      t("With commas between them. Work that asks for skills goes only to those who have them all."),
    ),
    capacityField(
      user.capacity,
      t("How many assignments they can hold at once. Other channels have the space's capacity."),
    ),
    enabled,
    user.id === me.user && confirmation(lockOut, enabled),
  ];
}

/** @param {string} id */
function deleteFields(id) {
  /** @type {[string, string][]} */
  const choices = [
    ["anonymize", t("Anonymise (suggested)")],
    ["erase", t("Erase")],
  ];
  const hint = t(
    "Anonymising keeps their daily totals under a random id, so their department's hours stay the same. Erasing takes their hours out of the reports. Locked days are kept, anonymised, either way.",
  );
  const own = id === me.user ? `\n${t("This is you. You may be signed out, and need a newly issued token.")}` : "";
  return [
    selectField("history", t("Their hours"), choices, "anonymize", hint),
    confirmation(t("This cannot be undone.") + own),
  ];
}

/** @param {Page} page */
export default function people(page) {
  /** @type {User[]} */
  let users = [];
  const mayEdit = me.role === "admin";
  const nameOf = (/** @type {User} */ user) => user.name || user.id;
  const departmentOf = (/** @type {User} */ user) => departmentName(user.department);
  const positionOf = (/** @type {User} */ user) => positionName(user.position);
  const skillsOf = (/** @type {User} */ user) => user.skills.join(", ");

  const editor = createEditor({
    collection: "users",
    addTitle: t("Add a person"),
    idHint: t("The “sub” of their token. It cannot be changed."),
    fields,
    toBody: readRouting,
    deleteText: t("To keep their hours under their name, disable them instead."),
    deleteFields,
    toErasure: ({ history }) => ({ [history]: true }),
    changed: () => body.reload(),
  });
  const table = createTable({
    label: t("People"),
    page,
    sort: "name",
    key: (/** @type {User} */ user) => user.id,
    columns: [
      {
        id: "name",
        label: t("Full name"),
        by: nameOf,
        cell: ({ id, name }) => person(id, name, { link: true, detail: id }),
      },
      { id: "department", label: t("Department"), by: departmentOf, cell: departmentOf, class: "wide" },
      { id: "position", label: t("Position"), by: positionOf, cell: positionOf, class: "wide" },
      { id: "skills", label: t("Skills"), by: skillsOf, cell: skillsOf, class: "widest", width: "16%" },
      {
        id: "enabled",
        label: t("Access"),
        width: "7rem",
        by: (user) => Number(user.enabled),
        cell: (user) => (user.enabled ? t("Enabled") : h("span", { class: "badge red" }, t("Disabled"))),
      },
      ...(mayEdit ? [editor.column(nameOf)] : []),
    ],
  });
  const count = h("span", { class: "muted count" });

  /** @returns {HTMLElement} */
  function draw() {
    const [matches, department] = [searcher(page.get("q")), page.get("department")];
    const shown = users.filter(
      (user) => matches(user.name, user.id, ...user.skills) && (!department || isWithin(user.department, department)),
    );
    count.textContent = t("{shown} of {all}", { shown: shown.length, all: users.length });
    const none = empty("people", t("No people yet"), t("People are added when they first connect, or by an import."));
    return table.show(shown, users.length ? empty("search", t("Nobody matches")) : none);
  }
  const body = loaded(
    page,
    [],
    (signal) => list("users", {}, signal),
    (fetched) => {
      users = fetched;
      return draw();
    },
  );
  page.on(["q", "department"], draw);
  onDirectoryChange(page.signal, draw);
  page.poll(60_000, body.refresh);

  return [
    pageHeader(
      t("People"),
      t("Everyone in this space, online or not."),
      mayEdit && addButton(t("Add a person"), editor.add),
    ),
    card({ flush: true }, toolbar(searchFilter(page, t("Search people")), departmentFilter(page), count), body.node),
  ];
}
