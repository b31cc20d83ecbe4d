// The space's own settings.
/** @import { Page } from "../types.js" */
/** @import { Values } from "../ui/form.js" */
import { call, item } from "../api.js";
import { loadDirectory, onDirectoryChange, refreshDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { toast } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { checkField, selectField, textField } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { card, loaded, pageHeader } from "../ui/layout.js";
import { zoneNames } from "../zones.js";

/** @param {typeof space} settings */
function fields({ name, timezone, public_availability }) {
  /** @type {[string, string][]} */
  const zones = zoneNames().map((zone) => [zone, zone]);
  const zoneHint = t("Days begin and end in this zone. Changing it rebuilds the daily totals.");
  const publicHint = t("Lets a “chat with us” button ask, without signing in, whether anyone can take work.");
  return [
    textField("name", t("Name"), name),
    selectField("timezone", t("Time zone"), zones, timezone, zoneHint),
    checkField("public_availability", t("Public availability"), public_availability, publicHint),
  ];
}

/** @param {Page} page */
export default function spacePage(page) {
  let [edits, savedEdits] = [0, 0];
  const holder = h("div", { class: "narrow", oninput: () => edits++ });

  /** @param {Values} _ @param {Values} changes */
  async function save(_, changes) {
    const sentEdits = edits;
    const saved = await call("PUT", item("spaces", space.id), { body: changes, patient: "timezone" in changes });
    await refreshDirectory();
    if (edits !== sentEdits) return toast(t("Saved, except what you changed while it was saving."));
    toast(t("Saved."));
    draw(saved).querySelector("button")?.focus();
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
