// Patches, messages and one's own presence, on each transport.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { connection, startApp, watch } from "./support/app.js";
import { startRelay } from "./support/network.js";
import { startServer, until } from "./support/server.js";

const AN_HOUR_MS = 3_600_000;

/** Joins the room `board` as `window.room`, and collects its messages and the client's errors. */
const enter = (tab, meta) =>
  tab.evaluate((meta) => {
    Object.assign(window, { heard: [], errors: [], room: rollcall.client.join("board", meta) });
    window.room.onMessage(({ from, data }) => window.heard.push(`${from} ${data}`));
    rollcall.client.onError(({ code, room }) => window.errors.push(`${room} ${code}`));
  }, meta);

const patch = (tab, ...given) => tab.evaluate((given) => window.room.patch(...given), given);
const send = (tab, data) => tab.evaluate((data) => window.room.send(data), data);

const becomes = (probe, wanted) =>
  until(`it is ${JSON.stringify(wanted)}`, async () => isDeepStrictEqual(await probe(), wanted));

for (const transport of ["websocket", "http"]) {
  test(`${transport}: patches merge, and timed keys go with their time or their connection`, async (t) => {
    const server = await startServer(t, { grace: "1m", http_timeout: "5m" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay, { rooms: ["board"] })).open("ada", { transport });
    const meta = async () => (await server.get("online?room=board")).items[0]?.meta;
    await enter(tab, { colour: "red", page: 1 });
    await tab.evaluate((ttlMs) => {
      for (let x = 0; x < 500; x++) window.room.patch({ x }, { ttlMs });
      window.room.patch({ page: null, colour: undefined });
      window.room.patch({ note: "é".repeat(600) });
      window.room.update({ draft: "x".repeat(20_000) });
      window.room.patch({ typing: true }, { ttlMs: 1500 });
      rollcall.client.join("board").leave();
    }, AN_HOUR_MS);
    await becomes(meta, { colour: "red", x: 499, typing: true });
    await becomes(meta, { colour: "red", x: 499 });
    assert.deepEqual(await tab.evaluate(() => window.errors), ["board limit", "board limit"]);
    await assert.rejects(patch(tab, { typing: true }, { ttlMs: "3s" }), /ttlMs/);
    await assert.rejects(patch(tab, "typing"), /an object/);
    await assert.rejects(
      tab.evaluate(() => rollcall.client.join("")),
      /name/,
    );

    relay.goDown();
    await connection(tab, { state: "reconnecting" });
    await patch(tab, { page: 2 });
    relay.comeBack();
    await becomes(meta, { colour: "red", page: 2 });

    await patch(tab, { x: 1 }, { ttlMs: AN_HOUR_MS });
    await becomes(meta, { colour: "red", page: 2, x: 1 });
    await tab.evaluate(() => rollcall.client.close());
    await becomes(meta, { colour: "red", page: 2 });
  });

  test(`${transport}: each tab has its own meta, and hears the others' messages once and in order`, async (t) => {
    const server = await startServer(t);
    const app = await startApp(t, server, { rooms: ["board"] });
    const [tab, other] = [await app.open("ada", { transport }), await app.open("ada", { transport: "websocket" })];
    await enter(tab, 1);
    await enter(other, 2);
    const here = await watch(tab, { room: "board" }, { fields: ["sessions"] });
    const ids = [(await connection(tab)).session, (await connection(other)).session];
    const sessions = ids.map((id, index) => ({ id, meta: index + 1 }));
    await becomes(async () => (await here.snapshot()).users, [{ user: "ada", sessions }]);

    // A message that is sent before its listener's watch has started is missed.
    for (const [from, to] of [
      [tab, other],
      [other, tab],
    ]) {
      await until("a message arrives", () => send(from, "hello").then(() => to.evaluate(() => window.heard.length)));
    }
    const burst = await tab.evaluate(() => Promise.all([1, 2, "x".repeat(20_000), 3].map(window.room.send)));
    assert.deepEqual(burst, [true, true, false, true]);
    await send(other, 4);
    await send(other, 5);
    const heard = (tab) => tab.evaluate(() => window.heard.filter((text) => text !== "ada hello"));
    await becomes(() => heard(other), ["ada 1", "ada 2", "ada 3"]);
    await becomes(() => heard(tab), ["ada 4", "ada 5"]);

    assert.equal(await tab.evaluate(() => rollcall.client.join("payroll").send(1)), false);
    assert.equal(await tab.evaluate(() => window.errors[0]), "board limit");
  });

  test(`${transport}: me follows the user's true presence and assignments, for a guest too`, async (t) => {
    const server = await startServer(t);
    const app = await startApp(t, server);
    const user = "cn=ada,dc=example";
    const tab = await app.open(user, { transport });
    await tab.evaluate(() => rollcall.client.me.subscribe((me) => (window.me = me)));
    const me = () => tab.evaluate(() => window.me && [window.me.state, window.me.status, window.me.assignments.length]);
    await becomes(me, ["active", "available", 0]);
    await server.call("POST", "assignments", { id: "7", channel: "chat" });
    await tab.evaluate(() => rollcall.client.setStatus("invisible"));
    await becomes(me, ["active", "invisible", 1]);
    const { items: usual } = await server.get("statuses");
    await server.call("PUT", "statuses/training", { self_set: false });
    assert.deepEqual(await tab.evaluate(() => rollcall.client.statuses()), usual);
    await tab.evaluate(() => rollcall.client.logout());
    await becomes(me, null);

    app.claims.role = "guest";
    const guest = await app.open("gus", { transport });
    await becomes(() => guest.evaluate(() => rollcall.client.me.getSnapshot()?.status), "available");
    assert.deepEqual(await guest.evaluate(() => rollcall.client.statuses()), []);
  });
}

test("a message listener that is one watch too many is reported", async (t) => {
  const tab = await (await startApp(t, await startServer(t), { rooms: ["board"] })).open("ada");
  const reason = await tab.evaluate(() => {
    for (let number = 0; number < 32; number++) rollcall.client.watch({ department: `${number}` });
    rollcall.client.join("board").onMessage(() => {});
    return new Promise((resolve) => rollcall.client.onError(({ message }) => resolve(message)));
  });
  assert.match(reason, /32 watches/);
});

test("over HTTP, messages take their streams from rosters, which poll instead", async (t) => {
  const server = await startServer(t);
  const app = await startApp(t, server, { rooms: ["*"] });
  const [tab, other] = [await app.open("ada", { transport: "http" }), await app.open("bob", { transport: "http" })];
  const rooms = ["a", "b", "c", "d"];
  const rosters = [];
  for (const room of rooms.slice(1)) rosters.push(await watch(tab, { room }));
  await until("the rosters have every stream", () =>
    tab.evaluate(async () => (await navigator.locks.query()).held.length === 3),
  );
  await tab.evaluate((rooms) => {
    window.heard = new Set();
    for (const name of rooms) rollcall.client.join(name).onMessage(({ room }) => window.heard.add(room));
  }, rooms);
  await until("every room is heard", async () => {
    await other.evaluate((rooms) => Promise.all(rooms.map((name) => rollcall.client.join(name).send(1))), rooms);
    return tab.evaluate(() => window.heard.size === 4);
  });
  for (const roster of rosters) await becomes(async () => (await roster.snapshot()).users.length, 2);
});
