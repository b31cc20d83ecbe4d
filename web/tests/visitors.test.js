// The tracker on a shop's pages, and the console's pages about visitors and concurrency.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { newProfile } from "./support/browser.js";
import {
  HOSTILE,
  answer,
  assertAccessible,
  figures,
  openConsole,
  press,
  reads,
  startCompany,
} from "./support/console.js";
import { startServer, until } from "./support/server.js";

/** A headless browser's own would be taken for a bot's. */
const userAgent =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
const EVER = "from=2020-01-01&to=2090-01-01";

/** A shop on an origin of its own, whose every page has the tracker and two badges. */
async function startShop(t, visitors) {
  const server = await startServer(t, { visitors: { heartbeat: "200ms", timeout: "20s", grace: "5s", ...visitors } });
  const host = createServer((request, response) => {
    response.setHeader("Content-Type", "text/html");
    response.end(`<!doctype html><title>Shop</title><script async src="${server.url}/sdk/tracker.js"></script>
      <p data-rollcall-online></p><p data-rollcall-online data-floor="5"></p>`);
  }).listen(0, "127.0.0.1");
  await once(host, "listening");
  t.after(() => host.close().closeAllConnections());
  const url = `http://127.0.0.1:${host.address().port}`;
  await server.call("PUT", "spaces/default", { visitors: { enabled: true, public_counts: true, origins: [url] } });
  const profile = await newProfile(t, { userAgent });
  return {
    server,
    url,
    async open(path, before) {
      const tab = await profile.newPage();
      if (before) await tab.addInitScript(before);
      await tab.goto(url + path);
      return tab;
    },
    rows: (list, ready) =>
      until(`the ${list} are as expected`, async () => {
        const { items } = await server.get(`visitors/${list}?${EVER}`);
        return ready(items) && items;
      }),
  };
}

const stillOpen = (rows) => rows.filter((row) => !row.ended_at).length;

/** A headless tab is never hidden by itself. */
function hideable() {
  let hidden = location.search === "?hidden";
  Object.defineProperty(document, "hidden", { get: () => hidden });
  window.hide = (value) => ((hidden = value), document.dispatchEvent(new Event("visibilitychange")));
}

test("the tracker as served is under 3 KB gzipped", (t) => {
  const { length } = gzipSync(readFileSync(new URL("../sdk/tracker.js", import.meta.url)));
  t.diagnostic(`${length} bytes`);
  assert.ok(length < 3000, `${length} bytes`);
});

test("back and forward in a single-page app make one view for each route change, in one visit", async (t) => {
  const shop = await startShop(t);
  const tab = await shop.open("/?token=secret");
  const moves = [
    () => {},
    () => tab.evaluate(() => (history.pushState(null, "", "/hats"), (document.title = "Hats"))),
    () => tab.evaluate(() => (history.replaceState(null, "", "?size=m#top"), history.pushState(null, "", "/cart"))),
    () => tab.goBack(),
    () => tab.goForward(),
    () => tab.evaluate(() => (location.hash = "#/pay?card=1")),
  ];
  let views;
  for (const [index, move] of moves.entries()) {
    await move();
    views = await shop.rows("views", (rows) => rows.length > index);
  }
  const places = views.map(({ url, page }) => page ?? url.replace(shop.url, ""));
  assert.deepEqual(places, ["/", "/hats", "/cart", "/hats", "/cart", "/cart#/pay"]);
  assert.equal(views[1].title, "Hats");
  await tab.goto("about:blank");
  const visits = await shop.rows("visits", (rows) => !stillOpen(rows));
  assert.deepEqual(
    visits.map(({ views, end_reason }) => [views, end_reason]),
    [[6, "closed"]],
  );
});

