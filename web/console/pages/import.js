// Importing people or past sessions. Every file is tried as a dry run before it can be imported.
/** @import { Page } from "../types.js" */
import { call } from "../api.js";
import { refreshDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { segmentedFilter, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { card, empty, loaded, note, pageHeader } from "../ui/layout.js";

const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const PREVIEW_LINES = 8;

/** @type {[string, string][]} */
const ENCODINGS = [
  ["", t("Unicode (UTF-8 or UTF-16)")],
  ["gb18030", t("Simplified Chinese (GBK, GB18030)")],
  ["big5", t("Traditional Chinese (Big5)")],
  ["shift_jis", t("Japanese (Shift JIS)")],
  ["euc-kr", t("Korean (EUC-KR)")],
  ["windows-1252", t("Western European (Windows-1252)")],
  ["windows-1250", t("Central European (Windows-1250)")],
  ["windows-1251", t("Cyrillic (Windows-1251)")],
];

/** @type {[string, string][]} */
const DATE_ORDERS = [
  ["", t("Refuse them")],
  ["dmy", t("Day first: 3 April")],
  ["mdy", t("Month first: March 4")],
];

/**
 * @typedef {object} Trial what a dry run found
 * @property {string} lines
 * @property {number} [rows]
 * @property {string[]} [ignored_columns]
 * @property {Error} [error]
 * @property {() => Promise<{ rows: number }>} commit
 */

const guides = () => ({
  users: {
    text: t("Only “id” is required. People who already exist are updated."),
    example: "id,name,department,position\nada,Ada Okafor,support,agent",
  },
  sessions: {
    text: t("“device” is optional. Times without an offset are in {zone}. Time already recorded is never changed.", {
      zone: space.timezone,
    }),
    example: "user,start,end,device\nada,2026-03-02 09:00,2026-03-02 17:30,Laptop",
  },
});

const isWorkbook = (/** @type {File} */ file) => /\.xlsx$/i.test(file.name);

/** The start of a text file as it will be read, where a wrong encoding shows at a glance.
 * @param {File} file @param {string} encoding */
async function firstLines(file, encoding) {
  const start = file.slice(0, 4096);
  const text = await new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(reader.result ?? "");
    reader.readAsText(start, encoding || "utf-8");
  });
  return text.split(/\r\n?|\n/, PREVIEW_LINES).join("\n");
}

const sample = (/** @type {string} */ text) => h("pre", { tabindex: 0 }, text);

/** @param {Page} page */
export default function importPage(page) {
  const kind = () => (page.get("kind") === "sessions" ? "sessions" : "users");
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx", onchange: () => preview.reload() });
  // Choosing the same file again, once it is mended, must count as a change.
  picker.addEventListener("click", () => picker.value && ((picker.value = ""), preview.reload()));
  const encoding = select(ENCODINGS, "", { onchange: () => preview.reload() });
  const order = select(DATE_ORDERS, "", { onchange: () => preview.reload() });
  const orderField = field(t("Dates such as 03/04/2025"), order);

  /** @param {AbortSignal} signal @returns {Promise<Trial | null>} */
  async function rehearse(signal) {
    const file = picker.files?.[0];
    if (!file) return null;
    const path = `import/${kind()}`;
    const type = isWorkbook(file) ? XLSX : `text/csv${encoding.value && `; charset=${encoding.value}`}`;
    const query = { date_order: kind() === "sessions" ? order.value : "" };
    const lines = isWorkbook(file) ? "" : await firstLines(file, encoding.value);
    const upload = { body: file, headers: { "Content-Type": type } };
    const dryRun = call("POST", path, { ...upload, query: { ...query, dry_run: true }, signal });
    const verdict = await dryRun.catch((error) => ({ error }));
    return { lines, ...verdict, commit: () => call("POST", path, { ...upload, query }) };
  }

  /** @param {Trial | null} trial */
  function report(trial) {
    if (!trial)
      return empty("upload", t("Choose a file"), t("It is checked first. Nothing is stored until you confirm."));
    const lines = trial.lines && sample(trial.lines);
    if (trial.error) {
      return [
        h("div", { role: "alert" }, note("danger", trial.error.message)),
        lines,
        h("p", { class: "muted" }, t("Nothing was stored.")),
      ];
    }
    const passed = note("good", t("The file is good. Rows to import: {rows}.", { rows: trial.rows ?? 0 }));
    const names = trial.ignored_columns?.join(", ");
    const ignored = names && h("p", { class: "muted" }, t("Columns that are not read: {names}", { names }));
    return form([h("div", { role: "status" }, passed), lines, ignored], submitButton(t("Import")), async () => {
      const { rows } = await trial.commit();
      picker.value = "";
      fill(preview.node, h("div", { role: "alert" }, note("good", t("Done. Rows imported: {rows}.", { rows }))));
      refreshDirectory();
    });
  }

  const preview = loaded(page, ["kind"], rehearse, report);
  const guide = h("div", { class: "stack tight" });
  function explain() {
    const { text, example } = guides()[kind()];
    orderField.hidden = kind() !== "sessions";
    fill(guide, sample(example), h("small", {}, text));
  }
  explain();
  page.on(["kind"], explain);

  const kinds = segmentedFilter(page, "kind", t("What to import"), [
    ["", t("People")],
    ["sessions", t("Past sessions")],
  ]);
  const choices = h(
    "div",
    { class: "form" },
    kinds,
    guide,
    field(t("File"), picker, t("CSV or Excel (.xlsx), as your spreadsheet saves it.")),
    field(t("Encoding"), encoding, t("For CSV. Change it if names look wrong in the preview.")),
    orderField,
  );
  return [
    pageHeader(t("Import"), t("A file is imported whole or not at all.")),
    h(
      "div",
      { class: "columns top" },
      card({ title: t("Source") }, choices),
      card({ title: t("Preview") }, preview.node),
    ),
  ];
}
