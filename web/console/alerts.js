// The alerts that the signed-in user may see, in words, and the banner for those that fire.
/** @import { Alert, Hours } from "./types.js" */
import { list } from "./api.js";
import { departmentName, me } from "./directory.js";
import { client } from "./feed.js";
import { locale, t } from "./i18n.js";
import { formatDate, formatDuration, formatMoment } from "./time.js";
import { h, patch } from "./ui/dom.js";
import { icon } from "./ui/icons.js";

/** Asking now and then holds none of the six connections that a browser allows, as waiting on the feed would. */
const ASK_EVERY_MS = 3000;
const MOST_IN_BANNER = 3;

/** @type {Alert[]} */
export let alerts = [];

/** Fires "loaded" whenever `alerts` has been read. */
export const alertNews = new EventTarget();

/** @param {AbortSignal} [signal] */
export async function loadAlerts(signal) {
  alerts = await list("alerts", {}, signal);
  alertNews.dispatchEvent(new Event("loaded"));
}

/** The API's names for the days, each with its name here. 1 January 2024 was a Monday. */
export const weekdays = () =>
  ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].map((day, index) => ({
    day,
    label: formatDate(`2024-01-0${index + 1}`, { weekday: "short" }),
  }));

/** @param {Alert} alert */
export const alertName = (alert) => alert.name || alert.id;

/** @param {Alert} alert */
function condition({ kind, below = 0, for_seconds = 0, of, percent = 0, within_seconds = 0 }) {
  if (kind === "coverage") {
    const shortage = below === 1 ? t("Nobody available") : t("Fewer than {below} available", { below });
    return for_seconds ? t("{shortage} for {time}", { shortage, time: formatDuration(for_seconds) }) : shortage;
  }
  const crowd = of === "visitors" ? t("Visitors online") : t("People online");
  const values = { crowd, percent, time: formatDuration(within_seconds) };
  return kind === "drop"
    ? t("{crowd} down {percent}% within {time}", values)
    : t("{crowd} up {percent}% within {time}", values);
}

/** @param {Alert} alert */
export const describeAlert = (alert) =>
  [departmentName(alert.department), condition(alert)].filter(Boolean).join(" · ");

/** @param {Hours} hours */
export function describeHours({ days, from, to }) {
  const labels = weekdays().flatMap(({ day, label }) => (days.includes(day) ? [label] : []));
  const listed = new Intl.ListFormat(locale, { style: "narrow" }).format(labels);
  return `${labels.length === 7 ? t("Every day") : listed} ${from}–${to}`;
}

/** @param {Alert} alert */
export const firingSince = (alert) =>
  t("Firing since {time}", { time: formatMoment(Date.parse(alert.fired_at ?? "")) });

/** Keeps `alerts` fresh until the user signs out. */
export function alertBanner() {
  if (me.role !== "admin" && me.role !== "supervisor") return null;
  const banner = h("div", { class: "firing", role: "status" });
  const signedIn = new AbortController();
  const { signal } = signedIn;
  client.connection.subscribe(({ state }) => state === "closed" && signedIn.abort());

  const line = (/** @type {(Node | string)[]} */ ...words) =>
    h("p", { class: "banner" }, icon("bell"), h("span", {}, words));
  function draw() {
    const firing = alerts.filter((alert) => alert.firing);
    const lines = firing
      .slice(0, MOST_IN_BANNER)
      .map((alert) => line(h("strong", {}, h("bdi", {}, alertName(alert))), " ", describeAlert(alert)));
    const more = firing.length - lines.length;
    patch(banner, more ? [...lines, line(t("More alerts are firing: {more}", { more }))] : lines);
  }
  alertNews.addEventListener("loaded", draw, { signal });

  (async () => {
    while (!signal.aborted) {
      // A failure shows as the connection's state.
      await loadAlerts(signal).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
    }
  })();
  return banner;
}
