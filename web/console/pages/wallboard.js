// The team on a wall: large figures, and a card for everyone online, a screenful at a time.
/** @import { Page, PresenceWith, Roster } from "../types.js" */
import { href } from "../address.js";
import { now } from "../api.js";
import { collator, departmentName, me, space, statusLabel } from "../directory.js";
import { departmentScope, followRoster, inStatusSince, tally } from "../feed.js";
import { formatNumber, t } from "../i18n.js";
import { formatDate, formatElapsed, formatTime, today } from "../time.js";
import { breakdown } from "../ui/charts.js";
import { departmentFilter, iconButton } from "../ui/controls.js";
import { attempt } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, empty, failed, loading, tiles } from "../ui/layout.js";
import { countTiles, stateBadge, statusLook, statusParts } from "../ui/presence.js";

const TURN_MS = 10_000;

const FIELDS = /** @type {const} */ (["name", "state", "status", "status_since", "available", "since"]);
/** @typedef {PresenceWith<(typeof FIELDS)[number]>} User */

/** @param {User} user */
function seat(user) {
  const { tone, mark } = statusLook(user.status ?? "");
  return h(
    "li",
    { class: tone },
    h("strong", { class: "clip" }, user.name || user.user),
    user.state === "idle" && stateBadge("idle"),
    h("span", { class: "seat-status" }, icon(mark), h("span", { class: "clip" }, statusLabel(user.status))),
    h("time", {}, formatElapsed(inStatusSince(user))),
  );
}

const toggleFullScreen = async () =>
  document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();

/** @param {Page} page */
export default function wallboard(page) {
  const [title, date, clock] = [h("h1", { class: "clip" }), h("p", { class: "muted" }), h("time", { class: "clock" })];
  const [figures, byStatus, vacancy, turns] = [tiles(), card({}), h("div"), h("p", { class: "muted turns" })];
  const seats = h("ul", { class: "seats", "aria-label": t("People online") });
  const body = h("div", { class: "board" }, figures, byStatus, vacancy, seats, turns);

  /** @type {{ from: User[], users: User[] }} */
  let sorted = { from: [], users: [] };
  let turn = 0;

  /** How many cards the grid has room for. */
  function capacity() {
    const { gridTemplateColumns, gridTemplateRows } = getComputedStyle(seats);
    return seats.isConnected ? gridTemplateColumns.split(" ").length * gridTemplateRows.split(" ").length : 1;
  }

  /** @param {Roster<User>} roster */
  function draw({ users, stale, error }) {
    title.textContent = departmentName(page.get("department") || null) || space.name || space.id;
    date.textContent = formatDate(today(), { dateStyle: "full" });
    clock.textContent = formatTime(now());
    body.classList.toggle("stale", stale);

    const counts = tally(users);
    patch(figures, countTiles(stale && !users.length ? null : counts));
    patch(byStatus, [breakdown(statusParts(counts.byStatus), formatNumber)]);
    byStatus.hidden = !users.length;
    const nobody = stale ? loading() : empty("moon", t("Nobody is online"));
    patch(vacancy, users.length ? [] : [error ? failed(error) : nobody]);

    if (sorted.from !== users) {
      sorted = { from: users, users: users.toSorted((a, b) => collator.compare(a.name || a.user, b.name || b.user)) };
    }
    // Cards that no longer fit would make rows of their own, and be counted as room.
    if (seats.scrollHeight > seats.clientHeight) seats.replaceChildren();
    const size = capacity();
    const count = Math.max(1, Math.ceil(users.length / size));
    const at = turn % count;
    patch(seats, sorted.users.slice(at * size, (at + 1) * size).map(seat));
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
  const fullScreen =
    document.fullscreenEnabled && iconButton("expand", t("Full screen"), () => attempt(toggleFullScreen));
  const controls = h("div", { class: "row" }, departmentFilter(page), fullScreen, way);
  return h(
    "div",
    { class: "wallboard" },
    h("div", { class: "board-head" }, h("div", {}, title, date), controls, clock),
    body,
  );
}
