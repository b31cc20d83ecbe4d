// The assignments that are open now.
/** @import { Assignment, Page } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { call, item, list } from "../api.js";
import { manages } from "../directory.js";
import { STORED_WITHIN_MS, departmentScope, followRoster } from "../feed.js";
import { t } from "../i18n.js";
import { formatElapsed } from "../time.js";
import { iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded } from "../ui/layout.js";
import { person } from "../ui/presence.js";
import { createTable } from "../ui/table.js";

const REFRESH_MS = 5000;

/** @param {Assignment} assignment */
const stateBadge = ({ state }) =>
  state === "offered"
    ? h("span", { class: "badge amber" }, icon("bell"), t("Offered"))
    : h("span", { class: "badge green" }, icon("check"), t("Accepted"));

/** @param {string} id @param {() => void} changed */
const complete = (id, changed) =>
  openForm({
    title: t("Complete {id}?", { id }),
    text: t("This frees its place, and tells your app that the work is done."),
    action: t("Complete"),
    async submit(_, { signal }) {
      await call("DELETE", item("assignments", id), { signal }).finally(changed);
      return t("{id} was completed.", { id });
    },
  });

/** @param {Page} page @param {string[]} filters those of the page that the API takes under the same names */
export function openAssignments(page, filters) {
  /** @type {Assignment[]} */
  let open = [];
  /** @type {Map<string, string | null>} */
  let names = new Map();
  const changed = () => void setTimeout(body.refresh, STORED_WITHIN_MS);

  /** @type {Column<Assignment>[]} */
  const columns = [
    { label: t("Work"), cell: ({ id }) => h("span", { "data-tip": id }, id) },
    { label: t("Person"), cell: ({ user }) => person(user, names.get(user) ?? null, { link: true }) },
    { label: t("Channel"), class: "wide", width: "16%", cell: ({ channel }) => channel },
    { label: t("State"), class: "wide", width: "8rem", cell: stateBadge },
    { label: t("Open for"), class: "number", width: "5.75rem", cell: ({ offered_at }) => formatElapsed(offered_at) },
    {
      label: t("Actions"),
      class: "actions",
      cell: ({ id, department }) =>
        manages({ department }) && iconButton("check", t("Complete {id}", { id }), () => complete(id, changed)),
    },
  ];
  const table = createTable({ label: t("Open now"), columns, key: ({ id, user }) => JSON.stringify([id, user]) });
  const draw = () => table.show(open, empty("inbox", t("No assignment is open")));

  const query = () => Object.fromEntries(filters.map((name) => [name, page.get(name)]));
  const body = loaded(
    page,
    filters,
    (signal) => list("assignments", { ...query(), state: "open" }, signal),
    (fetched) => ((open = fetched), draw()),
  );
  page.poll(REFRESH_MS, body.refresh);
  // Whoever has an assignment is online, so the roster has their name. It also redraws the timers.
  followRoster(
    page,
    () => departmentScope(page),
    ["name"],
    ({ users }) => {
      names = new Map(users.map(({ user, name }) => [user, name]));
      draw();
    },
  );
  return card({ title: t("Open now"), flush: true }, body.node);
}
