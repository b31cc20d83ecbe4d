// The fields that an import reads.
import { t } from "../i18n.js";

const TIMES = {
  user: t("Person"),
  start: t("Start"),
  end: t("End"),
  date: t("Date"),
  start_date: t("Start date"),
  end_date: t("End date"),
};

/** By the kind of import, then as the API names them. @type {Record<string, Record<string, string>>} */
export const IMPORT_FIELDS = {
  users: {
    id: t("Id"),
    name: t("Full name"),
    first_name: t("First name"),
    last_name: t("Last name"),
    department: t("Department"),
    position: t("Position"),
    skills: t("Skills"),
    enabled: t("Enabled"),
  },
  sessions: {
    ...TIMES,
    device: t("Device"),
    department: t("Department"),
    position: t("Position"),
    status: t("Status"),
  },
  shifts: {
    ...TIMES,
    break_start: t("Break start"),
    break_end: t("Break end"),
    break2_start: t("Second break start"),
    break2_end: t("Second break end"),
    lunch_start: t("Lunch start"),
    lunch_end: t("Lunch end"),
    activity: t("Activity"),
    activity_start: t("Activity start"),
    activity_end: t("Activity end"),
    status: t("Status"),
    activities: t("Exported activities"),
    department: t("Department"),
    position: t("Position"),
  },
};

/** @param {string} name */
export const importFieldLabel = (name) => Object.values(IMPORT_FIELDS).find((fields) => name in fields)?.[name] ?? name;
