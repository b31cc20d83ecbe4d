// What can be done to people who are online.
/** @import { Presence, PresenceWith } from "../types.js" */
import { call, get, item } from "../api.js";
import { departmentChoices, manages, me, statusChoices } from "../directory.js";
import { t } from "../i18n.js";
import { formatDuration } from "../time.js";
import { iconButton } from "./controls.js";
import { attempt, openForm } from "./dialog.js";
import { h } from "./dom.js";
import { checkField, field, selectField, textField } from "./fields.js";

/** @param {string} id @param {string} name */
async function setStatus(id, name) {
  /** @type {Presence} */
  const present = await get(`${item("users", id)}/presence`);
  /** @type {[string, string][]} */
  const lengths = [900, 1800, 3600, 14400].map((seconds) => [`${seconds}`, formatDuration(seconds)]);
  openForm({
    title: t("Set the status of {name}", { name }),
    fields: [
      selectField("status", t("Status"), statusChoices(), present.status),
      textField("text", t("Note"), present.status_text, { hint: t("Optional. Shown beside the status.") }),
      selectField("seconds", t("For"), [["", t("Until changed")], ...lengths]),
    ],
    action: t("Set status"),
    done: t("The status was set."),
    submit: ({ status, text, seconds }) =>
      call("PUT", `${item("users", id)}/status`, {
        body: { status, text, expires_in_seconds: seconds ? Number(seconds) : undefined },
      }),
  });
}

/** @param {string} id @param {string} name */
function disconnect(id, name) {
  openForm({
    title: t("Disconnect {name}?", { name }),
    text: t("All their sessions end now. They come back online when they reload."),
    fields: checkField("revoke", t("Also revoke their tokens"), false, t("They will need a newly issued token.")),
    action: t("Disconnect"),
    danger: true,
    done: t("{name} was disconnected.", { name }),
    submit: ({ revoke }) => call("POST", `${item("users", id)}/disconnect`, { query: { revoke } }),
  });
}

/**
 * The buttons that the signed-in role has for a user.
 * @param {PresenceWith<"name" | "department" | "state">} presence
 */
export function presenceActions(presence) {
  const { user, state } = presence;
  const name = presence.name || user;
  const buttons = [
    (manages(presence) || user === me.user) &&
      iconButton("tag", t("Set the status of {name}", { name }), () => attempt(() => setStatus(user, name))),
    manages(presence) &&
      state !== "offline" &&
      iconButton("power", t("Disconnect {name}", { name }), () => disconnect(user, name)),
  ];
  // Two users can share a name, and a cell is kept while it looks the same.
  return h("span", { class: "buttons", "data-user": user }, buttons);
}

/** @param {string} department "" for everyone */
export function broadcast(department) {
  const message = h("textarea", { name: "text", required: true, rows: 3, maxlength: 170, autofocus: true });
  openForm({
    title: t("Broadcast a notice"),
    text: t("It reaches the apps of people who are connected now."),
    fields: [
      selectField("department", t("To"), [["", t("Everyone")], ...departmentChoices()], department),
      field(t("Message"), message),
    ],
    action: t("Send"),
    done: t("The notice was sent."),
    submit: ({ department, text }) =>
      call("POST", "notices", { body: { scope: department ? { department } : { all: true }, text } }),
  });
}
