// Importing people, past sessions or shifts. Every file is tried as a dry run before it can be imported.
/** @import { ImportKind, Imported, Page } from "../types.js" */
import { call } from "../api.js";
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { createColumnChooser } from "../import/columns.js";
import { addsNothing, effectOf, hasLookAlikes } from "../import/effect.js";
import { createPastImports } from "../import/past.js";
import { Problem } from "../problem.js";
import { segmentedFilter, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { confirmation, field } from "../ui/fields.js";
import { form, submitButton } from "../ui/form.js";
import { card, empty, loaded, note, pageHeader } from "../ui/layout.js";

/** The server tells xlsx from xls by the content. */
const WORKBOOK = "application/octet-stream";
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
  ["", t("Choose…")],
  ["dmy", t("Day first: 3 April")],
  ["mdy", t("Month first: March 4")],
];

/**
 * @typedef {object} Trial what a dry run found
 * @property {string} lines
 * @property {Imported | Problem} outcome
 * @property {() => Promise<Imported>} commit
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
  shifts: {
    text: t(
      "The break is optional. Times without an offset are in the zone of each person's department. A row replaces the shift with the same person and start.",
    ),
    example: "user,date,start,end,break_start,break_end\nada,2026-03-02,22:00,06:00,02:00,02:30",
  },
});

const isWorkbook = (/** @type {File} */ file) => /\.xlsx?$/i.test(file.name);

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
  /** @returns {ImportKind} */
  const kind = () => /** @type {const} */ (["sessions", "shifts"]).find((name) => name === page.get("kind")) ?? "users";
  const retry = () => void preview.reload();
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.xls", onchange: startOver });
  // Choosing the same file again, once it is mended, must count as a change.
  picker.addEventListener("click", () => picker.value && ((picker.value = ""), startOver()));
  const encoding = select(ENCODINGS, "", { onchange: retry });
  const allowNew = h("input", { type: "checkbox", onchange: retry });
  const allowNewField = field(
    t("Allow new people"),
    allowNew,
    t("Otherwise a name that fits nobody stops the import."),
  );
  allowNewField.classList.add("check");
  const order = select(DATE_ORDERS, "", { onchange: retry });
  const orderField = field(t("Dates such as 03/04/2025"), order);
  const columns = createColumnChooser(retry);
  const past = createPastImports(page, retry);

  /** What was chosen for one file says nothing about the next. */
  function startOver() {
    order.value = "";
    columns.reset();
    retry();
  }

  /** @param {AbortSignal} signal @returns {Promise<Trial | null>} */
  async function rehearse(signal) {
    const file = picker.files?.[0];
    if (!file) return null;
    const path = `import/${kind()}`;
    const type = isWorkbook(file) ? WORKBOOK : `text/csv${encoding.value && `; charset=${encoding.value}`}`;
    const ofTimes = { date_order: order.value, unknown: allowNew.checked ? "create" : "refuse" };
    const query = { match: "names", columns: columns.query(), ...(kind() !== "users" && ofTimes) };
    const lines = isWorkbook(file) ? "" : await firstLines(file, encoding.value);
    const upload = { body: file, headers: { "Content-Type": type } };
    const dryRun = call("POST", path, { ...upload, query: { ...query, dry_run: true }, signal });
    const outcome = await dryRun.catch((error) => (error instanceof Problem ? error : Promise.reject(error)));

    async function commit() {
      // The old preview stays in view until the new one is ready.
      if (signal.aborted) throw new Problem(t("The file is being checked again. Wait for the new preview."));
      choices.disabled = columns.node.inert = orderField.inert = true;
      const request = past.follow(call("POST", path, { ...upload, query }));
      return request.finally(() => (choices.disabled = columns.node.inert = orderField.inert = false));
    }
    return { lines, outcome, commit };
  }

  /** @param {Imported} effect @param {Trial["commit"]} commit */
  function importForm(effect, commit) {
    const isIdle = addsNothing(kind(), effect);
    if (isIdle && kind() !== "sessions") return null;
    const check = hasLookAlikes(effect) && confirmation(t("Each is created beside the one that it resembles."));
    return form(check, submitButton(isIdle ? t("Import anyway") : t("Import")), async () => {
      const result = await commit();
      picker.value = "";
      fill(preview.node, effectOf(kind(), result));
    });
  }

  /** @param {Trial | null} trial */
  function report(trial) {
    if (!trial)
      return empty("upload", t("Choose a file"), t("It is checked first. Nothing is stored until you confirm."));
    const { outcome, lines, commit } = trial;
    const isRefused = outcome instanceof Problem;
    columns.show(kind(), isRefused ? outcome.answer : outcome);
    const asksOrder = order.value || (isRefused && outcome.code === "ambiguous_date");
    return [
      isRefused ? h("div", { role: "alert" }, note("danger", outcome.message)) : effectOf(kind(), outcome),
      asksOrder && orderField,
      columns.node,
      lines && sample(lines),
      isRefused ? h("p", { class: "muted" }, t("Nothing was stored.")) : importForm(outcome, commit),
    ];
  }

  const preview = loaded(page, [], rehearse, report);
  page.on(["kind"], startOver);
  const guide = h("div", { class: "stack tight" });
  function explain() {
    const { text, example } = guides()[kind()];
    allowNewField.hidden = kind() === "users";
    fill(guide, sample(example), h("small", {}, text));
  }
  explain();
  page.on(["kind"], explain);

  const kinds = segmentedFilter(page, "kind", t("What to import"), [
    ["", t("People")],
    ["sessions", t("Past sessions")],
    ["shifts", t("Shifts")],
  ]);
  const choices = h(
    "fieldset",
    { class: "form import-source" },
    kinds,
    guide,
    field(t("File"), picker, t("CSV or Excel (.xlsx or .xls), as your spreadsheet saves it.")),
    field(t("Encoding"), encoding, t("For CSV. Change it if names look wrong in the preview.")),
    allowNewField,
  );
  return [
    pageHeader(t("Import"), t("A file is imported whole or not at all.")),
    h(
      "div",
      { class: "columns top" },
      card({ title: t("Source") }, choices),
      card({ title: t("Preview") }, preview.node),
    ),
    past.node,
  ];
}
