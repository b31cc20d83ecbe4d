// The dialog that saves a list as a spreadsheet.
/** @import { Query } from "../types.js" */
/** @import { Choices } from "./controls.js" */
import { request as send } from "../api.js";
import { t } from "../i18n.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { selectField } from "./fields.js";

/** @type {Choices} */
const FORMATS = [
  ["xlsx", "Excel (.xlsx)"],
  ["csv", "CSV"],
];

/** The local clock and decimal hours, which is what payroll reads. */
export const FOR_PEOPLE = { times: "local", durations: "hours" };

/**
 * @param {object} offer
 * @param {string} offer.title
 * @param {string} [offer.text]
 * @param {Choices} offer.rows the kinds of row to choose from, if there are several
 * @param {Choices} [offer.formats]
 * @param {(rows: string) => { path: string, query: Query }} offer.request its query's `from` and `to` go into the file's name
 */
export const offerDownload = ({ title, text, rows: kinds, formats = FORMATS, request }) =>
  openForm({
    title,
    text,
    fields: [kinds.length > 1 && selectField("rows", t("Rows"), kinds), selectField("format", t("Format"), formats)],
    action: t("Download"),
    async submit({ rows = kinds[0][0], format }, { signal }) {
      // A plain link could not carry the credential.
      const { path, query } = request(rows);
      const { body } = await send("GET", path, { query: { ...query, ...FOR_PEOPLE, format }, signal, patient: true });
      const href = URL.createObjectURL(body);
      const name = ["rollcall", rows, query.from, query.to].filter(Boolean).join("-");
      h("a", { href, download: `${name}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
