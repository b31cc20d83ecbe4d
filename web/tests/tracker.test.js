// The tracker and its badge, on a shop's pages.
import assert from "node:assert/strict";
import { test } from "node:test";
import { reads } from "./support/console.js";
import { until } from "./support/server.js";
import { startShop, stillOpen } from "./support/shop.js";

/** A headless tab is never hidden by itself. */
function hideable() {
  let hidden = location.search === "?hidden";
  Object.defineProperty(document, "hidden", { get: () => hidden });
  window.hide = (value) => ((hidden = value), document.dispatchEvent(new Event("visibilitychange")));
}

test("one page, read for longer than the timeout, is one view and one visit of that length", async (t) => {
  const shop = await startShop(t, { timeout: "8s", grace: "100ms" });
  const tab = await shop.open("/story");
  const [{ started_at }] = await shop.rows("views", (rows) => rows.length);
  await until("the timeout has passed", () => Date.now() > Date.parse(started_at) + 10_000);
  const read = Date.now() - Date.parse(started_at);
  await tab.goto("about:blank");
  const [visit, ...more] = await shop.rows("visits", (rows) => !stillOpen(rows));
  assert.deepEqual([visit.views, visit.end_reason, more], [1, "closed", []]);
  const total = Math.round(visit.total_seconds * 1000);
  assert.ok(
    total >= read - 100 && total === Date.parse(visit.ended_at) - Date.parse(started_at),
    JSON.stringify(visit),
  );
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
  await second.evaluate(() => void setTimeout(() => history.back()));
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

test("the badge counts its way to a rise in full, and to a fall by halves", async (t) => {
  const shop = await startShop(t);
  const beats = [];
  await shop.profile.route("**/visit/beat", (beat) => void beats.push(beat));
  const tab = await shop.open("/", () => ((window.clock = 0), (performance.now = () => window.clock)));
  async function hears(online) {
    await (await until("a beat", () => beats.shift())).fulfill({ json: { online } });
    await until("the next beat", () => beats.length);
  }
  async function shows(ms, count) {
    await tab.evaluate((ms) => (window.clock += ms), ms);
    await reads(tab.locator("p").first(), [`${count} online`]);
  }
  await hears(40);
  await shows(0, 40);
  await hears(20);
  await shows(300, 35);
  await shows(300, 30);
  await tab.evaluate(() => void (window.matchMedia = (query) => ({ matches: query.includes("reduced-motion") })));
  await hears(100);
  await shows(0, 100);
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
  for (const path of ["/owner#rollcall-ignore", "/owner/again"]) {
    const owner = await shop.open(path);
    await reads(owner.locator("p").first(), ["0 online"]);
    await owner.close();
  }

  await shop.open("/locked", () => Object.defineProperty(window, "localStorage", { get: () => window.denied() }));
  await shop.open("/back#rollcall-count");
  const views = await shop.rows("views", (rows) => rows.length >= 2);
  assert.deepEqual(views.map(({ url }) => url.replace(shop.url, "")).sort(), ["/back", "/locked"]);
});

test("the badge of a visitor who is not counted holds a connection only while it is in view", async (t) => {
  const shop = await startShop(t);
  const tab = await shop.open("/#rollcall-ignore", hideable);
  await reads(tab.locator("p").first(), ["0 online"]);
  const closedStreams = await tab.evaluate(() => {
    const [{ close }, closed] = [EventSource.prototype, []];
    EventSource.prototype.close = function () {
      closed.push(close.call(this));
    };
    window.hide(true);
    return closed.length;
  });
  assert.equal(closedStreams, 1);
  await shop.server.call("POST", "visit", { space: "default", url: "/" });
  await tab.evaluate(() => window.hide(false));
  await reads(tab.locator("p").first(), ["1 online"]);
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
