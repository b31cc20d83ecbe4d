// The space's site: who is there now, one day in full, and the last 30 days.
/** @import { Bucket, Page, SiteNow, SitePage, SiteSums, Visit } from "../types.js" */
import { href } from "../address.js";
import { get, list } from "../api.js";
import { onDirectoryChange, space } from "../directory.js";
import { STORED_WITHIN_MS } from "../feed.js";
import { formatNumber, t } from "../i18n.js";
import { addDays, datesBetween, formatDate, formatDuration, formatStopwatch, formatTime, today } from "../time.js";
import { barChart } from "../ui/charts.js";
import { button } from "../ui/controls.js";
import { curveCard, fetchCurve, wholeCount, withCount } from "../ui/curve.js";
import { offerDownload } from "../ui/download.js";
import { fill, h, patch } from "../ui/dom.js";
import { card, empty, loaded, pageHeader, tile, tiles } from "../ui/layout.js";
import { dayOf, dayToolbar } from "../ui/range.js";
import { createRanking } from "../ui/ranking.js";
import { openSiteSettings } from "../ui/site-settings.js";
import { createTable } from "../ui/table.js";
import { VISIT_COLUMNS, describePage, readableUrl } from "../ui/visits.js";

/** @typedef {SitePage & { views: number }} ViewedPage */
/** @typedef {{ referrer: string, visits: number }} Referrer */
/** @typedef {{ items: Visit[], next: string | null }} LatestVisits */

const [NOW_EVERY_MS, PAST_EVERY_MS] = [5000, 60_000];
/** A day with no more visits than this is listed whole, and is cheap enough to read again at each change. */
const LISTED_VISITS = 200;

const lastMonth = () => ({ from: addDays(today(), -29), to: today() });

/** @param {SiteNow} now @param {SiteSums} month */
function figures({ online, views_15m, peak_today }, month) {
  return tiles(
    tile(t("Online"), online, t("right now")),
    tile(
      t("Peak today"),
      peak_today.count,
      peak_today.at && t("at {time}", { time: formatTime(Date.parse(peak_today.at)) }),
    ),
    tile(t("Views"), views_15m, t("in the last 15 minutes")),
    tile(t("Views a day"), formatNumber(month.views_per_day), t("over 30 days")),
    tile(t("Time on site"), formatStopwatch(month.total_seconds / (month.visits || 1)), t("a visit, over 30 days")),
  );
}

/** @param {Page} page @param {SiteSums} month @param {SiteSums[]} days */
function monthCard(page, month, days) {
  const { from, to } = lastMonth();
  const bars = datesBetween(from, to).map((date) => {
    const { views = 0, visitors = 0, average_seconds = 0 } = days.find((day) => day.date === date) ?? {};
    const time = formatDuration(average_seconds);
    return {
      label: formatDate(date, { month: "short", day: "numeric" }),
      tip: `${formatDate(date)}\n${t("Views: {views}. Visitors: {visitors}, for {time} each.", { views, visitors, time })}`,
      parts: [{ label: t("Views"), tone: "time-active", value: views }],
      href: href("visitors", { date }),
      choose: () => page.set({ date: date === today() ? "" : date }),
      current: date === dayOf(page),
    };
  });
  const { views, visits, bots } = month;
  const visitors = `${month.approximate ? "≈" : ""}${formatNumber(month.visitors)}`;
  const sums = t("Views: {views} · Visits: {visits} · Visitors: {visitors} · Bots: {bots}", {
    views,
    visits,
    visitors,
    bots,
  });
  return card({ title: t("Last 30 days"), aside: h("span", { class: "muted" }, sums) }, barChart(bars, wholeCount));
}

/** @param {string} date @param {AbortSignal} signal */
async function fetchPast(date, signal) {
  const [day, readAt] = [{ from: date, to: date }, performance.now()];
  /** @type {[Bucket[], SiteSums, SiteSums[], ViewedPage[], Referrer[], LatestVisits]} */
  const [curve, month, days, pages, referrers, visits] = await Promise.all([
    fetchCurve(date, { kind: "visitors" }, signal),
    get("visitors/summary", lastMonth(), signal),
    list("visitors/daily", lastMonth(), signal),
    get("visitors/pages", day, signal).then(({ items }) => items),
    get("visitors/referrers", day, signal).then(({ items }) => items),
    get("visitors/visits", { ...day, order: "desc", limit: LISTED_VISITS }, signal),
  ]);
  return { date, readAt, curve, month, days, pages, referrers, visits };
}

