// One person: a day in full, and the days around it.
/** @import { Page, PresenceWith, Summary } from "../types.js" */
import { href } from "../address.js";
import { list } from "../api.js";
import { departmentName, me, positionName } from "../directory.js";
import { followRoster } from "../feed.js";
import { t } from "../i18n.js";
import { addDays, formatDuration, formatMoment, today } from "../time.js";
import { presenceActions } from "../ui/actions.js";
import { dayView } from "../ui/day.js";
import { h, patch } from "../ui/dom.js";
import { hoursChart, kindsLegend, sumTotals } from "../ui/hours.js";
import { card, empty, loaded, pageHeader } from "../ui/layout.js";
import { avatar, stateBadge, statusBadge } from "../ui/presence.js";
import { dayOf, dayToolbar } from "../ui/range.js";

const CHART_DAYS = 30;

const FIELDS = /** @type {const} */ (["name", "department", "position", "state", "status", "last_seen"]);
/** @typedef {PresenceWith<(typeof FIELDS)[number]>} User */

/** @param {string} id @param {User} [user] */
function heading(id, user) {
  const name = user?.name || id;
  const about = [positionName(user?.position), departmentName(user?.department), id].filter(Boolean).join(" · ");
  const seen = user?.last_seen && t("Last seen {time}", { time: formatMoment(Date.parse(user.last_seen)) });
  const now = user && [
    stateBadge(user.state),
    user.state === "offline" ? seen && h("span", { class: "muted" }, seen) : statusBadge(user.status),
    presenceActions(user),
  ];
  const header = pageHeader(h("bdi", {}, name), about, now);
  header.prepend(avatar(name));
  return header;
}

/** @param {Page} page */
export default function personPage(page) {
  const user = page.get("id") || me.user;
  if (!user) return [pageHeader(t("Hours")), empty("people", t("Choose a person from Live, Reports or People."))];
  const date = () => dayOf(page);

  const header = h("div");
  followRoster(
    page,
    () => ({ users: [user] }),
    FIELDS,
    ({ users }) => patch(header, [heading(user, users[0])]),
  );

  /** The chart stays put while the day moves within it. */
  function range() {
    const age = (Date.parse(today()) - Date.parse(date())) / 86_400_000;
    const to = addDays(today(), -CHART_DAYS * Math.floor(age / CHART_DAYS));
    return { from: addDays(to, 1 - CHART_DAYS), to };
  }

  /** @param {AbortSignal} signal */
  function fetchAll(signal) {
    const day = { user, from: date(), to: date() };
    return Promise.all([
      list("reports/summary", { user, group_by: "date", ...range() }, signal),
      list("sessions", day, signal),
      list("spans", day, signal),
    ]);
  }

  /** @param {Summary[]} days */
  function chart(days) {
    const total = formatDuration(sumTotals(days).online_seconds);
    const link = (/** @type {string} */ date) => href("person", { id: user, date });
    return card(
      { title: t("{count} days: {total} online", { count: CHART_DAYS, total }), aside: kindsLegend() },
      hoursChart(days, { ...range(), current: date(), link }),
    );
  }

  const body = loaded(page, ["date"], fetchAll, ([days, sessions, spans]) => {
    const totals = sumTotals(days.filter(({ key }) => key === date()));
    const { summary, detail } = dayView({ date: date(), totals, sessions, spans });
    return [summary, chart(days), detail];
  });
  return [header, dayToolbar(page), body.node];
}
