// The statuses that people can choose.
/** @import { Page, Status } from "../types.js" */
import { loadDirectory, onDirectoryChange, statusLabel, statuses } from "../directory.js";
import { t } from "../i18n.js";
import { addButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { createEditor } from "../ui/editor.js";
import { checkField, textField } from "../ui/fields.js";
import { card, loaded, pageHeader } from "../ui/layout.js";
import { statusBadge } from "../ui/presence.js";
import { createTable } from "../ui/table.js";

/** @param {Partial<Status>} status */
const fields = ({ label, takes_work = false, holds_active = false, is_work = true, self_set = true }) => [
  textField("label", t("Label"), label, { required: true }),
  checkField("takes_work", t("Takes work"), takes_work, t("Work may be routed to a person in this status.")),
  checkField("holds_active", t("Holds active"), holds_active, t("They never turn idle, as on a call or in a meeting.")),
  checkField("is_work", t("Counts as work"), is_work, t("Time in it is worked time. A break is not.")),
  checkField("self_set", t("People set it"), self_set, t("Otherwise only a supervisor, an admin or a key can.")),
];

const yesOrNo = (/** @type {boolean} */ yes) =>
  yes ? h("strong", {}, t("Yes")) : h("span", { class: "muted" }, t("No"));

/** @param {Page} page */
export default function statusesPage(page) {
  const editor = createEditor({
    collection: "statuses",
    addTitle: t("Add a status"),
    idHint: t("As your app names it. It cannot be changed."),
    fields,
    deleteText: t("People who have it become available. Hours already recorded under it are kept."),
  });
  const table = createTable({
    label: t("Statuses"),
    key: (/** @type {Status} */ status) => status.id,
    columns: [
      { label: t("Status"), class: "status", cell: (status) => statusBadge(status.id) },
      { label: t("Id"), class: "wider muted", cell: (status) => status.id },
      { label: t("Takes work"), cell: (status) => yesOrNo(status.takes_work) },
      { label: t("Holds active"), class: "wide", cell: (status) => yesOrNo(status.holds_active) },
      { label: t("Counts as work"), cell: (status) => yesOrNo(status.is_work) },
      { label: t("People set it"), class: "wide", cell: (status) => yesOrNo(status.self_set) },
      editor.column((/** @type {Status} */ status) => statusLabel(status.id)),
    ],
  });
  const draw = () => table.show([...statuses.values()]);
  onDirectoryChange(page.signal, draw);

  const about = t("People choose a status. Whether they are active or idle is detected.");
  return [
    pageHeader(t("Statuses"), about, addButton(t("Add a status"), editor.add)),
    card({ flush: true }, loaded(page, [], loadDirectory, draw).node),
  ];
}
