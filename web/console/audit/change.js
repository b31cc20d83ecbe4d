// What an audit entry changed: the fields that differ, before and after.
/** @import { Activity, AuditEntry, Correction, Hours } from "../types.js" */
import { headline } from "../corrections/words.js";
import { departmentName, positionName, statusLabel } from "../directory.js";
import { t } from "../i18n.js";
import { groupLabel } from "../reports/groups.js";
import { describeActivity } from "../shifts/plan.js";
import { EVERY, REPORTS } from "../schedules/words.js";
import { formatDate, formatMoment } from "../time.js";
import { h } from "../ui/dom.js";
import { describeHours } from "../ui/weekly.js";

/** By a field's path, in the order that they are shown. The others come last, as the API names them. */
const LABELS = new Map(
  Object.entries({
    name: t("Name"),
    label: t("Label"),
    department: t("Department"),
    position: t("Position"),
    parent: t("Part of"),
    enabled: t("Enabled"),
    skills: t("Skills"),
    capacity: t("Capacity"),
    status: t("Status"),
    text: t("Text"),
    until: t("Until"),
    takes_work: t("Takes work"),
    holds_active: t("Holds active"),
    is_work: t("Counts as work"),
    self_set: t("People set it"),
    timezone: t("Time zone"),
    locked_through: t("Last locked day"),
    public_availability: t("Public availability"),
    "presence.idle_after": t("Idle after"),
    "presence.unattended_after": t("Unattended after"),
    "presence.overlong_after": t("Overlong after"),
    "presence.idle_takes_work": t("Idle people take work"),
    history: t("Record history"),
    "retention.sessions": t("Keep sessions for"),
    "retention.spans": t("Keep timelines for"),
    "retention.days": t("Keep daily totals for"),
    "visitors.enabled": t("Count visitors"),
    "visitors.origins": t("Origins"),
    "visitors.public_counts": t("Public count"),
    "visitors.ignored_addresses": t("Ignored addresses"),
    scopes: t("Scopes"),
    expires_at: t("Expires"),
    revoke: t("Tokens revoked"),
    "scope.all": t("Everyone"),
    "scope.department": t("Department"),
    kind: t("Kind"),
    below: t("Fewer than"),
    for_seconds: t("For, in seconds"),
    channel: t("Channel"),
    percent: t("By, in percent"),
    within_seconds: t("Within, in seconds"),
    minimum: t("Only from a count of"),
    after_seconds: t("After, in seconds"),
    hours: t("When it applies"),
    rows: t("Rows"),
    format: t("Format"),
    from: t("First day"),
    to: t("Last day"),
    group_by: t("Group by"),
    user: t("Person"),
    start: t("Start"),
    end: t("End"),
    activities: t("Activities"),
    report: t("Report"),
    "query.group_by": t("Group by"),
    "query.department": t("Department"),
    "query.position": t("Position"),
    every: t("How often"),
    at: t("Send at"),
    "to.emails": t("E-mail addresses"),
    "to.webhook": t("Webhook"),
  }),
);

const moment = (/** @type {string} */ time) => (Date.parse(time) ? formatMoment(Date.parse(time)) : time);

/** The fields whose text stands for something else. */
const READINGS = new Map(
  Object.entries({
    department: departmentName,
    "scope.department": departmentName,
    parent: departmentName,
    position: positionName,
    status: statusLabel,
    locked_through: (/** @type {string} */ date) => formatDate(date),
    until: moment,
    expires_at: moment,
    start: moment,
    end: moment,
    group_by: groupLabel,
    "query.group_by": groupLabel,
    "query.department": departmentName,
    "query.position": positionName,
    report: (/** @type {string} */ name) => REPORTS.get(name),
    every: (/** @type {string} */ name) => EVERY.get(name),
  }),
);

/** The values that are set, by their dotted paths. @param {unknown} value @returns {[string, unknown][]} */
function flatten(value, path = "") {
  if (value == null) return [];
  if (Array.isArray(value)) return value.length ? [[path, value]] : [];
  if (typeof value !== "object") return [[path, value]];
  // Its keys are channels, which users name, and not fields.
  if (path === "capacity")
    return flatten(
      Object.entries(value).map((entry) => entry.join(" ")),
      path,
    );
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, path ? `${path}.${name}` : name));
}

/** @param {string} path @param {unknown} value @returns {string} */
function inWords(path, value) {
  if (value == null) return t("None");
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  if (typeof value === "string") return READINGS.get(path)?.(value) ?? value;
  if (Array.isArray(value)) return value.map((each) => inWords(path, each)).join(", ");
  if (path === "activities") return describeActivity(/** @type {Activity} */ (value));
  return path === "hours" ? describeHours(/** @type {Hours} */ (value)) : JSON.stringify(value);
}

/** The action names the step, so this says which correction it was. @param {Correction} correction */
function correctionOf(correction) {
  const lines = [
    [t("Correction"), headline(correction)],
    [t("Status"), statusLabel(correction.status)],
    [t("Reason"), correction.reason],
    [t("Note"), correction.note],
  ];
  return h(
    "dl",
    { class: "change" },
    lines.map(([label, text]) => text && [h("dt", {}, label), h("dd", {}, h("bdi", {}, text))]),
  );
}

/** @param {AuditEntry} entry */
export function changeOf({ action, before, after }) {
  if (action.startsWith("correction.") && after?.from) return correctionOf(/** @type {Correction} */ (after));
  if (!before && !after) {
    const wasErased =
      /^(user|correction|shift)\./.test(action) && action !== "user.erased" && action !== "user.exported";
    return wasErased && h("p", { class: "muted" }, t("The details were erased."));
  }
  const [old, current] = [new Map(flatten(before)), new Map(flatten(after))];
  const differing = [...new Set([...LABELS.keys(), ...old.keys(), ...current.keys()])].filter(
    (path) => JSON.stringify(old.get(path)) !== JSON.stringify(current.get(path)),
  );
  const lines = differing.map((path) => [
    h("dt", {}, LABELS.get(path) ?? path),
    h(
      "dd",
      {},
      before && h("del", {}, h("bdi", {}, inWords(path, old.get(path)))),
      before && after && " → ",
      after && h("ins", {}, h("bdi", {}, inWords(path, current.get(path)))),
    ),
  ]);
  return lines.length > 0 && h("dl", { class: "change" }, lines);
}
