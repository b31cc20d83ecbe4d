// The keys that integrations use, each with its own scopes.
/** @import { Key, Page } from "../types.js" */
import { call, item, list, now } from "../api.js";
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { addDays, formatMoment, startOf, today } from "../time.js";
import { addButton, iconButton } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { checkField, textField } from "../ui/fields.js";
import { card, empty, loaded, pageHeader } from "../ui/layout.js";
import { newKeyCard } from "../ui/new-key.js";
import { createTable } from "../ui/table.js";

const SCOPES = {
  "presence:read": t("See who is online, with their statuses and counts."),
  "presence:write": t("Set statuses, hold sessions, disconnect people and send notices."),
  assignments: t("Assign work, end it, and follow it in the event feed."),
  "history:read": t("Read hours, reports, the event feed and the directory."),
  "directory:write": t("Edit and import people, departments and positions, but erase nobody."),
};

const fields = () => [
  textField("name", t("Name"), "", { required: true, hint: t("What it is for, such as “Payroll export”.") }),
  h(
    "fieldset",
    { class: "stack tight" },
    h("legend", {}, t("Scopes")),
    Object.entries(SCOPES).map(([scope, meaning]) => checkField(scope, scope, false, meaning)),
  ),
  textField("expires_at", t("Expires on"), "", {
    type: "date",
    min: addDays(today(), 1),
    max: "2999-12-31",
    hint: t("Optional. It stops working when this day begins in {zone}.", { zone: space.timezone }),
  }),
];

/** @param {import("../ui/form.js").Values} values */
function toBody({ name, expires_at, ...ticked }) {
  const scopes = Object.keys(SCOPES).filter((scope) => ticked[scope]);
  if (!scopes.length) throw new Error(t("Choose at least one scope."));
  return { name, scopes, expires_at: expires_at && new Date(startOf(expires_at)).toISOString() };
}

/** @param {string | null} time @param {string} [otherwise] */
const moment = (time, otherwise) => (time ? formatMoment(Date.parse(time)) : h("span", { class: "muted" }, otherwise));

/** @param {Key} key */
const expiry = ({ expires_at }) =>
  expires_at && Date.parse(expires_at) <= now()
    ? h("span", { class: "badge red", "data-tip": moment(expires_at) }, t("Expired"))
    : moment(expires_at, t("Never"));

/** @param {Key} key */
function summary({ name, scopes }) {
  const all = scopes.join(", ");
  return h(
    "div",
    { class: "two-lines" },
    h("bdi", { class: "clip root" }, name),
    h("span", { class: "clip", "data-tip": all }, all),
  );
}

/** @param {Page} page */
export default function keysPage(page) {
  /** Holds the key that was just made, until it is dismissed or revoked. */
  const fresh = h("div", { class: "new-key" });
  let freshId = "";
  // Or the Back button would show the key to whoever sits here next.
  addEventListener("pagehide", () => fill(fresh), { signal: page.signal });

  const add = () =>
    openForm({
      title: t("Make a key"),
      fields: fields(),
      action: t("Make the key"),
      async submit(values, { signal }) {
        const made = await call("POST", "keys", { body: toBody(values), signal }).finally(() => void body.reload());
        freshId = made.id;
        fill(
          fresh,
          newKeyCard(made, () => fill(fresh)),
        );
        // The dialog holds the focus until it has closed.
        setTimeout(() => fresh.querySelector("input")?.focus());
      },
    });

  /** @param {Key} key */
  const revoke = ({ id, name }) =>
    openForm({
      title: t("Revoke {name}?", { name }),
      text: t("Whatever uses this key stops working at once. This cannot be undone."),
      action: t("Revoke"),
      danger: true,
      async submit(_, { signal }) {
        await call("DELETE", item("keys", id), { signal }).finally(() => void body.reload());
        if (id === freshId) fill(fresh);
        return t("{name} was revoked.", { name });
      },
    });

  const table = createTable({
    label: t("Keys"),
    key: (/** @type {Key} */ key) => key.id,
    columns: [
      { label: t("Name and scopes"), cell: summary },
      { label: t("Created"), class: "wider", width: "18%", cell: (key) => moment(key.created_at) },
      { label: t("Expires"), class: "status", cell: expiry },
      { label: t("Last used"), class: "wide", width: "20%", cell: (key) => moment(key.last_used_at, t("Not yet")) },
      {
        label: t("Actions"),
        class: "actions",
        // Two keys can share a name, and a cell is kept while it looks the same.
        cell: (key) =>
          h(
            "span",
            { class: "buttons", "data-key": key.id },
            iconButton("trash", t("Revoke {name}", { name: key.name }), () => revoke(key)),
          ),
      },
    ],
  });
  const none = empty("key", t("No keys yet"), t("Give each integration a key of its own, in place of the API key."));
  /** @type {ReturnType<typeof loaded>} */
  const body = loaded(
    page,
    [],
    (signal) => list("keys", {}, signal),
    (keys) => table.show(keys, none),
  );
  page.poll(60_000, body.refresh);

  const about = t("A key lets another system use this space, within its scopes.");
  return [pageHeader(t("Keys"), about, addButton(t("Make a key"), add)), fresh, card({ flush: true }, body.node)];
}
