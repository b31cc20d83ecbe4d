// One person: a day in full, and the days around it.
/** @import { Interval } from "../intervals.js" */
/** @import { People } from "../names.js" */
/** @import { Correction, Page, PresenceWith, Summary } from "../types.js" */
import { href } from "../address.js";
import { item, list } from "../api.js";
import { askForCorrection } from "../corrections/dialogs.js";
import { createCorrectionList } from "../corrections/list.js";
import { onLockChange } from "../corrections/lock.js";
import { onCorrectionChange } from "../corrections/news.js";
import { isLocked, mayCorrect, timesOf } from "../corrections/rules.js";
import { nameIn, peopleOf } from "../corrections/words.js";
import { departmentName, me, positionName, userExists, zoneOf } from "../directory.js";
import { STORED_WITHIN_MS, followRoster } from "../feed.js";
import { t } from "../i18n.js";
import { learnPeople, zoneIn } from "../names.js";
import { fetchUpcoming, upcomingCard } from "../shifts/upcoming.js";
import { addDays, boundsOf, formatDates, formatDuration, formatMoment, rangeQuery, today } from "../time.js";
import { presenceActions } from "../ui/actions.js";
import { button } from "../ui/controls.js";
import { createDayView } from "../ui/day.js";
import { fill, h, patch } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { hoursChart, kindsLegend, sumTotals } from "../ui/hours.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, note, pageHeader } from "../ui/layout.js";
import { avatar, stateBadge, statusLines } from "../ui/presence.js";
import { dayOf, hasDates, rangeOf, zonedDayToolbar } from "../ui/range.js";

const CHART_DAYS = 30;
const REFRESH_MS = 15_000;

const FIELDS = /** @type {const} */ ([
  "name",
  "department",
  "position",
  "state",
  "status",
  "status_text",
  "status_until",
  "next_status",
  "last_seen",
]);
/** @typedef {PresenceWith<(typeof FIELDS)[number]>} User */

/** @param {string} id */
const downloadData = (id) =>
  offerDownload({
    title: t("Download personal data"),
    text: t("The file has all that is stored about this person: their entry, hours, corrections and events."),
    rows: [["personal-data", ""]],
    formats: [
      ["xlsx", "Excel (.xlsx)"],
      ["json", "JSON"],
    ],
    request: () => ({ path: `${item("users", id)}/export`, query: {} }),
  });

/** @param {string} id @param {User} [user] */
function heading(id, user) {
  const name = user?.name || id;
  const about = [positionName(user?.position), departmentName(user?.department), id].filter(Boolean).join(" · ");
  const seen =
    user?.last_seen &&
    t("Last seen {time}", { time: formatMoment(Date.parse(user.last_seen), zoneOf(user.department)) });
  const now = user && [
    stateBadge(user.state),
    user.state === "offline" ? seen && h("span", { class: "muted" }, seen) : statusLines(user),
    presenceActions(user),
    (id === me.user || me.role === "admin") && button([icon("download"), t("Personal data")], () => downloadData(id)),
  ];
  const header = pageHeader(h("bdi", {}, name), about, now);
  header.prepend(avatar(name));
  return header;
}

/** The days of the chart: those of the report that led here, or else 30 that stay put while the day moves within them.
 * @param {Page} page @param {string} zone */
function chartRange(page, zone) {
  const [date, given] = [dayOf(page, zone), rangeOf(page)];
  if (hasDates(page) && given.from <= date && date <= given.to) return given;
  const age = (Date.parse(today(zone)) - Date.parse(date)) / 86_400_000;
  const to = addDays(today(zone), -CHART_DAYS * Math.floor(age / CHART_DAYS));
  return { from: addDays(to, 1 - CHART_DAYS), to };
}

/** @param {string} user @param {{ from: string, to: string }} range @param {AbortSignal} signal
 * @returns {Promise<Summary[]>} */
const fetchDays = (user, range, signal) => list("reports/summary", { user, group_by: "date", ...range }, signal);

/** Those on the chart's days, and any that waits, the latest first.
 * @param {string} user @param {Interval} days @param {AbortSignal} signal @returns {Promise<Correction[]>} */
async function fetchCorrections(user, days, signal) {
  const lists = await Promise.all([
    list("corrections", { user, ...rangeQuery(days) }, signal),
    list("corrections", { user, state: "requested" }, signal),
  ]);
  const byId = new Map(lists.flat().map((correction) => [correction.id, correction]));
  return [...byId.values()].sort((a, b) => timesOf(a).from - timesOf(b).from).reverse();
}