/** Gives a function that reads the present each time, and the past only when it is due. @param {Page} page */
function createReader(page) {
  /** @type {Awaited<ReturnType<typeof fetchPast>> | undefined} */
  let past;
  let [lastNow, changedAt] = ["", -Infinity];

  return async (/** @type {AbortSignal} */ signal) => {
    /** @type {SiteNow} */
    const now = await get("visitors/now", {}, signal);
    if (JSON.stringify(now) !== lastNow) [lastNow, changedAt] = [JSON.stringify(now), performance.now()];
    const isOld = past && performance.now() - past.readAt > PAST_EVERY_MS;
    const missesChange = past && !past.visits.next && past.readAt < changedAt + STORED_WITHIN_MS;
    if (past?.date !== dayOf(page) || isOld || missesChange) past = await fetchPast(dayOf(page), signal);
    return { now, ...past };
  };
}

/** @param {Page} page */
function createVisitsCard(page) {
  const table = createTable({ label: t("Visits"), columns: VISIT_COLUMNS, key: (visit) => visit.id });
  const cut = h("span", { class: "muted" }, t("The latest {count}. The download has all.", { count: LISTED_VISITS }));
  const save = button(t("Download"), () =>
    offerDownload({
      title: t("Download this day's visits"),
      rows: [
        ["visits", t("One for each visit")],
        ["views", t("One for each view")],
      ],
      request: (rows) => ({ path: `visitors/${rows}`, query: { from: dayOf(page), to: dayOf(page) } }),
    }),
  );
  const node = card({ title: t("Visits"), aside: h("div", { class: "row" }, cut, save), flush: true }, table.node);
  return {
    /** @param {LatestVisits} visits */
    show({ items, next }) {
      cut.hidden = !next;
      table.show(items, empty("moon", t("No visits on this day")));
      return node;
    },
  };
}

/** @param {Page} page */
export default function visitors(page) {
  const hint = t("Turn it on in the site settings, and add one script tag to your pages.");
  const off = card({}, empty("globe", t("Visitors are not being counted"), hint));
  const [present, curveHolder, monthHolder] = [h("div"), h("div"), h("div")];
  const pagesNow = createRanking(t("Pages now"), t("Visitors"), empty("moon", t("Nobody is here now")));
  const pagesViewed = createRanking(t("Pages viewed"), t("Views"), empty("moon", t("No views on this day")));
  const sources = createRanking(t("Referrers"), t("Visits"), empty("search", t("No referrers on this day")));
  const rankings = h("div", { class: "columns" });
  const visitsCard = createVisitsCard(page);
  const chooser = dayToolbar(page);
  const read = createReader(page);

  /** @param {Awaited<ReturnType<typeof read>>} site */
  function draw({ now, date, curve, month, days, pages, referrers, visits }) {
    if (!space.visitors.enabled && !days.length && date === today()) return off;
    patch(present, [figures(now, month)]);
    patch(curveHolder, [
      curveCard(formatDate(date), date, date === today() ? withCount(curve, now.peak_today) : curve),
    ]);
    patch(monthHolder, [monthCard(page, month, days)]);
    fill(
      rankings,
      pagesViewed.show(pages.map((viewed) => ({ ...describePage(viewed), count: viewed.views }))),
      sources.show(referrers.map(({ referrer, visits }) => ({ name: readableUrl(referrer), count: visits }))),
    );
    return [
      !space.visitors.enabled && off,
      present,
      pagesNow.show(now.pages.map((viewed) => ({ ...describePage(viewed), count: viewed.online }))),
      monthHolder,
      chooser,
      curveHolder,
      rankings,
      visitsCard.show(visits),
    ];
  }

  const content = loaded(page, ["date"], read, draw);
  page.poll(NOW_EVERY_MS, content.refresh);
  onDirectoryChange(page.signal, content.refresh);
  const about = t("People on your site. They are never counted as staff.");
  return [pageHeader(t("Visitors"), about, button(t("Site settings"), openSiteSettings)), content.node];
}
