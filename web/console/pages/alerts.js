// The rules that tell people when cover fails, when many come or go at once, or when someone is missing.
/** @import { Alert, Page } from "../types.js" */
/** @import { Values } from "../ui/form.js" */
import { alertNews, alerts, loadAlerts, whomAbout } from "../alerts.js";
import { departmentChoices, departments, me, statusChoices, statuses } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { formatNearby } from "../time.js";
import { addButton, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { createEditor } from "../ui/editor.js";
import { ID_BYTES, field, selectField, textField } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader } from "../ui/layout.js";
import { readRouting, skillsField } from "../ui/routing-fields.js";
import { alertName, describeAlert } from "../ui/rule.js";
import { createTable } from "../ui/table.js";
import { describeHours, weeklyField } from "../ui/weekly.js";

const NUMBERS = ["below", "for_seconds", "percent", "within_seconds", "minimum", "after_seconds"];
/** The largest count that the server stores. */
const LARGEST_COUNT = 2 ** 32 - 1;

/** @type {[string, string][]} */
const KINDS = [
  ["coverage", t("Too few people are available")],
  ["drop", t("Many leave at once")],
  ["spike", t("Many arrive at once")],
  ["absence", t("Someone is missing from a shift")],
  ["overrun", t("Someone stays too long in a status")],
];

/** @type {[string, string][]} */
const CROWDS = [
  ["users", t("People online")],
  ["visitors", t("Visitors online")],
];

/** @param {string} name @param {string} label @param {number} value @param {import("../ui/dom.js").Props} props */
const numberField = (name, label, value, props) =>
  textField(name, label, `${value}`, { type: "number", required: true, ...props });

/** @param {Partial<Alert>} alert */
function fields(alert) {
  const { below = 1, for_seconds = 60, percent = 50, within_seconds = 60, minimum = 10, after_seconds = 900 } = alert;
  const seconds = { max: 86_400, step: "any" };
  const coverage = h(
    "fieldset",
    { class: "pairs" },
    numberField("below", t("Fewer than"), below, { min: 1, "data-max": LARGEST_COUNT }),
    numberField("for_seconds", t("For, in seconds"), for_seconds, { min: 0, ...seconds }),
    textField("channel", t("Channel"), alert.channel, {
      hint: t("Optional. Counts only those with a free place in it."),
      "data-bytes": ID_BYTES,
    }),
    skillsField(alert.skills, t("Optional. Counts only those who have them all.")),
  );
  const swing = h(
    "fieldset",
    { class: "pairs" },
    selectField("of", t("Count"), CROWDS, alert.of),
    numberField("percent", t("By, in percent"), percent, { min: 0, step: "any" }),
    numberField("within_seconds", t("Within, in seconds"), within_seconds, { min: 1, ...seconds }),
    numberField("minimum", t("Only from a count of"), minimum, { min: 0, "data-max": LARGEST_COUNT }),
  );
  const overrun = h(
    "fieldset",
    {},
    selectField("status", t("Status"), statusChoices(), alert.status ?? (statuses.has("break") ? "break" : null)),
  );
  const personal = h(
    "fieldset",
    { class: "pairs" },
    overrun,
    numberField("after_seconds", t("After, in seconds"), after_seconds, { min: 1, ...seconds }),
  );
  const kind = select(KINDS, alert.kind ?? "", { name: "kind", onchange: showKind });
  function showKind() {
    /** @type {(fields: HTMLFieldSetElement, ...kinds: string[]) => unknown} */
    const showFor = (fields, ...kinds) => (fields.hidden = fields.disabled = !kinds.includes(kind.value));
    showFor(coverage, "coverage");
    showFor(swing, "drop", "spike");
    showFor(personal, "absence", "overrun");
    showFor(overrun, "overrun");
  }
  showKind();
  return [
    textField("name", t("Name"), alert.name),
    field(t("Fires when"), kind),
    selectField("department", t("Department"), [["", t("All departments")], ...departmentChoices()], alert.department),
    coverage,
    swing,
    personal,
    weeklyField("hours", alert.hours ?? []),
  ];
}

/** @param {Values} values */
function toBody(values) {
  const body = readRouting(values);
  for (const name of NUMBERS) if (name in body) body[name] = Number(body[name]);
  if ("hours" in body) body.hours = JSON.parse(body.hours);
  return body;
}

/** The server ignores the fields of another kind. @param {Alert} stored @param {Values} values @param {Values} changes */
function checkConflict(stored, values, changes) {
  if ("kind" in changes || stored.kind === values.kind) return;
  if (![...NUMBERS, "of", "channel", "skills", "status"].some((name) => name in changes)) return;
  throw new Problem(t("Someone has changed when this alert fires, so nothing was saved. Cancel, and edit it again."));
}

/** @param {Alert} alert */
function state(alert) {
  const { firing, fired_at, department, about } = alert;
  if (!firing && department && !departments.has(department))
    return h("span", { class: "rule muted" }, t("Its department was deleted"));
  if (!firing) return h("span", { class: "badge grey" }, icon("check"), t("Quiet"));
  const time = formatNearby(Date.parse(fired_at ?? ""));
  return h(
    "div",
    { class: "rule" },
    h("span", { class: "badge red" }, icon("bell"), t("Firing")),
    about.length > 0 && h("bdi", {}, whomAbout(alert)),
    h("small", {}, t("since {time}", { time })),
  );
}

/** @param {Page} page */
export default function alertsPage(page) {
  const mayEdit = me.role === "admin";
  const editor = createEditor({
    collection: "alerts",
    addTitle: t("Add an alert"),
    idHint: t("As events and webhooks name it. It cannot be changed."),
    fields,
    toBody,
    checkConflict,
    deleteText: t("If it is firing, it is resolved."),
    changed: () => body.reload(),
  });
  const table = createTable({
    label: t("Alerts"),
    key: (/** @type {Alert} */ alert) => alert.id,
    columns: [
      {
        label: t("Alert"),
        cell: (alert) =>
          h("div", { class: "rule" }, h("bdi", {}, alertName(alert)), h("small", {}, describeAlert(alert))),
      },
      {
        label: t("When it applies"),
        class: "wide muted",
        cell: (alert) =>
          h("div", { class: "rule" }, alert.hours?.map((hours) => h("span", {}, describeHours(hours))) ?? t("Always")),
      },
      { label: t("Now"), class: "status", cell: state },
      ...(mayEdit ? [editor.column(alertName)] : []),
    ],
  });
  /** @returns {HTMLElement} */
  const draw = () => table.show(alerts, empty("bell", t("No alerts yet")));
  alertNews.addEventListener("loaded", draw, { signal: page.signal });
  const body = loaded(page, [], loadAlerts, draw);

  const about = t("An alert that fires shows as a banner here, and goes to the event feed and webhooks.");
  return [
    pageHeader(t("Alerts"), about, mayEdit && addButton(t("Add an alert"), editor.add)),
    card({ flush: true }, body.node),
  ];
}
