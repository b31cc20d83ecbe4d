// What an agent's page learns of its assignments, and does with them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, startApp } from "./support/app.js";
import { startRelay } from "./support/network.js";
import { startServer, until } from "./support/server.js";

/** No heartbeat comes within a test, so whatever a page learns, it learns without one. */
const SLOW = { heartbeat: "5m", timeout: "20m", http_timeout: "20m", grace: "1m" };

const offer = (server, id, more) =>
  server.call("POST", "assignments", { id, channel: "chat", accept_within_seconds: 60, ...more });

const listen = (tab) =>
  tab.evaluate(() => {
    rollcall.steps = [];
    rollcall.client.onAssignment(({ id, state, end_reason }) => rollcall.steps.push(`${id} ${end_reason ?? state}`));
  });

const openIn = (tab) => tab.evaluate(() => rollcall.client.assignments.getSnapshot().map(({ id }) => id));

/** Waits until each tab has heard just these steps since the last call. */
async function hear(tabs, ...steps) {
  for (const tab of tabs) {
    await until(`${steps} is heard`, () => tab.evaluate((count) => rollcall.steps.length >= count, steps.length));
    assert.deepEqual(await tab.evaluate(() => rollcall.steps.splice(0)), steps);
  }
}

const act = (tab, verb, id) =>
  tab.evaluate(([verb, id]) => rollcall.client[verb](id).catch(({ code }) => code), [verb, id]);

test("every tab hears each step once, on either transport, and a page that does not listen asks nothing", async (t) => {
  const server = await startServer(t, SLOW);
  const app = await startApp(t, server);
  const asked = [];
  app.profile.on(
    "request",
    (request) => /\/v1\/(events|assignments)\?/.test(request.url()) && asked.push(request.url()),
  );
  const reader = await app.open("ada", { transport: "http", takesWork: false });
  const socket = await app.open("ada", { takesWork: false });
  assert.equal((await server.presence("ada")).available, false);
  const http = await app.open("ada", { transport: "http" });
  assert.deepEqual(asked, []);
  const tabs = [reader, socket, http];
  for (const tab of tabs) await listen(tab);

  const id = "ticket/7?";
  await offer(server, id);
  await hear(tabs, `${id} offered`);
  await act(http, "accept", id);
  assert.equal(await act(socket, "decline", id), 409);
  await hear(tabs, `${id} accepted`);
  await act(http, "complete", id);
  assert.deepEqual(await openIn(http), []);
  await hear(tabs, `${id} completed`);

  // The tab that read the feed goes, and the same id comes again.
  await tabs.shift().close();
  await offer(server, id);
  await hear(tabs, `${id} offered`);
  await act(socket, "decline", id);
  await hear(tabs, `${id} declined`);
  assert.equal(await act(http, "accept", id), 409);
});

test("after an outage, what ended meanwhile is gone with its reason, and the rest is not told again", async (t) => {
  const server = await startServer(t, { heartbeat: "300ms", grace: "10s" });
  await server.call("PUT", "spaces/default", { capacity: { chat: 2 } });
  const relay = await startRelay(t, server);
  const app = await startApp(t, relay);
  const tabs = [await app.open("ada", { transport: "websocket" }), await app.open("ada", { transport: "http" })];
  for (const tab of tabs) await listen(tab);
  await offer(server, "kept", { accept_within_seconds: undefined });
  await offer(server, "moved");
  await hear(tabs, "kept accepted", "moved offered");

  await server.arrive("bob");
  relay.goDown();
  for (const tab of tabs) await connection(tab, { state: "reconnecting" });
  await server.call("POST", "assignments/moved/decline");
  await offer(server, "moved", { exclude: ["ada"] });
  relay.comeBack();
  for (const tab of tabs) {
    await connection(tab, { state: "online" });
    assert.deepEqual(await openIn(tab), ["kept"]);
  }
  await hear(tabs, "moved declined");
});
