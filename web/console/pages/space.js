// The space's own settings.
/** @import { Page } from "../types.js" */
import { call, item } from "../api.js";
import { loadDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { toast } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { checkField, form, selectField, submitButton, textField } from "../ui/fields.js";
import { card, loaded, pageHeader } from "../ui/layout.js";

function settings() {
  /** @type {[string, string][]} */
  const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone, zone]);
  const zoneHint = t("Days begin and end in this zone. Changing it rebuilds the daily totals.");
  const publicHint = t("Lets a “chat with us” button ask, without signing in, whether anyone can take work.");
  const fields = [
    textField("name", t("Name"), space.name),
    selectField("timezone", t("Time zone"), zones, space.timezone, zoneHint),
    checkField("public_availability", t("Public availability"), space.public_availability, publicHint),
  ];
  const node = form(fields, submitButton(t("Save")), async (body) => {
    await call("PUT", item("spaces", space.id), { body });
    await loadDirectory();
    node.dispatchEvent(new Event("space-changed", { bubbles: true }));
    toast(t("Saved."));
  });
  return h("div", { class: "narrow" }, card({}, node));
}

/** @param {Page} page */
export default function spacePage(page) {
  return [
    pageHeader(t("Space"), t("Tokens name this space as “{id}”.", { id: space.id })),
    loaded(page, [], loadDirectory, settings).node,
  ];
}
