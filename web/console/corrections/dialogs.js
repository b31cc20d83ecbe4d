// Asking for a correction, deciding on it and withdrawing it.
/** @import { Interval } from "../intervals.js" */
/** @import { People } from "../names.js" */
/** @import { Correction } from "../types.js" */
import { item } from "../api.js";
import { me, statusChoices } from "../directory.js";
import { t } from "../i18n.js";
import { zoneIn } from "../names.js";
import { today } from "../time.js";
import { select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, selectField, textField } from "../ui/fields.js";
import { timeFields } from "../ui/time-fields.js";
import { writeCorrection } from "./news.js";
import { headline, nameIn } from "./words.js";

function actionFields() {
  const status = selectField("status", t("Status"), [["", t("As recorded, or else available")], ...statusChoices()]);
  const onlyForCredit = h("fieldset", {}, status);
  /** @type {[string, string][]} */
  const choices = [
    ["credit", t("Credit: count this time as active")],
    ["void", t("Void: do not count this time")],
  ];
  const action = select(choices, "credit", {
    name: "action",
    onchange: () => (onlyForCredit.hidden = onlyForCredit.disabled = action.value !== "credit"),
  });
  return [field(t("Correction"), action), onlyForCredit];
}

/** @param {{ user: string, name: string, zone: string, date: string, times?: Interval }} subject
 * `times` are those dragged over */
export function askForCorrection({ user, name, zone, date, times }) {
  const isOwn = user === me.user;
  const when = timeFields({ date, given: times, latest: today(zone), zone: () => zone });
  openForm({
    title: isOwn ? t("Ask for a correction") : t("Correct the hours of {name}", { name }),
    text: isOwn
      ? t("It counts once a supervisor or an admin, other than you, approves it.")
      : t("It is approved at once, in your name."),
    fields: [when.node, actionFields(), textField("reason", t("Reason"), "", { required: true, autofocus: !!times })],
    action: isOwn ? t("Send the request") : t("Correct"),
    async submit({ action, status, reason }, { signal }) {
      const { from, to } = when.read();
      const body = { user, from: new Date(from), to: new Date(to), action, status, reason };
      const { state } = await writeCorrection("POST", "corrections", { body, signal });
      return state === "approved" ? t("The hours were corrected.") : t("Your request waits for approval.");
    },
  });
}

/** @param {Correction} correction @param {People} people @param {"approve" | "reject"} verdict */
export function decide(correction, people, verdict) {
  const name = nameIn(people, correction.user);
  const approves = verdict === "approve";
  openForm({
    title: approves ? t("Approve the request of {name}?", { name }) : t("Reject the request of {name}?", { name }),
    text: headline(correction, zoneIn(people, correction.user)),
    fields: textField("note", t("Note"), "", { hint: t("Optional. They can read it.") }),
    action: approves ? t("Approve") : t("Reject"),
    danger: !approves,
    async submit(body, { signal }) {
      await writeCorrection("POST", `${item("corrections", correction.id)}/${verdict}`, { body, signal });
      return approves ? t("The hours were corrected.") : t("The request was rejected.");
    },
  });
}

/** @param {Correction} correction @param {People} people */
export const withdraw = (correction, people) =>
  openForm({
    title: t("Withdraw this correction?"),
    text: headline(correction, zoneIn(people, correction.user)),
    fields: h("p", {}, t("It will not count, and stays in the list as withdrawn.")),
    action: t("Withdraw"),
    danger: true,
    async submit(_, { signal }) {
      await writeCorrection("DELETE", item("corrections", correction.id), { signal });
      return t("The correction was withdrawn.");
    },
  });
