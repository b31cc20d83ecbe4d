// The team on a wall: large figures, and a card for everyone online, a screenful at a time.
/** @import { Page, PresenceWith, Roster } from "../types.js" */
import { href } from "../address.js";
import { now } from "../api.js";
import { collator, departmentName, me, space, statusLabel } from "../directory.js";
import { client, departmentScope, followRoster, inStatusSince, tally, watchProblem } from "../feed.js";
import { formatNumber, t } from "../i18n.js";
import { loadsOf, teamLoads } from "../load.js";
import { missingStrip } from "../shifts/missing.js";
import { formatDate, formatElapsed, formatNearby, formatTime, today } from "../time.js";
import { breakdown } from "../ui/charts.js";
import { departmentFilter, iconButton } from "../ui/controls.js";
import { toast } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, empty, failed, loading, outage, tiles } from "../ui/layout.js";
import { loadLines, loadMeters } from "../ui/load.js";
import { countTiles, stateBadge, statusLook, statusParts } from "../ui/presence.js";
import { missingDepartment } from "../ui/scope.js";

const TURN_MS = 10_000;
/** The least room for a card and its gap, in em. */
const SEAT = { width: 14, height: 4.5 };
/** What the line of a person's load adds to that height. */
const LOAD_HEIGHT = 1.3;
/** How far cards grow to fill the screen. Their names stay smaller than the figures. */
const LARGEST_SCALE = 2.5;

const FIELDS = /** @type {const} */ ([
  "name",
  "state",
  "status",
  "status_since",
  "available",
  "since",
  "load",
  "capacity",
]);
/** @typedef {PresenceWith<(typeof FIELDS)[number]>} User */

/** @param {User} user @param {boolean} showsLoad */
function seat(user, showsLoad) {
  const { tone, mark } = statusLook(user.status ?? "");
  return h(
    "li",
    { class: tone },
    h("strong", { class: "clip" }, user.name || user.user),
    user.state === "idle" && stateBadge("idle"),
    h("span", { class: "seat-status" }, icon(mark), h("span", { class: "clip" }, statusLabel(user.status))),
    h("time", {}, formatElapsed(inStatusSince(user))),
    showsLoad && loadLines(loadsOf(user)),
  );
}

/** The largest cards of which `count` fit, or the smallest if they need several pages.
 * @param {HTMLElement} seats @param {number} count @param {boolean} showsLoad */
function arrange(seats, count, showsLoad) {
  const em = parseFloat(getComputedStyle(seats).fontSize) || 1;
  const seatHeight = SEAT.height + (showsLoad ? LOAD_HEIGHT : 0);
  const [width, height] = [seats.clientWidth / em / SEAT.width, seats.clientHeight / em / seatHeight];
  for (let scale = LARGEST_SCALE; ; scale = Math.max(1, scale - 0.05)) {
    const [columns, rows] = [Math.max(2, Math.floor(width / scale)), Math.max(1, Math.floor(height / scale))];
    // On a narrow screen, two columns limit the scale.
    const fits = columns * rows >= count && columns * scale <= width;
    if (fits || scale === 1) return { scale, columns, rows };
  }
}

const toggleFullScreen = () =>
  (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()).catch(() =>
    toast(t("The browser did not allow full screen."), "danger"),
  );

/** @param {Page} page */
export default function wallboard(page) {
  const [title, date, clock] = [h("h1", { class: "clip" }), h("p", { class: "muted" }), h("time", { class: "clock" })];
  const [figures, byStatus, vacancy, turns] = [tiles(), card({}), h("div"), h("p", { class: "muted turns" })];
  const seats = h("ul", { class: "seats", "aria-label": t("People online") });
  const [warning, loadCard] = [h("div"), card({})];
  let turn = 0;
  const missing = h(
    "div",
    {},
    missingStrip(page, () => turn),
  );
  const body = h("div", { class: "board" }, warning, figures, missing, byStatus, loadCard, vacancy, seats, turns);

  /** @type {{ from: User[], users: User[] }} */
  let sorted = { from: [], users: [] };

  /** When the connection was lost, or 0 while it holds. */
  let lostAt = 0;

  /** @param {Roster<User>} roster */
  function draw({ users, stale, error }) {
    title.textContent = departmentName(page.get("department") || null) || space.name || space.id;
    date.textContent = formatDate(today(), { dateStyle: "full" });
    clock.textContent = formatTime(now());
    seats.classList.toggle("stale", stale);

    lostAt = stale && client.connection.getSnapshot().error ? lostAt || now() : 0;
    const since = t("Nothing has been updated since {time}. Reconnecting…", { time: formatNearby(lostAt) });
    patch(warning, lostAt ? [outage(since)] : []);

    const counts = tally(users);
    patch(figures, countTiles(stale && !users.length ? null : counts));
    patch(byStatus, [breakdown(statusParts(counts.byStatus), formatNumber)]);
    figures.hidden = missing.hidden = lostAt > 0;
    byStatus.hidden = lostAt > 0 || !users.length;
    const loads = teamLoads(users);
    const showsLoad = loads.length > 0;
    patch(loadCard, [loadMeters(loads)]);
    loadCard.hidden = byStatus.hidden || !showsLoad;
    const nobody = stale ? loading() : (missingDepartment(page) ?? empty("moon", t("Nobody is online")));
    patch(vacancy, users.length ? [] : [error ? failed(watchProblem(error)) : nobody]);

    if (sorted.from !== users) {
      sorted = { from: users, users: users.toSorted((a, b) => collator.compare(a.name || a.user, b.name || b.user)) };
    }
    const { scale, columns, rows } = arrange(seats, users.length, showsLoad);
    seats.style.setProperty("--scale", `${scale}`);
    seats.style.gridTemplate = `repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`;
    const size = columns * rows;
    const count = Math.max(1, Math.ceil(users.length / size));
    const at = turn % count;
    const cards = sorted.users.slice(at * size, (at + 1) * size).map((user) => seat(user, showsLoad));
    patch(seats, cards);
    turns.textContent = count > 1 ? t("Page {page} of {count}", { page: at + 1, count }) : "";
  }

  const redraw = followRoster(page, () => departmentScope(page), FIELDS, draw);
  page.every(TURN_MS, () => turn++);
  const observer = new ResizeObserver(redraw);
  observer.observe(body);
  page.signal.addEventListener("abort", () => {
    observer.disconnect();
    if (document.fullscreenElement) document.exitFullscreen();
  });

  const way =
    me.role === "viewer"
      ? iconButton("exit", t("Sign out"), () => body.dispatchEvent(new Event("sign-out", { bubbles: true })))
      : iconButton("close", t("Leave the wallboard"), () => (location.hash = href("live")));
  const fullScreen = document.fullscreenEnabled && iconButton("expand", t("Full screen"), toggleFullScreen);
  const controls = h("div", { class: "row" }, departmentFilter(page), fullScreen, way);
  return h(
    "div",
    { class: "wallboard" },
    h("div", { class: "board-head" }, h("div", {}, title, date), controls, clock),
    body,
  );
}
