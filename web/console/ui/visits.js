// How a site's pages and visits are shown.
/** @import { SitePage, Visit } from "../types.js" */
/** @import { Column } from "./table.js" */
import { formatNumber, t } from "../i18n.js";
import { formatStopwatch, formatTime } from "../time.js";
import { h } from "./dom.js";

/** With its escapes decoded, except those of characters that cannot be seen. @param {string} text */
function unescaped(text) {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    try {
      return decodeURI(escapes).replace(/\p{C}/gu, encodeURIComponent);
    } catch {
      // Not UTF-8.
      return escapes;
    }
  });
}

/** @param {string} url */
export const readableUrl = (url) => unescaped(url.replace(/^https?:\/\/|\/$/g, ""));

/** A page's title, with its address beside it. @param {Partial<SitePage>} viewed */
export function describePage({ url = "", title, page }) {
  const place = page ? unescaped(page) : readableUrl(url);
  return { name: title || place, detail: title ? place : "" };
}

/** @param {Visit} visit */
function firstPage(visit) {
  const { name, detail } = describePage(visit);
  return h("div", { class: "two-lines" }, h("bdi", { class: "clip" }, name), h("span", { class: "clip" }, detail));
}

/** @type {Column<Visit>[]} */
export const VISIT_COLUMNS = [
  { label: t("Start"), class: "digits", width: "4.25rem", cell: (visit) => formatTime(Date.parse(visit.started_at)) },
  { label: t("First page"), cell: firstPage },
  { label: t("Referrer"), class: "wide muted", width: "28%", cell: (visit) => readableUrl(visit.referrer ?? "") },
  { label: t("Views"), class: "number", width: "4.25rem", cell: (visit) => formatNumber(visit.views) },
  {
    label: t("Length"),
    class: "number",
    width: "5.5rem",
    cell: (visit) => (visit.ended_at ? formatStopwatch(visit.total_seconds) : t("Still here")),
  },
];
