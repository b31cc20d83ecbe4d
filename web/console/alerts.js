// The alerts that the signed-in user may see, kept fresh.
/** @import { People } from "./names.js" */
/** @import { Alert } from "./types.js" */
import { list } from "./api.js";
import { t } from "./i18n.js";
import { learnPeople, personName } from "./names.js";

/** Asking now and then holds none of the six connections that a browser allows, as waiting on the feed would. */
const ASK_EVERY_MS = 3000;
/** Each name costs a request, and a banner has room for few. */
const MOST_NAMED = 5;

/** @type {Alert[]} */
export let alerts = [];

/** Those whom firing alerts name. @type {People} */
const people = new Map();

/** Fires "loaded" whenever `alerts` has been read. */
export const alertNews = new EventTarget();

/** @param {AbortSignal} signal */
export async function loadAlerts(signal) {
  /** @type {Alert[]} */
  const fetched = await list("alerts", {}, signal);
  const named = fetched.flatMap(({ about }) => about.slice(0, MOST_NAMED));
  for (const id of people.keys()) if (!named.includes(id)) people.delete(id);
  await learnPeople(people, named, signal);
  alerts = fetched;
  alertNews.dispatchEvent(new Event("loaded"));
}

/** Whom an alert is firing about, or "" if its kind is about nobody. @param {Alert} alert */
export function whomAbout({ about }) {
  const named = about.slice(0, MOST_NAMED).map((id) => personName(id, people.get(id)?.name));
  const [names, count] = [named.join(", "), about.length - named.length];
  return count ? t("{names} and {count} more", { names, count }) : names;
}

/** @param {AbortSignal} signal */
export async function followAlerts(signal) {
  alerts = [];
  people.clear();
  while (!signal.aborted) {
    // A failure shows as the connection's state.
    await loadAlerts(signal).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
  }
}
