// What networks do to connections.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, startApp, watch } from "./support/app.js";
import { startRelay } from "./support/network.js";
import { startServer, until } from "./support/server.js";

test("a socket that dies without a word is noticed, and its watches and rooms are restored", async (t) => {
  const server = await startServer(t, { timeout: "1m", http_timeout: "5m" });
  const relay = await startRelay(t, server);
  const tab = await (await startApp(t, relay, { rooms: ["*"] })).open("ada");
  const leave = await server.arrive("bob");
  const [team, here] = [await watch(tab, { all: true }), await watch(tab, { room: "new" })];
  const old = await tab.evaluateHandle(() => rollcall.client.join("old"));
  await (await watch(tab, { room: "old" })).holds("ada");
  await team.holds("ada", "bob");
  await team.handle.evaluate((team) => team.subscribe(({ stale }) => (window.wasStale ||= stale)));
  const { session } = await connection(tab);

  relay.swallow();
  await leave();
  await old.evaluate((old) => void (old.leave(), rollcall.client.join("new")));
  await team.holds("ada");
  await here.holds("ada");
  assert.deepEqual((await server.get("online?room=old")).items, []);
  assert.ok(await tab.evaluate(() => window.wasStale));
  await connection(tab, { state: "online", session });
});

for (const transport of ["websocket", "http"]) {
  test(`${transport}: a session resumed after a restart has each room's latest meta, and its watches' fields`, async (t) => {
    const server = await startServer(t, { timeout: "5m", http_timeout: "5m", grace: "2m" });
    const tab = await (await startApp(t, server, { rooms: ["*"] })).open("ada", { transport });
    const { session } = await connection(tab);
    const rooms = await tab.evaluateHandle(() => ["a", "b"].map((name) => rollcall.client.join(name, { caret: 0 })));
    const [a, b] = [await watch(tab, { room: "a" }, { fields: ["meta"] }), await watch(tab, { room: "b" })];
    const shows = (roster, caret) =>
      until(`the caret is at ${caret}`, async () => (await roster.holds("ada"))[0].meta?.caret === caret);
    await rooms.evaluate(([a]) => a.update({ caret: 1 }));
    await shows(a, 1);
    await shows(b, 0);

    await server.stop();
    await connection(tab, { state: "reconnecting" });
    await rooms.evaluate(([, b]) => b.update({ caret: 2 }));
    await server.start();
    // A long grace means long delays between retries, and this event cuts them short.
    await tab.evaluate(() => dispatchEvent(new Event("online")));
    assert.equal((await connection(tab, { state: "online" })).session, session);
    await shows(a, 1);
    await shows(b, 2);
    assert.deepEqual(await a.holds("ada"), [{ user: "ada", meta: { caret: 1 } }]);
  });
}

test("with sockets blocked it falls back to HTTP, and moves the same session back later", async (t) => {
  const server = await startServer(t, { http_timeout: "5m" });
  const relay = await startRelay(t, server);
  relay.blockSockets = true;
  const tab = await (await startApp(t, relay, { rooms: ["*"] })).open("ada");
  const { session } = await connection(tab, { transport: "http" });
  await tab.evaluate(() => void rollcall.client.join("ticket:7"));
  const [team, here] = [await watch(tab, { all: true }), await watch(tab, { room: "ticket:7" })];
  await here.holds("ada");

  relay.blockSockets = false;
  await connection(tab, { transport: "websocket", session });
  await server.arrive("bob");
  await team.holds("ada", "bob");
  await here.holds("ada");
  assert.equal((await server.history("sessions", "ada")).length, 1);
});

test("seven tabs on the fallback all work over HTTP/1.1, and so do the page's own requests", async (t) => {
  const server = await startServer(t, { heartbeat: "1s", http_timeout: "5m" });
  const app = await startApp(t, server);
  const tabs = [];
  while (tabs.length < 7) {
    const tab = await app.open("ada", { transport: "http" });
    tabs.push({ tab, rosters: [await watch(tab, { all: true }), await watch(tab, { users: ["ada", "bob"] })] });
  }
  await server.arrive("bob");
  for (const { tab, rosters } of tabs) {
    await rosters[0].holds("ada", "bob");
    await until("bob is active", async () => (await rosters[1].holds("ada", "bob")).every((user) => user.since));
    assert.ok(
      await tab.evaluate(
        async () => (await fetch(`${rollcall.options.url}/sdk/rollcall.js`, { cache: "no-store" })).ok,
      ),
    );
  }
  assert.equal((await server.presence("ada")).sessions, 7);
});

test("restoring the most watches and rooms allowed stays within the server's frame rate", async (t) => {
  const server = await startServer(t);
  const relay = await startRelay(t, server);
  const tab = await (await startApp(t, relay, { rooms: ["*"] })).open("ada", { manual: true });
  await tab.evaluate(() => {
    const client = (rollcall.client = rollcall.connect(rollcall.options));
    for (let room = 0; room < 64; room++) client.join(`room:${room}`);
    window.rosters = Array.from({ length: 32 }, (_, room) => client.watch({ room: `room:${2 * room + 1}` }));
  });
  await tab.waitForFunction(() => window.rosters.every((roster) => roster.getSnapshot().users.length === 1));
  assert.equal(relay.handshakes.length, 1);
});

test("a cursor that moves through a stall of the network does not get its socket closed", async (t) => {
  const server = await startServer(t, { heartbeat: "15s", timeout: "5m", http_timeout: "5m" });
  const relay = await startRelay(t, server);
  const tab = await (await startApp(t, relay, { rooms: ["*"] })).open("ada");
  const room = await tab.evaluateHandle(() => rollcall.client.join("board", { moves: 0 }));
  const shows = (moves) =>
    until(`${moves} moves`, async () => (await server.get("online?room=board")).items[0]?.meta.moves === moves);
  await shows(0);

  const resume = relay.stall();
  // At least two seconds of moves, and more than the server takes in a burst.
  await room.evaluate(async (room) => {
    for (let moves = 1; moves <= 100; moves++) {
      room.update({ moves });
      await new Promise((moved) => setTimeout(moved, 20));
    }
  });
  resume();
  await shows(100);
  assert.equal(relay.handshakes.length, 1);
});

test("a proxy's 403 is an outage and not a kick", async (t) => {
  const tab = await (await startApp(t, await startServer(t))).open("ada", { transport: "http" });
  const { session } = await connection(tab);
  const headers = { "Access-Control-Allow-Origin": "*" };
  await tab.route("**/v1/heartbeat", (route) => route.fulfill({ status: 403, headers, body: "Blocked" }));
  await connection(tab, { state: "reconnecting" });
  const message = await tab.evaluate(() => rollcall.client.connection.getSnapshot().error.message);
  assert.equal(message, "The request failed with status 403");

  await tab.unrouteAll();
  assert.equal((await connection(tab, { state: "online" })).session, session);
});