/** @param {Page} page @param {string} user @param {People} people @param {AbortSignal} signal */
async function fetchHistory(page, user, people, signal) {
  // A report links to `date=last`: the last day of its range on which the person was online.
  if (page.get("date") === "last") {
    const days = await fetchDays(user, rangeOf(page), signal);
    signal.throwIfAborted();
    page.set({ date: days.at(-1)?.key ?? rangeOf(page).to });
  }
  // Their department decides when their day begins.
  await learnPeople(people, [user], signal);
  const zone = zoneIn(people, user);
  const [date, range] = [dayOf(page, zone), chartRange(page, zone)];
  const day = boundsOf(date, date, zone);
  const rows = (/** @type {string} */ path, more = {}) => list(path, { user, ...rangeQuery(day), ...more }, signal);
  const [known, days, periods, sessions, spans, shifts, upcoming, listed] = await Promise.all([
    userExists(user, signal),
    fetchDays(user, range, signal),
    rows("periods"),
    rows("sessions"),
    rows("spans", { corrected: true }),
    rows("shifts"),
    fetchUpcoming(user, signal),
    fetchCorrections(user, boundsOf(range.from, range.to, zone), signal),
  ]);
  const corrections = listed.filter((one) => timesOf(one).from < day.to && day.from < timesOf(one).to);
  const [recorded] = await Promise.all([
    corrections.some(({ state }) => state === "approved") ? rows("spans") : null,
    learnPeople(people, peopleOf(listed), signal),
  ]);
  return { known, zone, date, range, days, periods, sessions, spans, recorded, shifts, upcoming, corrections, listed };
}

/** @param {Page} page */
export default function personPage(page) {
  const user = page.get("id") || me.user || "";
  if (!user) return [pageHeader(t("Hours")), empty("people", t("Choose a person from Live, Reports or People."))];
  const partial = me.role === "supervisor" && user !== me.user;
  const filters = { id: user, from: page.get("from"), to: page.get("to") };
  const [header, plans, chart] = [h("div"), h("div"), h("div")];
  /** @type {People} */
  const people = new Map();
  const zone = () => zoneIn(people, user);
  /** @param {Interval} [times] */
  const correct = (times) =>
    askForCorrection({ user, name: nameIn(people, user), zone: zone(), date: dayOf(page, zone()), times });
  const correctLabel = user === me.user ? t("Ask for a correction") : t("Correct hours");
  const correctButton = button([icon("edit"), correctLabel], () => correct(), { hidden: true });
  const showDay = createDayView(correct);
  const showCorrections = createCorrectionList(people, { named: false });
  const correctionsHolder = h("div");
  const correctionsCard = card({ title: t("Corrections"), flush: true }, correctionsHolder);
  let isKnown = false;

  /** @param {Awaited<ReturnType<typeof fetchHistory>>} history */
  function draw({ known, days, range, listed, upcoming, ...day }) {
    isKnown = known;
    redrawHeader();
    const correctable =
      known && mayCorrect(user, people.get(user)) && !isLocked(day.date) && day.date <= today(day.zone);
    correctButton.hidden = !correctable;
    if (!known) return card({}, empty("search", t("Nobody in this space has this id")));

    const total = formatDuration(sumTotals(days).online_seconds);
    const title = t("{dates}: {total} online", { dates: formatDates(range.from, range.to), total });
    const link = (/** @type {string} */ date) => href("person", { ...filters, date });
    patch(chart, [card({ title, aside: kindsLegend() }, hoursChart(days, { ...range, current: day.date, link }))]);
    const totals = sumTotals(days.filter(({ key }) => key === day.date));
    const { summary, detail } = showDay({ ...day, totals, partial, filters, people, correctable });
    patch(plans, [upcomingCard(upcoming)]);
    fill(correctionsHolder, showCorrections(listed));
    return [
      partial && note("plain", t("Only time in your departments is shown.")),
      summary,
      upcoming.length > 0 && plans,
      listed.length > 0 && correctionsCard,
      chart,
      detail,
    ];
  }

  const body = loaded(page, ["date"], (signal) => fetchHistory(page, user, people, signal), draw);
  const refresh = () => chartRange(page, zone()).to >= today(zone()) && body.refresh();
  // A past day changes too, when someone decides on a correction.
  page.poll(REFRESH_MS, body.refresh);
  onCorrectionChange(page.signal, body.reload);
  onLockChange(page, body.reload);

  /** @type {User | undefined} */
  let shown;
  const redrawHeader = followRoster(
    page,
    () => ({ users: [user] }),
    FIELDS,
    ({ users: [present] }) => {
      if (present !== shown) setTimeout(refresh, STORED_WITHIN_MS);
      shown = present;
      if (present) people.set(user, present);
      patch(header, [heading(user, isKnown || present?.name ? present : undefined)]);
    },
  );
  return [header, zonedDayToolbar(page, zone, correctButton), body.node];
}
