// What is said above every page: that the connection is lost, and which alerts fire.
/** @import { Alert } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { href } from "../address.js";
import { alertNews, alerts, followAlerts } from "../alerts.js";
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
  const node = h("div", { role: "status" });
  const text = t("The connection was lost. Reconnecting… What you see may be out of date.");
  client.connection.subscribe(({ state, error }) =>
    patch(node, error && state !== "closed" ? [banner("alert", text)] : []),
  );
  return node;
}

/** @param {Alert} alert */
const alertLine = (alert) =>
  banner("bell", h("a", { href: href("alerts") }, h("bdi", {}, alertName(alert))), " ", describeAlert(alert));

/** Follows the alerts until the user signs out. */
function firing() {
  const node = h("div", { class: "firing", role: "status" });
  const signedIn = new AbortController();
  client.connection.subscribe(({ state }) => state === "closed" && signedIn.abort());
  function draw() {
    const all = alerts.filter((alert) => alert.firing);
    const lines = all.slice(0, MOST_ALERTS).map(alertLine);
    const more = all.length - lines.length;
    patch(node, more ? [...lines, banner("bell", t("More alerts are firing: {more}", { more }))] : lines);
  }
  alertNews.addEventListener("loaded", draw, { signal: signedIn.signal });
  followAlerts(signedIn.signal);
  return node;
}

export const banners = () =>
  h("div", { class: "banners" }, connection(), (me.role === "admin" || me.role === "supervisor") && firing());
