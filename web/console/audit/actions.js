// The audit trail's actions, in words.
import { t } from "../i18n.js";

/** By noun: its heading in the filter, and the wording of each of its verbs.
 * @type {Record<string, [string, Record<string, string>]>} */
const NOUNS = {
  user: [
    t("People"),
    {
      created: t("Person added"),
      changed: t("Person changed"),
      status_set: t("Person's status set"),
      disconnected: t("Person disconnected"),
      erased: t("Person deleted"),
      exported: t("Personal data downloaded"),
    },
  ],
  department: [
    t("Departments"),
    { created: t("Department added"), changed: t("Department changed"), deleted: t("Department deleted") },
  ],
  position: [
    t("Positions"),
    { created: t("Position added"), changed: t("Position changed"), deleted: t("Position deleted") },
  ],
  status: [t("Statuses"), { created: t("Status added"), changed: t("Status changed"), deleted: t("Status deleted") }],
  alert: [t("Alerts"), { created: t("Alert added"), changed: t("Alert changed"), deleted: t("Alert deleted") }],
  space: [t("Space"), { created: t("Space created"), changed: t("Space changed"), erased: t("Space erased") }],
  key: [t("Keys"), { created: t("Key made"), revoked: t("Key revoked") }],
  history: [t("History"), { replayed: t("History replayed"), repaired: t("History repaired") }],
  correction: [
    t("Corrections"),
    {
      requested: t("Correction asked for"),
      approved: t("Correction approved"),
      rejected: t("Correction rejected"),
      withdrawn: t("Correction withdrawn"),
    },
  ],
  shift: [t("Shifts"), { created: t("Shift added"), changed: t("Shift changed"), deleted: t("Shift deleted") }],
  schedule: [
    t("Scheduled reports"),
    {
      created: t("Scheduled report added"),
      changed: t("Scheduled report changed"),
      deleted: t("Scheduled report deleted"),
      run: t("Scheduled report asked for by hand"),
      sent: t("Scheduled report sent"),
    },
  ],
  import: [t("Import"), { created: t("File imported"), undone: t("Import undone") }],
  notice: [t("Notices"), { sent: t("Notice sent") }],
  report: [t("Reports"), { exported: t("File downloaded") }],
};

/** An action that has no wording is shown as the API names it. @param {string} action */
export function actionLabel(action) {
  const [noun, verb] = action.split(".");
  return NOUNS[noun]?.[1][verb] ?? action;
}

/** Choices for a select: each noun, and under it its actions. @returns {[string, string][]} */
export const actionChoices = () =>
  Object.entries(NOUNS).flatMap(([noun, [heading, verbs]]) => [
    [noun, heading],
    ...Object.entries(verbs).map(
      ([verb, label]) => /** @type {[string, string]} */ ([`${noun}.${verb}`, `\u2003${label}`]),
    ),
  ]);
