// What is said above every page: that the connection is lost, and which alerts fire.
/** @import { Alert } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { href } from "../address.js";
import { alertNews, alerts, followAlerts, whomAbout } from "../alerts.js";
import { me } from "../directory.js";
import { client } from "../feed.js";
import { t } from "../i18n.js";
import { h, patch } from "./dom.js";
import { icon } from "./icons.js";
import { alertName, describeAlert } from "./rule.js";

const MOST_ALERTS = 3;

/** @param {string} mark an icon @param {Child[]} words */
const banner = (mark, ...words) => h("p", { class: "banner" }, icon(mark), h("span", {}, words));

function connection() {
  const node = h("div", { class: "connection", role: "status" });
  const text = t("The connection was lost. Reconnecting… What you see may be out of date.");
  client.connection.subscribe(({ state, error }) =>
    patch(node, error && state !== "closed" ? [banner("alert", text)] : []),
  );
  return node;
}

/** @param {Alert} alert */
const alertLine = (alert) =>
  banner(
    "bell",
    h("a", { href: href("alerts") }, h("bdi", {}, alertName(alert))),
    " ",
    describeAlert(alert),
    alert.about.length > 0 && [" · ", h("strong", {}, h("bdi", {}, whomAbout(alert)))],
  );

/** @param {AbortSignal} signal */
function firing(signal) {
  const node = h("div", { class: "firing", role: "status" });
  function draw() {
    const all = alerts.filter((alert) => alert.firing);
    const lines = all.slice(0, MOST_ALERTS).map(alertLine);
    const more = all.length - lines.length;
    patch(node, more ? [...lines, banner("bell", t("More alerts are firing: {more}", { more }))] : lines);
  }
  alertNews.addEventListener("loaded", draw, { signal });
  followAlerts(signal);
  return node;
}

/** @param {AbortSignal} signal aborts when the sign-in ends */
export const banners = (signal) =>
  h("div", { class: "banners" }, connection(), (me.role === "admin" || me.role === "supervisor") && firing(signal));
