// The space's site: who is there now, today's curve, and the last 30 days.
/** @import { Bucket, Page, SiteNow, SiteSums } from "../types.js" */
import { call, get, item, list } from "../api.js";
import { loadDirectory, space } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { addDays, datesBetween, formatDate, formatDuration, formatStopwatch, formatTime, today } from "../time.js";
import { barChart, meter } from "../ui/charts.js";
import { button } from "../ui/controls.js";
import { curveCard, fetchCurve, wholeCount } from "../ui/curve.js";
import { openForm } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { checkField, field, textField } from "../ui/fields.js";
import { card, empty, loaded, pageHeader, tile, tiles } from "../ui/layout.js";

const RANKED = 10;

const lastMonth = () => ({ from: addDays(today(), -29), to: today() });

/** @param {() => void} changed */
function openSettings(changed) {
  const { enabled, origins, public_counts } = space.visitors;
  const source = new URL("sdk/tracker.js", location.href);
  const id = space.id.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const markup = `<script async src="${source}" data-space="${id}"></script>`;
  const snippet = h("textarea", { readonly: true, rows: 3, onfocus: () => snippet.select() }, markup);
  openForm({
    title: t("Site settings"),
    fields: [
      checkField("enabled", t("Count visitors"), enabled),
      checkField("public_counts", t("Public count"), public_counts, t("Lets the site show how many are online.")),
      textField("origins", t("Origins"), origins.join(" "), {
        hint: t("Such as https://shop.example, with spaces between them. Any site may report if this is empty."),
      }),
      field(t("Script tag"), snippet, t("Put it on every page of the site.")),
    ],
    action: t("Save"),
    done: t("Saved."),
    async submit({ origins, ...rest }) {
      const visitors = { ...rest, origins: origins?.match(/[^\s,]+/g) ?? [] };
      await call("PUT", item("spaces", space.id), { body: { visitors } });
      await loadDirectory();
      changed();
    },
  });
}

/** URLs come from the public, so they are never links. @param {{ name: string, detail?: string, count: number }[]} rows */
const ranking = (rows) =>
  h(
    "ol",
    { class: "ranking" },
    rows
      .slice(0, RANKED)
      .map(({ name, detail, count }) =>
        h(
          "li",
          {},
          h("span", { class: "clip" }, h("bdi", {}, name), detail && h("bdi", { class: "muted" }, detail)),
          h("strong", {}, formatNumber(count)),
          meter([{ label: name, tone: "time-active", value: count }], rows[0].count),
        ),
      ),
  );

const shortUrl = (/** @type {string} */ url) => url.replace(/^https?:\/\/|\/$/g, "");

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

/** @param {SiteNow} now */
function pages({ pages }) {
  const rows = pages.map(({ url, title, page, online }) => {
    const place = page ?? shortUrl(url);
    return { name: title || place, detail: title ? place : "", count: online };
  });
  return card({ title: t("Pages now") }, rows.length ? ranking(rows) : empty("moon", t("Nobody is here now")));
}

/** @param {{ referrer: string, visits: number }[]} sources */
function referrers(sources) {
  const rows = sources.map(({ referrer, visits }) => ({ name: shortUrl(referrer), count: visits }));
  return card({ title: t("Referrers today") }, rows.length ? ranking(rows) : empty("search", t("No referrers yet")));
}

/** @param {SiteSums} month @param {SiteSums[]} days */
function monthCard(month, days) {
  const { from, to } = lastMonth();
  const bars = datesBetween(from, to).map((date) => {
    const { views = 0, visitors = 0, average_seconds = 0 } = days.find((day) => day.date === date) ?? {};
    const time = formatDuration(average_seconds);
    return {
      label: formatDate(date, { month: "short", day: "numeric" }),
      tip: `${formatDate(date)}\n${t("Views: {views}. Visitors: {visitors}, for {time} each.", { views, visitors, time })}`,
      parts: [{ label: t("Views"), tone: "time-active", value: views }],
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

/** @param {AbortSignal} signal @returns {Promise<[Bucket[], SiteSums, SiteSums[], any]>} */
const fetchPast = (signal) =>
  Promise.all([
    fetchCurve(today(), { kind: "visitors" }, signal),
    get("visitors/summary", lastMonth(), signal),
    list("visitors/daily", lastMonth(), signal),
    get("visitors/referrers", {}, signal),
  ]);

/** @param {Page} page */
export default function visitors(page) {
  const body = h("div", { class: "stack" });
  /** @type {Awaited<ReturnType<typeof fetchPast>>} */
  let past;
  let ticks = 0;

  /** The past is read again only once a minute. @param {AbortSignal} signal @returns {Promise<SiteNow>} */
  async function fetch(signal, all = true) {
    const [now, fresh] = await Promise.all([get("visitors/now", {}, signal), all ? fetchPast(signal) : past]);
    past = fresh;
    return now;
  }

  /** @param {SiteNow} now */
  function draw(now) {
    const [curve, month, days, sources] = past;
    const hint = t("Turn it on in the site settings, and add one script tag to your pages.");
    const off = !space.visitors.enabled && card({}, empty("globe", t("Visitors are not being counted"), hint));
    const parts = [
      figures(now, month),
      curveCard(t("Today"), today(), curve),
      h("div", { class: "columns" }, pages(now), referrers(sources.items)),
      monthCard(month, days),
    ];
    patch(body, off ? [off, ...(days.length ? parts : [])] : parts);
    return body;
  }

  const content = loaded(page, [], fetch, draw);
  page.every(5000, () => {
    // A failure is shown by loading the whole page again.
    if (!body.isConnected) content.reload();
    else if (!document.hidden)
      fetch(page.signal, ++ticks % 12 === 0).then(draw, () => void (page.signal.aborted || content.reload()));
  });
  return [
    pageHeader(
      t("Visitors"),
      t("People on your site. They are never counted as staff."),
      button(t("Site settings"), () => openSettings(content.reload)),
    ),
    content.node,
  ];
}
