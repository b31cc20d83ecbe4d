// The dialog that turns the counting of visitors on, and gives the script tag.
import { call, item } from "../api.js";
import { loadDirectory, refreshDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { checkField, field, textField } from "./fields.js";

function scriptTag() {
  const source = new URL("sdk/tracker.js", location.href);
  const id = space.id.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const markup = `<script async src="${source}" data-space="${id}"></script>`;
  const snippet = h("textarea", { readonly: true, rows: 3, onfocus: () => snippet.select() }, markup);
  return snippet;
}

export const openSiteSettings = () =>
  openForm({
    title: t("Site settings"),
    async fields(signal) {
      await loadDirectory(signal);
      const { enabled, origins, public_counts, ignored_addresses } = space.visitors;
      return [
        checkField("enabled", t("Count visitors"), enabled),
        checkField("public_counts", t("Public count"), public_counts, t("Lets the site show how many are online.")),
        textField("origins", t("Origins"), origins.join(" "), {
          hint: t("Such as https://shop.example, with spaces between them. Any site may report if this is empty."),
          "data-bytes": null,
        }),
        textField("ignored_addresses", t("Ignored addresses"), ignored_addresses.join(" "), {
          hint: t("Visits from these are not counted. Such as 192.0.2.7 or 2001:db8::/48, with spaces between them."),
          "data-bytes": null,
        }),
        field(t("Script tag"), scriptTag(), t("Put it on every page of the site.")),
      ];
    },
    action: t("Save"),
    async submit(_, { changes: visitors, signal }) {
      for (const list of ["origins", "ignored_addresses"]) {
        if (list in visitors) visitors[list] = visitors[list]?.match(/[^\s,，、]+/g) ?? [];
      }
      await call("PUT", item("spaces", space.id), { body: { visitors }, signal });
      refreshDirectory();
      return t("Saved.");
    },
  });
