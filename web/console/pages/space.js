// The space's own settings.
/** @import { Page } from "../types.js" */
/** @import { Values } from "../ui/form.js" */
import { call, item } from "../api.js";
import { loadDirectory, onDirectoryChange, refreshDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { toast } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { checkField, confirmation, selectField, textField } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { card, loaded, pageHeader } from "../ui/layout.js";
import { capacityField, readRouting } from "../ui/routing-fields.js";
import { zoneChoices } from "../zones.js";

/** The fields that the API nests, by the object that holds them. */
const NESTED = {
  presence: ["idle_after", "unattended_after", "overlong_after", "idle_takes_work"],
  retention: ["sessions", "spans", "days"],
};

/** @param {string} name @param {string} label @param {string | null} value @param {string} hint */
const durationField = (name, label, value, hint) =>
  textField(name, label, value, { hint, placeholder: t("The server's setting") });

/** @param {typeof space} settings */
function generalFields({ name, timezone, public_availability }) {
  const zoneHint = t(
    "Days begin and end in this zone, unless a department has its own. Changing it rebuilds the daily totals.",
  );
  const publicHint = t("Lets a “chat with us” button ask, without signing in, whether anyone can take work.");
  return [
    textField("name", t("Name"), name),
    selectField("timezone", t("Time zone"), zoneChoices(), timezone, zoneHint),
    checkField("public_availability", t("Public availability"), public_availability, publicHint),
  ];
}

/** @param {typeof space} settings */
const workFields = ({ capacity, presence }) => [
  h("h2", {}, t("Assignments")),
  capacityField(
    capacity,
    t("How many assignments a person can hold at once, unless People says otherwise. Other channels have 1."),
  ),
  checkField(
    "idle_takes_work",
    t("Idle people take work"),
    presence.idle_takes_work,
    t("They stay available until they are unattended."),
  ),
];

/** @param {typeof space} settings */
const timingFields = ({ presence }) => [
  h("h2", {}, t("Timings")),
  durationField("idle_after", t("Idle after"), presence.idle_after, t("Time without input, such as 90s or 5m.")),
  durationField(
    "unattended_after",
    t("Unattended after"),
    presence.unattended_after,
    t("After this long without input, time is no longer credited."),
  ),
  durationField(
    "overlong_after",
    t("Overlong after"),
    presence.overlong_after,
    t("After this long online without a break, time is no longer credited."),
  ),
];

/** @param {typeof space} settings */
function historyFields({ history, retention }) {
  const kept = h(
    "div",
    { class: "form" },
    checkField(
      "history",
      t("Record history"),
      history,
      t("Without it the space has presence, but stores no hours or addresses."),
    ),
    durationField(
      "sessions",
      t("Keep sessions for"),
      retention.sessions,
      t("With their addresses and browsers. Such as 90d or 2y."),
    ),
    durationField(
      "spans",
      t("Keep timelines for"),
      retention.spans,
      t("Older days keep their totals, and can no longer be corrected."),
    ),
    durationField("days", t("Keep daily totals for"), retention.days, t("Reports go back no further than this.")),
  );
  const warning = t(
    "History that is older than these limits is deleted, and time that is not recorded cannot be recovered.",
  );
  return [h("h2", {}, t("History")), kept, confirmation(warning, kept)];
}

/** @param {typeof space} settings */
const fields = (settings) => [generalFields, workFields, timingFields, historyFields].map((part) => part(settings));

/** @param {Values} changes */
function toBody(changes) {
  const body = readRouting(changes);
  for (const [holder, names] of Object.entries(NESTED)) {
    for (const name of names.filter((each) => each in body)) {
      body[holder] = { ...body[holder], [name]: body[name] };
      delete body[name];
    }
  }
  return body;
}

/** @param {Page} page */
export default function spacePage(page) {
  let [edits, savedEdits] = [0, 0];
  const holder = h("div", { class: "narrow", oninput: () => edits++ });

  /** @param {Values} _ @param {Values} changes */
  async function save(_, changes) {
    const sentEdits = edits;
    const saved = await call("PUT", item("spaces", space.id), {
      body: toBody(changes),
      patient: "timezone" in changes,
    });
    await refreshDirectory();
    if (edits !== sentEdits) return toast(t("Saved, except what you changed while it was saving."));
    toast(t("Saved."));
    /** @type {HTMLElement | null} */ (draw(saved).querySelector(".form-buttons button"))?.focus();
  }

  /** @param {typeof space} settings */
  function draw(settings) {
    savedEdits = edits;
    fill(holder, card({}, form(fields(settings), submitButton(t("Save")), save)));
    return holder;
  }

  onDirectoryChange(page.signal, () => edits === savedEdits && draw(space));
  return [
    pageHeader(t("Space"), t("Tokens name this space as “{id}”.", { id: space.id })),
    loaded(page, [], loadDirectory, () => draw(space)).node,
  ];
}
