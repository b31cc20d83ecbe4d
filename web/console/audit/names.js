// The names of the actors and targets that audit entries hold by id.
/** @import { AuditEntry } from "../types.js" */
import { list } from "../api.js";
import { departments, me, positions, space, statusLabel, statuses } from "../directory.js";
import { t } from "../i18n.js";

/** @typedef {Record<string, Map<string, string | null>>} Names by the noun of an action, then by id */

/** @param {Iterable<{ id: string, name: string | null }>} things */
const byId = (things) => new Map([...things].map(({ id, name }) => [id, name]));

/** @param {AbortSignal} signal @returns {Promise<Names>} */
export async function loadNames(signal) {
  const [users, keys, keysMade] = await Promise.all([
    list("users", {}, signal),
    me.role === "admin" ? list("keys", {}, signal) : [],
    // An auditor cannot list keys, and nobody can list those that were revoked.
    list("audit", { action: "key.created" }, signal),
  ]);
  const spaces = byId([space]);
  return {
    user: byId(users),
    key: byId([...keysMade.map(({ target, after }) => ({ id: target, name: after?.name })), ...keys]),
    department: byId(departments.values()),
    position: byId(positions.values()),
    status: new Map([...statuses.keys()].map((id) => [id, statusLabel(id)])),
    space: spaces,
    notice: spaces,
    history: spaces,
  };
}

/** @param {Names} names @param {Pick<AuditEntry, "actor"> & Partial<AuditEntry>} entry */
export function actorName(names, { actor: { kind, id }, actor_name }) {
  if (id == null) return t("API key");
  if (kind === "command") return id === "schedule" ? "Rollcall" : `rollcall ${id}`;
  const name = names[kind]?.get(id) || actor_name || id;
  return kind === "key" ? t("Key “{name}”", { name }) : name;
}

/** What has since been deleted has the name that the entry recorded. @param {Names} names @param {AuditEntry} entry */
export function targetName(names, { action, target, before, after }) {
  const recorded = after ?? before;
  if (/^(correction|shift)\./.test(action) && recorded?.user) return names.user.get(recorded.user) || recorded.user;
  return names[action.split(".")[0]]?.get(target) || recorded?.name || recorded?.label || target;
}

/** @param {Names[string][]} lists */
const choices = (...lists) => lists.flatMap((names) => [...names].map(([key, name]) => ({ key, name })));

/** @param {Names} names */
export const actorChoices = ({ key, user }) => choices(new Map([["api_key", t("API key")]]), key, user);

/** @param {Names} names */
export const targetChoices = ({ space, key, department, position, status, user }) =>
  choices(space, key, department, position, status, user);
