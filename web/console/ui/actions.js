// What can be done to people who are online.
/** @import { Presence, PresenceWith } from "../types.js" */
import { call, get, item, now, request } from "../api.js";
import { loadDirectory, manages, me, overseenDepartmentChoices, statusChoices, userExists } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { formatDuration, formatNearby } from "../time.js";
import { iconButton } from "./controls.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { TEXT_BYTES, checkField, confirmation, field, selectField, textField } from "./fields.js";

/** Its value is a number of seconds, or the time at which the status already ends. @param {string | null} until */
function lengthField(until) {
  /** @type {[string, string][]} */
  const choices = [900, 1800, 3600, 14400].map((seconds) => [`${seconds}`, formatDuration(seconds)]);
  if (until) choices.unshift([until, t("Until {time}, as now", { time: formatNearby(Date.parse(until)) })]);
  return selectField("lasts", t("For"), [["", t("Until changed")], ...choices], until);
}

/** @param {string} lasts the value of a `lengthField` */
function secondsOf(lasts) {
  const seconds = Number(lasts) || (Date.parse(lasts) - now()) / 1000;
  if (seconds <= 0) throw new Problem(t("That time has passed."), { field: "lasts" });
  return seconds;
}

/** @param {string} id @param {AbortSignal} signal @returns {Promise<Presence>} */
const presenceOf = (id, signal) => get(`${item("users", id)}/presence`, {}, signal);

/** @param {string} id @param {string} name */
const setStatus = (id, name) =>
  openForm({
    title: t("Set the status of {name}", { name }),
    async fields(signal) {
      const [present] = await Promise.all([presenceOf(id, signal), loadDirectory(signal)]);
      const choices = statusChoices(
        (status) => status.self_set || me.role !== "member" || status.id === present.status,
      );
      return [
        selectField("status", t("Status"), choices, present.status),
        textField("text", t("Note"), present.status_text, { hint: t("Optional. Shown beside the status.") }),
        lengthField(present.status_until),
      ];
    },
    action: t("Set status"),
    async submit(values, { changes, signal }) {
      const [present, known] = await Promise.all([presenceOf(id, signal), userExists(id, signal)]);
      // Setting a status would create them again.
      if (!known && present.state === "offline") {
        throw new Problem(t("{name} no longer exists. Someone may have deleted them.", { name }));
      }
      // The API replaces the whole status, so a new note or length is added to the one that they have by now.
      const amends = !("status" in changes) && Object.keys(changes).length > 0;
      const current = {
        status: present.status ?? values.status,
        text: present.status_text,
        lasts: present.status_until,
      };
      const { status, text, lasts } = amends ? { ...current, ...changes } : values;
      const body = { status, text, expires_in_seconds: lasts ? secondsOf(lasts) : undefined };
      await call("PUT", `${item("users", id)}/status`, { body, signal });
      return t("The status was set.");
    },
  });

/** @param {string} id @param {string} name */
function disconnect(id, name) {
  const revoke = checkField("revoke", t("Also revoke their tokens"), false, t("They will need a newly issued token."));
  const lockOut = t("This is you. You may be signed out, and need a newly issued token.");
  openForm({
    title: t("Disconnect {name}?", { name }),
    text: t("All their sessions end now. They come back online when they reload."),
    fields: [revoke, id === me.user && confirmation(lockOut, revoke)],
    action: t("Disconnect"),
    danger: true,
    async submit(query, { signal }) {
      await call("POST", `${item("users", id)}/disconnect`, { query, signal });
      return t("{name} was disconnected.", { name });
    },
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
    (manages(presence) || (user === me.user && me.role !== "auditor")) &&
      iconButton("tag", t("Set the status of {name}", { name }), () => setStatus(user, name)),
    manages(presence) &&
      state !== "offline" &&
      iconButton("power", t("Disconnect {name}", { name }), () => disconnect(user, name)),
  ];
  // Two users can share a name, and a cell is kept while it looks the same.
  return h("span", { class: "buttons", "data-user": user }, buttons);
}

/** @param {string} department the one to offer first, or "" for everyone, whom only an admin can reach */
export const broadcast = (department) =>
  openForm({
    title: t("Broadcast a notice"),
    text: t("It reaches the apps of people who are connected now."),
    async fields(signal) {
      await loadDirectory(signal);
      const message = h("textarea", {
        name: "text",
        required: true,
        rows: 3,
        autofocus: true,
        "data-bytes": TEXT_BYTES,
      });
      const choices = overseenDepartmentChoices();
      if (me.role === "admin") choices.unshift(["", t("Everyone")]);
      const chosen = choices.find(([id]) => id === department) ?? choices[0];
      return [selectField("department", t("To"), choices, chosen?.[0]), field(t("Message"), message)];
    },
    action: t("Send"),
    async submit({ department, text }, { signal }) {
      const scope = department ? { department } : { all: true };
      const { headers } = await request("POST", "notices", { body: { scope, text }, signal });
      const count = Number(headers.get("Rollcall-Reached"));
      if (!count) throw new Problem(t("Nobody got it: none of them has an app connected that can receive notices."));
      return count === 1 ? t("The notice reached 1 person.") : t("The notice reached {count} people.", { count });
    },
  });
