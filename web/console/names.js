// The names of people whom a list holds only by id.
import { get, item } from "./api.js";
import { zoneOf } from "./directory.js";
import { t } from "./i18n.js";

/** @typedef {Map<string, { name: string | null, department: string | null }>} People by id */

const ANONYMISED = "anonymized~";

/** Whether an id holds the totals of someone who was deleted. @param {string} id */
export const isAnonymised = (id) => id.startsWith(ANONYMISED);

/** @param {string} id @param {string | null} [name] */
export const personName = (id, name) =>
  isAnonymised(id) ? t("Anonymised person {code}", { code: id.slice(ANONYMISED.length).slice(0, 6) }) : name || id;

/** The zone of a person's department. @param {People} people @param {string} id */
export const zoneIn = (people, id) => zoneOf(people.get(id)?.department);

/**
 * Adds to `people` those of `ids` that it lacks. It asks for presences, because a member may not read a supervisor's
 * entry in the directory. Whoever cannot be looked up is shown by id.
 * @param {People} people @param {(string | null)[]} ids @param {AbortSignal} signal
 */
export async function learnPeople(people, ids, signal) {
  const learn = (/** @type {string} */ id) =>
    get(`${item("users", id)}/presence`, {}, signal).then(
      (presence) => people.set(id, presence),
      () => {},
    );
  await Promise.all([...new Set(ids)].map((id) => id != null && !people.has(id) && learn(id)));
}
