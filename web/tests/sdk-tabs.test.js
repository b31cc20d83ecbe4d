// What people and browsers do to tabs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, freeze, sent, startApp, watch } from "./support/app.js";
import { isFirefox, newProfile } from "./support/browser.js";
import { startRelay } from "./support/network.js";
import { startServer, until } from "./support/server.js";

const ended = (items) => items.length && items.every((item) => item.ended_at);

/** A hidden tab at a tenth of the scale, so its minute is six seconds. */
function hide() {
  Object.defineProperty(document, "hidden", { value: true });
  const { setTimeout } = window;
  window.setTimeout = (action, ms = 0) => setTimeout(action, Math.ceil((ms + 1) / 6000) * 6000);
  window.minutes = 0;
  setInterval(() => window.minutes++, 6000);
}

for (const transport of ["websocket", "http"]) {
  test(`${transport}: a hidden tab whose timers fire once a minute is never offline`, async (t) => {
    const server = await startServer(t, { heartbeat: "1500ms", timeout: "7500ms", http_timeout: "15s", grace: "4s" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("ada", { transport, before: hide });
    await tab.waitForFunction(() => window.minutes >= 1);
    relay.cut();
    await tab.waitForFunction(() => window.minutes >= 3);
    const sessions = await server.history("sessions", "ada");
    assert.deepEqual(
      sessions.map((session) => session.ended_at),
      [null],
    );
  });

  test(`${transport}: a reload resumes the session, leaves the old page's rooms, and is not input`, async (t) => {
    const server = await startServer(t, { idle_after: "1s", grace: "20s" });
    const tab = await (await startApp(t, server, { rooms: ["*"] })).open("ada", { transport });
    await tab.evaluate(() => void rollcall.client.join("ticket:7"));
    await (await watch(tab, { room: "ticket:7" })).holds("ada");
    await server.reaches("ada", "idle");
    const [{ session }, { state_since }] = [await connection(tab), await server.presence("ada")];

    await tab.reload();
    assert.equal((await connection(tab, { state: "online" })).session, session);
    await (await watch(tab, { room: "ticket:7" })).holds();
    assert.equal((await server.presence("ada")).state_since, state_since);
  });

  test(`${transport}: leaving the page ends the session without waiting for a timeout`, async (t) => {
    const server = await startServer(t, { timeout: "5m", http_timeout: "5m", grace: "1s" });
    const app = await startApp(t, server);
    await (await app.open("ada", { transport })).goto(`${app.url}/elsewhere`);
    assert.equal((await server.history("sessions", "ada", ended))[0].end_reason, "closed");
  });

  test(`${transport}: logging out ends every tab of this browser, a frozen one too, and no other device`, async (t) => {
    if (isFirefox) return t.skip("BiDi cannot freeze a page");
    const server = await startServer(t, { http_timeout: "5m", grace: "5m" });
    const app = await startApp(t, server);
    const open = () => app.open("ada", { transport });
    const [first, second, frozen] = [await open(), await open(), await open()];
    const phone = await app.open("ada", { transport, profile: await newProfile(t) });
    const thaw = await freeze(frozen);

    await first.evaluate(() => rollcall.client.logout());
    const bob = await app.open("bob", { transport });
    await until("only the phone is left", async () => (await server.presence("ada")).sessions === 1);
    await thaw();
    for (const tab of [first, second, frozen]) await connection(tab, { state: "closed" });
    for (const tab of [phone, bob]) await connection(tab, { state: "online" });
    await server.history("sessions", "ada", (all) => all.filter((one) => one.end_reason === "logout").length >= 3);
    assert.equal((await server.presence("ada")).sessions, 1);
  });
}

test("the back button brings one fresh connection with a fresh token, and no reload", async (t) => {
  if (isFirefox) return t.skip("Firefox reloads a page that had a socket open");
  const server = await startServer(t, { grace: "1s" });
  const app = await startApp(t, server, { rooms: ["back"] });
  const tab = await app.open("ada");
  const team = await watch(tab, { all: true });
  await team.holds("ada");
  // A restored page cannot be driven, so it tells of its watch by joining a room.
  await team.handle.evaluate((team) => {
    addEventListener("pageshow", ({ persisted }) => {
      if (persisted) team.subscribe(({ stale }) => stale || rollcall.client.join("back"));
    });
  });
  await tab.goto(`${app.url}/elsewhere`);
  await server.reaches("ada", "offline");

  await tab.evaluate(() => history.back());
  await until("the restored page's watch is live", async () => (await server.get("online?room=back")).items.length);
  assert.equal(app.tokens, 2);
  assert.equal((await server.get("counts")).connections, 1);
});

test("waking with an expired token brings one fresh connection with a fresh token", async (t) => {
  if (isFirefox) return t.skip("BiDi cannot freeze a page");
  const server = await startServer(t, { grace: "1s" });
  const app = await startApp(t, server, { seconds: 4 });
  const tab = await app.open("ada");
  const thaw = await freeze(tab);
  await server.reaches("ada", "offline");

  app.claims.seconds = 3600;
  await thaw();
  await server.reaches("ada", "active");
  await connection(tab, { state: "online" });
  const [before, after, ...more] = sent(tab, "hello");
  assert.notEqual(after.token, before.token);
  assert.ok(after.idle_ms > 5000, "the sleep is reported as time without input");
  assert.deepEqual(more, []);
});

test("coming back from another app reconnects at once, without waiting for a timer", async (t) => {
  const server = await startServer(t);
  const relay = await startRelay(t, server);
  const app = await startApp(t, relay);
  const tab = await app.open("ada", { before: () => (window.setTimeout = () => 0) });
  relay.cut();
  await connection(tab, { state: "reconnecting" });
  await tab.evaluate(() => {
    for (const type of ["resume", "visibilitychange"]) document.dispatchEvent(new Event(type));
  });
  await connection(tab, { state: "online" });
  assert.deepEqual([app.tokens, relay.handshakes.length], [2, 2]);
});

test("a duplicated tab gets a session of its own", async (t) => {
  const server = await startServer(t);
  const tab = await (await startApp(t, server)).open("ada");
  await tab.reload();
  const { session } = await connection(tab, { state: "online" });
  // Like a duplicate, a window that a page opens starts with a copy of its sessionStorage.
  const [copy] = await Promise.all([tab.waitForEvent("popup"), tab.evaluate(() => void open(location.href))]);
  await copy.waitForLoadState();
  assert.notEqual((await connection(copy, { state: "online" })).session, session);
  await connection(tab, { state: "online", session });
});

test("typing only inside a same-origin frame keeps the user active", async (t) => {
  const server = await startServer(t, { idle_after: "2s" });
  const tab = await (await startApp(t, server)).open("ada");
  await tab.evaluate(() => {
    const frame = Object.assign(document.createElement("iframe"), { srcdoc: '<iframe src="/editor"></iframe>' });
    document.body.append(frame);
  });
  const editor = tab.frameLocator("iframe").frameLocator("iframe").locator("input");
  await editor.focus();
  await server.reaches("ada", "idle");
  await editor.press("a");
  await server.reaches("ada", "active");
});

test("input is throttled, and scripted events are not input", async (t) => {
  const server = await startServer(t, { defaults: true, heartbeat: "2s" });
  const tab = await (await startApp(t, server)).open("ada");
  await tab.evaluate(() => setInterval(() => document.body.dispatchEvent(new Event("input", { bubbles: true })), 50));
  await until("a heartbeat has passed", () => sent(tab, "ping").length >= 2);
  assert.deepEqual(sent(tab, "activity"), []);

  await tab.mouse.move(300, 300, { steps: 60 });
  await until("the input is reported", () => sent(tab, "activity").length);
  assert.ok(sent(tab, "activity").length <= 2 * sent(tab, "ping").length);
});

test("forbidden storage and missing secure-context APIs cost nothing but the resume", async (t) => {
  const server = await startServer(t);
  function restrict() {
    const get = () => {
      throw new DOMException("Forbidden", "SecurityError");
    };
    for (const area of ["localStorage", "sessionStorage"]) Object.defineProperty(window, area, { get });
    delete Navigator.prototype.locks;
  }
  const tab = await (await startApp(t, server)).open("ada", { transport: "http", before: restrict });
  const team = await watch(tab, { all: true });
  await team.holds("ada");
  await server.arrive("bob");
  await team.holds("ada", "bob");
  await tab.evaluate(() => rollcall.client.logout());
  await server.reaches("ada", "offline");
});
