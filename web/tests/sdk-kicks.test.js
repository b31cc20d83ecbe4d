// A kick keeps out a tab that reconnects by itself, and not a user who comes back on purpose.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, sent, startApp } from "./support/app.js";
import { startRelay } from "./support/network.js";
import { startServer } from "./support/server.js";

const KICKED = { websocket: 4403, http: 403 };

const kick = (server) => server.call("POST", "users/ada/disconnect");

/** Without timers a tab neither sends heartbeats nor reconnects, so it does not learn of a kick. */
const stopTimers = () => (window.setTimeout = () => 0);

async function assertOut(server, tab, transport) {
  await connection(tab, { state: "closed", code: KICKED[transport] });
  assert.equal((await server.presence("ada")).state, "offline");
}

async function assertBackIn(server, tab, oldSession) {
  assert.notEqual((await connection(tab, { state: "online" })).session, oldSession);
  assert.equal((await server.presence("ada")).sessions, 1);
}

for (const transport of ["websocket", "http"]) {
  test(`${transport}: a reload gets in after a kick that the old page never heard of`, async (t) => {
    const server = await startServer(t, { grace: "1m" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("ada", { transport, before: stopTimers });
    const { session } = await connection(tab);
    relay.cut();
    await kick(server);
    await tab.reload();
    await assertBackIn(server, tab, session);
  });

  test(`${transport}: a new connect gets in after a kick`, async (t) => {
    const server = await startServer(t, { grace: "1m" });
    const tab = await (await startApp(t, server)).open("ada", { transport });
    const { session } = await connection(tab);
    await tab.evaluate(() => rollcall.client.close());
    await kick(server);
    await tab.evaluate(() => void (rollcall.client = rollcall.connect(rollcall.options)));
    await assertBackIn(server, tab, session);
  });

  test(`${transport}: a session that a reload resumed is kicked like any other`, async (t) => {
    const server = await startServer(t, { grace: "1m" });
    const tab = await (await startApp(t, server)).open("ada", { transport });
    const { session } = await connection(tab);
    await tab.reload();
    await connection(tab, { state: "online", session });
    await kick(server);
    await assertOut(server, tab, transport);
  });

  test(`${transport}: a reload does not let a disabled user in`, async (t) => {
    const server = await startServer(t, { grace: "1m" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("ada", { transport, before: stopTimers });
    relay.cut();
    await server.call("PUT", "users/ada", { enabled: false });
    await tab.reload();
    await assertOut(server, tab, transport);
  });
}

test("http: a tab that is kicked while offline stays out when the network returns", async (t) => {
  const server = await startServer(t, { grace: "1m" });
  const relay = await startRelay(t, server);
  const tab = await (await startApp(t, relay)).open("ada", { transport: "http" });
  relay.goDown();
  await connection(tab, { state: "reconnecting" });
  await kick(server);
  relay.comeBack();
  await assertOut(server, tab, "http");
});

for (const transport of ["websocket", "http"]) {
  test(`${transport}: a tab whose session ended before the kick stays out too, until it is reloaded`, async (t) => {
    const server = await startServer(t, { http_timeout: "3s", grace: "1s" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("ada", { transport });
    const { session } = await connection(tab);
    relay.goDown();
    await server.history("sessions", "ada", ([only]) => only?.ended_at);
    await kick(server);
    relay.comeBack();
    await assertOut(server, tab, transport);

    await tab.reload();
    await assertBackIn(server, tab, session);
  });
}

test("websocket: a tab that is kicked while offline stays out when the network returns, until it is reloaded", async (t) => {
  const server = await startServer(t, { grace: "1m" });
  const relay = await startRelay(t, server);
  const tab = await (await startApp(t, relay)).open("ada", { transport: "websocket" });
  const { session } = await connection(tab);
  relay.goDown();
  await connection(tab, { state: "reconnecting" });
  await kick(server);
  relay.comeBack();
  await assertOut(server, tab, "websocket");
  assert.deepEqual(
    sent(tab, "hello").map((hello) => hello.session),
    [undefined, session],
  );

  await tab.reload();
  await assertBackIn(server, tab, session);
});
