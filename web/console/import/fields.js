// The fields that an import reads.
import { t } from "../i18n.js";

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
    user: t("Person"),
    start: t("Start"),
    end: t("End"),
    date: t("Date"),
    start_date: t("Start date"),
    end_date: t("End date"),
    device: t("Device"),
    department: t("Department"),
    position: t("Position"),
    status: t("Status"),
  },
};

/** @param {string} name */
export const importFieldLabel = (name) => IMPORT_FIELDS.sessions[name] ?? IMPORT_FIELDS.users[name] ?? name;
