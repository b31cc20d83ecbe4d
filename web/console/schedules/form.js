// The fields of a scheduled report, and the request that they make.
/** @import { Schedule } from "../types.js" */
/** @import { Values } from "../ui/form.js" */
import { departmentChoices, positionChoices, space } from "../directory.js";
import { t } from "../i18n.js";
import { GROUPS } from "../reports/groups.js";
import { h } from "../ui/dom.js";
import { FOR_PEOPLE } from "../ui/download.js";
import { checkField, selectField, textField } from "../ui/fields.js";
import { EVERY, FORMATS, REPORTS, parametersOf } from "./words.js";

/** @param {Partial<Schedule>} schedule */
export function scheduleFields({ report, query = FOR_PEOPLE, every = "week", at = "07:00", format, to }) {
  const { group_by, department, position, durations } = parametersOf(query);
  return [
    h(
      "div",
      { class: "pairs" },
      selectField("report", t("Report"), [...REPORTS], report),
      selectField("group_by", t("Group by"), [["", t("Person, or each shift")], ...GROUPS], group_by),
      selectField("department", t("Department"), [["", t("All departments")], ...departmentChoices()], department),
      selectField("position", t("Position"), [["", t("All positions")], ...positionChoices()], position),
    ),
    selectField("every", t("How often"), [...EVERY], every),
    h(
      "div",
      { class: "pairs" },
      textField("at", t("Send at"), at, { type: "time", required: true, hint: space.timezone }),
      selectField("format", t("Format"), [...FORMATS], format),
    ),
    checkField(
      "for_people",
      t("Local times and decimal hours"),
      durations === "hours",
      t("Otherwise UTC and seconds."),
    ),
    textField("emails", t("E-mail addresses"), to?.emails.join(", "), {
      hint: t("With commas between them."),
      "data-bytes": null,
    }),
    textField("webhook", t("Webhook"), to?.webhook, {
      hint: t("A URL, or the name of a webhook in the server's settings."),
      "data-bytes": null,
    }),
  ];
}

/** @param {Values} values @param {string[]} names */
const pick = (values, ...names) => Object.fromEntries(Object.entries(values).filter(([name]) => names.includes(name)));

/** Some or all of a form's values, nested as the API takes them. @param {Values} values */
export function scheduleBody(values) {
  const query = pick(values, "group_by", "department", "position");
  if ("for_people" in values) Object.assign(query, values.for_people ? FOR_PEOPLE : { times: null, durations: null });
  const to = pick(values, "emails", "webhook");
  if ("emails" in to) to.emails = to.emails?.split(/[\s,;，、]+/).filter(Boolean) ?? [];
  return { ...pick(values, "report", "every", "at", "format"), query, to };
}

/** The form has no field for some parameters, and they are kept too. @param {Values} body @param {Schedule} stored */
export function completeSchedule({ query, to, ...rest }, stored) {
  const parameters = Object.entries({ ...parametersOf(stored.query), ...query }).filter(([, value]) => value != null);
  return {
    ...rest,
    ...(Object.keys(query).length > 0 && { query: Object.fromEntries(parameters) }),
    ...(Object.keys(to).length > 0 && { to: { ...stored.to, ...to } }),
  };
}
