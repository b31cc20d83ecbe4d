// The alerts that the signed-in user may see, kept fresh.
/** @import { Alert } from "./types.js" */
import { list } from "./api.js";

/** Asking now and then holds none of the six connections that a browser allows, as waiting on the feed would. */
const ASK_EVERY_MS = 3000;

/** @type {Alert[]} */
export let alerts = [];

/** Fires "loaded" whenever `alerts` has been read. */
export const alertNews = new EventTarget();

/** @param {AbortSignal} [signal] */
export async function loadAlerts(signal) {
  alerts = await list("alerts", {}, signal);
  alertNews.dispatchEvent(new Event("loaded"));
}

/** @param {AbortSignal} signal */
export async function followAlerts(signal) {
  alerts = [];
  while (!signal.aborted) {
    // A failure shows as the connection's state.
    await loadAlerts(signal).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
  }
}
