// What ordinary sites, routers and networks must not do to a site's figures.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startHost } from "./support/app.js";
import { reads } from "./support/console.js";
import { startGateway } from "./support/network.js";
import { until } from "./support/server.js";
import { startShop, stillOpen } from "./support/shop.js";

/** No view ends by its timeout while a test runs. */
const PATIENT = { timeout: "10m", grace: "100ms" };

const paths = (shop, views) => views.map(({ url }) => url.replace(shop.url, ""));

/** The page's clock moves only by `window.skippedMs`, so a slow machine cannot make a page seem to have settled. */
function stopClock() {
  const loadedAt = Date.now();
  window.skippedMs = 0;
  Date.now = () => loadedAt + window.skippedMs;
}

for (const policy of ["same-origin", "no-referrer"]) {
  test(`with listed origins and the referrer policy ${policy}, each page is left`, async (t) => {
    const shop = await startShop(t, { policy, ...PATIENT });
    const tab = await shop.open("/");
    for (const [index, next] of [`${shop.url}/hats`, "about:blank"].entries()) {
      await shop.rows("views", (rows) => rows.length > index);
      await tab.goto(next);
    }
    const views = await shop.rows("views", (rows) => !stillOpen(rows));
    assert.deepEqual(
      views.map((view) => view.end_reason),
      ["closed", "closed"],
    );
  });
}

test("a link is one referral, however often its page is reopened, reloaded or left for the next", async (t) => {
  const shop = await startShop(t, PATIENT);
  const blog = await startHost(t, () => `<!doctype html><a href="${shop.url}/">Shop</a>`);
  const tab = await shop.profile.newPage();
  await tab.goto(blog);
  const moves = [
    () => tab.getByRole("link").click(),
    // The page finds its view ended.
    () => {},
    () => tab.reload(),
    () => tab.evaluate(() => void setTimeout(() => location.assign("/hats"))),
  ];
  let referred;
  for (const move of moves) {
    const before = referred?.length ?? 0;
    await move();
    const views = await shop.rows("views", (rows) => rows.length > before);
    referred = views.map((view) => view.referrer);
    if (before) continue;
    await shop.server.call("POST", "visit/leave", { space: "default", visitor: views[0].visitor, view: views[0].id });
  }
  assert.deepEqual(referred, [`${blog}/`, null, null, null]);
});

test("a late title and a redirect correct their view, and a later replaceState is a new one", async (t) => {
  const shop = await startShop(t, PATIENT);
  const tab = await shop.open("/", stopClock);
  const shows = (...expected) =>
    shop.rows(
      "views",
      (rows) => `${paths(shop, rows).map((path, at) => `${path} ${rows[at].title}`)}` === `${expected}`,
    );
  await shows("/ Shop");
  await tab.evaluate(() => history.replaceState(null, "", "/en"));
  await shows("/en Shop");
  await tab.evaluate(() => history.pushState(null, "", "/hats"));
  await shows("/en Shop", "/hats Shop");
  await tab.evaluate(() => (document.title = "Hats"));
  await shows("/en Shop", "/hats Hats");

  await tab.evaluate(() => {
    history.pushState(null, "", "/account");
    history.replaceState(null, "", "/login;jsessionid=A1");
    document.title = "Sign in";
  });
  await shows("/en Shop", "/hats Hats", "/login Sign in");
  await tab.keyboard.press("a");
  await tab.evaluate(() => ((document.title = "Account"), history.replaceState(null, "", "/account")));
  await shows("/en Shop", "/hats Hats", "/login Sign in", "/account Account");
  await tab.evaluate(() => ((window.skippedMs = 6000), (document.title = "(1) Account")));
  await tab.evaluate(() => history.replaceState(null, "", "/next"));
  await shows("/en Shop", "/hats Hats", "/login Sign in", "/account Account", "/next (1) Account");
});

test("a title goes to its own route, whether it comes first, or late and after a click", async (t) => {
  const shop = await startShop(t, PATIENT);
  const tab = await shop.open("/a", stopClock);
  const titled = (...titles) => shop.rows("views", (rows) => `${rows.map((row) => row.title)}` === `${titles}`);
  await titled("Shop");
  // Timers fire in order, however slow the machine.
  await tab.evaluate(() => ((document.title = "B"), void setTimeout(() => history.pushState(null, "", "/b"), 100)));
  await titled("Shop", "B");
  await tab.evaluate(() => history.pushState(null, "", "/c"));
  await titled("Shop", "B", "B");
  await tab.keyboard.press("a");
  await tab.evaluate(() => void (document.title = "C"));
  await titled("Shop", "B", "C");
});