test("tabs and page loads share one visitor, and the badge follows the crowd", async (t) => {
  const shop = await startShop(t);
  const [first, second] = [await shop.open("/"), await shop.open("/hats")];
  await shop.rows("views", (rows) => rows.length === 2);
  await second.goto(`${shop.url}/cart`);
  await shop.rows("views", (rows) => rows.length === 3);
  await second.goBack({ waitUntil: "commit" });
  const views = await shop.rows("views", (rows) => rows.length === 4 && stillOpen(rows) === 2);
  assert.equal(new Set(views.map(({ visitor, visit }) => visitor + visit)).size, 1);
  await reads(first.locator("p"), ["1 online", "fewer than 5 online"]);

  const others = await Promise.all(
    Array.from({ length: 6 }, () => shop.server.call("POST", "visit", { space: "default", url: "/" })),
  );
  await reads(first.locator("p"), ["7 online", "7 online"]);
  await Promise.all(others.map((view) => shop.server.call("POST", "visit/leave", { space: "default", ...view })));
  await reads(first.locator("p"), ["1 online", "fewer than 5 online"]);
});

test("a hidden tab is not engaged, and its time stops at unattended_after", async (t) => {
  const shop = await startShop(t, { idle_after: "1s", unattended_after: "3s" });
  const tab = await shop.open("/?hidden", hideable);
  await tab.evaluate(() => new Promise((done) => setTimeout(done, 50)));
  const shownAt = Date.now();
  await tab.evaluate(() => (window.hide(false), window.hide(true)));
  const [{ started_at }] = await shop.rows("visits", (rows) => rows.length);
  assert.ok(Date.parse(started_at) >= shownAt - 20, "a tab that nobody has seen is no view");
  await until("it has long been hidden", () => Date.now() > Date.parse(started_at) + 5000);
  const [left] = await shop.rows("visits", ([visit]) => visit.total_seconds < 4);
  assert.ok(!left.ended_at && left.total_seconds >= 3 && left.engaged_seconds < 2, JSON.stringify(left));

  await tab.evaluate(() => window.hide(false));
  await shop.rows("visits", ([visit]) => visit.engaged_seconds > left.engaged_seconds + 0.3);
});

test("Do Not Track and the owner's opt-out send nothing, and a page without storage is still counted", async (t) => {
  const shop = await startShop(t);
  const quiet = await shop.open("/private", () => Object.defineProperty(navigator, "doNotTrack", { value: "1" }));
  await reads(quiet.locator("p").first(), ["0 online"]);
  assert.equal(await quiet.evaluate(() => localStorage.length), 0);
  await shop.open("/owner#rollcall-ignore");
  await reads((await shop.open("/owner/again")).locator("p").first(), ["0 online"]);

  await shop.open("/locked", () => Object.defineProperty(window, "localStorage", { get: () => window.denied() }));
  await shop.open("/back#rollcall-count");
  const views = await shop.rows("views", (rows) => rows.length >= 2);
  assert.deepEqual(views.map(({ url }) => url.replace(shop.url, "")).sort(), ["/back", "/locked"]);
});

test("a page whose view timed out opens another", async (t) => {
  const shop = await startShop(t, { timeout: "2s", grace: "100ms" });
  const tab = await shop.open("/");
  await shop.rows("visits", (rows) => rows.length);
  await tab.context().setOffline(true);
  await shop.rows("visits", (rows) => !stillOpen(rows));
  await tab.context().setOffline(false);
  await shop.rows("visits", (rows) => stillOpen(rows));
});

test("the console turns visitors on, and shows them as they come", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "visitors");
  await tab.getByText("Visitors are not being counted").waitFor();
  await press(tab, "Site settings");
  const tag = `<script async src="${server.url}/sdk/tracker.js" data-space="default"></script>`;
  assert.equal(await tab.getByLabel("Script tag").inputValue(), tag);
  await answer(tab, { "Count visitors": true }, "Save");
  await tab.getByText("Nobody is here now").waitFor();

  const view = {
    space: "default",
    url: "https://shop.example/hats",
    title: HOSTILE,
    referrer: "https://news.example/",
  };
  await Promise.all([server.call("POST", "visit", view), server.call("POST", "visit", view)]);
  await reads(figures(tab).first(), ["2"]);
  await until("the views are stored", async () => (await server.get("visitors/now")).views_15m === 2);
  await tab.reload();
  await reads(tab.locator(".ranking bdi"), [HOSTILE, "shop.example/hats", "news.example/"]);
  await assertAccessible(tab, "visitors");
});

test("the console shows a day's staff curve with its peak", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "concurrency?date=2026-03-02");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 09:00"]);
  await tab.goto(tab.url() + "&kind=sessions&department=support");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 11:00"]);
});