test("data-page names the loaded address only, and a hash redirect is no new view", async (t) => {
  const shop = await startShop(t, { page: "home", ...PATIENT });
  const tab = await shop.open("/?from=mail", stopClock);
  const shows = (...expected) =>
    shop.rows("views", (rows) => `${paths(shop, rows).map((path, at) => rows[at].page ?? path)}` === `${expected}`);
  await shows("home");
  await tab.evaluate(() => (history.replaceState(null, "", "/"), history.pushState(null, "", "/b")));
  await shows("home", "/b");
  await tab.evaluate(() => history.back());
  await shows("home", "/b", "home");
  await tab.evaluate(() => history.replaceState(null, "", "/login"));
  await shows("home", "/b", "/login");
  await tab.evaluate(() => location.replace("#/form"));
  await shows("home", "/b", "/login#/form");
});

test("routes that change before the first answer do not repeat the referrer, and a late badge is filled", async (t) => {
  const shop = await startShop(t, { gateway: startGateway, bare: true, ...PATIENT, heartbeat: "2m" });
  const blog = await startHost(t, () => `<!doctype html><a href="${shop.url}/">Shop</a>`);
  const held = [];
  shop.front.after = (path) => path === "/v1/visit" && !held.length && new Promise((release) => held.push(release));
  const tab = await shop.profile.newPage();
  await tab.goto(blog);
  await tab.getByRole("link").click();
  await until("the answer is held", () => held.length);
  await tab.evaluate(() => history.pushState(null, "", "/hats"));
  const views = await shop.rows("views", (rows) => rows.length === 2);
  assert.deepEqual(
    views.map((view) => view.referrer),
    [`${blog}/`, null],
  );
  held[0]();

  for (const expected of [["1 online"], ["1 online", "1 online"]]) {
    await tab.evaluate(() =>
      document.body.appendChild(document.createElement("p")).toggleAttribute("data-rollcall-online"),
    );
    await reads(tab.locator("p"), expected);
  }
});

for (const [what, hook] of Object.entries({ answer: "after", request: "before" })) {
  test(`a visitor who leaves while the first ${what} is under way goes offline`, async (t) => {
    const shop = await startShop(t, { gateway: startGateway, ...PATIENT });
    let release, hasLeft;
    const hold = (path) => path === "/v1/visit" && new Promise((released) => (release = released));
    shop.front.after = (path) => ((hasLeft ||= path === "/v1/visit/leave"), hook === "after" && hold(path));
    if (hook === "before") shop.front.before = hold;
    const tab = await shop.open("/");
    await until("it is held", () => release);
    await tab.goto("about:blank");
    await until("the leave is answered", () => hasLeft);
    release();
    const [view] = await shop.rows("views", (rows) => rows.length && !stillOpen(rows));
    assert.equal(view.end_reason, "closed");
  });
}

test("a page goes on after a 403 or a 502, counted or not", async (t) => {
  const shop = await startShop(t, { gateway: startGateway, ...PATIENT });
  const refusals = { "/v1/visit": [403, 502], "/v1/visit/beat": [403, 502], "/v1/visit/stream": [502] };
  shop.front.before = (path) => refusals[path]?.shift();
  const tab = await shop.open("/");
  await reads(tab.locator("p").first(), ["1 online"]);
  await shop.rows("views", (rows) => rows.length === 1);
  await tab.evaluate(() => void (location.hash = "rollcall-ignore"));
  await reads(tab.locator("p").first(), ["0 online"]);
  assert.deepEqual(Object.values(refusals).flat(), []);
});

test("#rollcall-ignore on an open page takes effect at once, in every tab, and so does #rollcall-count", async (t) => {
  const shop = await startShop(t, PATIENT);
  await shop.open("/first");
  await shop.rows("views", (rows) => stillOpen(rows) === 1);
  const tab = await shop.open("/second");
  await shop.rows("views", (rows) => stillOpen(rows) === 2);
  await tab.evaluate(() => void (location.hash = "rollcall-ignore"));
  await shop.rows("views", (rows) => !stillOpen(rows));
  await tab.evaluate(() => void (location.hash = "rollcall-count"));
  await shop.rows("views", (rows) => rows.length === 4 && stillOpen(rows) === 2);
});
