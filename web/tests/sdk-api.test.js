// The SDK's calls, on each transport.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, sent, startApp, watch } from "./support/app.js";
import { startServer, until } from "./support/server.js";

for (const transport of ["websocket", "http"]) {
  test(`${transport}: rosters, counts and statuses follow the server`, async (t) => {
    const server = await startServer(t, { http_timeout: "5m" });
    const app = await startApp(t, server, { department: "support" });
    const tab = await app.open("ada", { transport, device: "Laptop" });
    const team = await watch(tab, { department: "support" });
    const named = await watch(tab, { users: ["bob"] });
    const counts = await watch(tab, { all: true }, { counts: true });
    assert.deepEqual((await team.holds("ada"))[0].devices, ["Laptop"]);

    const leave = await server.arrive("bob", { department: "support" });
    await team.holds("ada", "bob");
    await until("two are counted", async () => (await counts.snapshot()).counts?.users === 2);
    await leave();
    await team.holds("ada");
    await until("bob is shown offline", async () => (await named.holds("bob"))[0].state === "offline");

    await tab.evaluate(() => rollcall.client.setStatus("break", { text: "Lunch" }));
    await until("the status is seen", async () => (await team.holds("ada"))[0].status_text === "Lunch");
    await assert.rejects(
      tab.evaluate(() => rollcall.client.setStatus("nonsense")),
      /nonsense/,
    );
  });

  test(`${transport}: each watch gets the fields that it names`, async (t) => {
    const server = await startServer(t, { http_timeout: "5m" });
    const tab = await (await startApp(t, server, { name: "Ada" })).open("ada", { transport });
    const named = await watch(tab, { all: true }, { fields: ["name"] });
    const bare = await watch(tab, { all: true }, { fields: [] });
    const whole = await watch(tab, { all: true });
    const ada = { user: "ada", name: "Ada" };
    assert.deepEqual(await named.holds("ada"), [ada]);
    assert.deepEqual(await bare.holds("ada"), [{ user: "ada" }]);
    assert.equal((await whole.holds("ada"))[0].sessions, 1);

    // Without `state`, a roster must still lose a user who goes offline.
    const leave = await server.arrive("bob", { name: "Bob" });
    assert.deepEqual(await named.holds("ada", "bob"), [ada, { user: "bob", name: "Bob" }]);
    await leave();
    await named.holds("ada");

    const unknown = await watch(tab, { all: true }, { fields: ["age"] });
    const reason = () => unknown.handle.evaluate((roster) => roster.getSnapshot().error?.message);
    assert.match(await until("the watch is refused", reason), /"age"/);
    await whole.holds("ada");
  });

  test(`${transport}: rooms carry meta, and one that is refused costs nothing else`, async (t) => {
    const server = await startServer(t);
    const app = await startApp(t, server, { rooms: ["ticket:*"] });
    const tab = await app.open("ada", { transport });
    const here = await watch(tab, { room: "ticket:7" });
    const room = await tab.evaluateHandle(() => rollcall.client.join("ticket:7", { typing: false }));
    assert.deepEqual((await here.holds("ada"))[0].meta, { typing: false });

    const refusal = await tab.evaluate(
      () => new Promise((heard) => (rollcall.client.onError((e) => heard(e.room)), rollcall.client.join("payroll"))),
    );
    assert.equal(refusal, "payroll");
    const payroll = await watch(tab, { room: "payroll" });
    await until("the watch is refused", async () => (await payroll.snapshot()).error);

    await room.evaluate((room) => Array.from({ length: 500 }, (_, caret) => room.update({ caret })));
    await until("the last meta wins", async () => (await here.holds("ada"))[0].meta.caret === 499);
    await room.evaluate((room) => room.leave());
    await here.holds();

    app.claims.rooms.push("payroll");
    await tab.evaluate(() => rollcall.client.refresh());
    await payroll.holds("ada");
    assert.equal((await server.history("sessions", "ada")).length, 1);
  });

  test(`${transport}: tokens are renewed without a break`, async (t) => {
    const server = await startServer(t);
    // Over HTTP a token is renewed once it is refused, after the server's five seconds of leeway.
    const app = await startApp(t, server, { seconds: transport === "http" ? 0 : 3 });
    const tab = await app.open("ada", { transport });
    const first = await connection(tab);
    await until("two renewals", () => app.tokens >= 3);
    assert.equal((await connection(tab, { state: "online" })).session, first.session);
    assert.ok(sent(tab, "hello").length <= 1);
  });

  test(`${transport}: a kick closes the client for good`, async (t) => {
    const server = await startServer(t);
    const tab = await (await startApp(t, server)).open("ada", { transport });
    await server.call("POST", "users/ada/disconnect");
    await connection(tab, { state: "closed", code: transport === "http" ? 403 : 4403 });
    assert.equal((await server.presence("ada")).state, "offline");
  });

  test(`${transport}: an observer sees and is not seen`, async (t) => {
    const server = await startServer(t, { http_timeout: "5m" });
    const tab = await (await startApp(t, server, { role: "viewer" })).open("wall", { transport, observe: true });
    await server.arrive("bob");
    await (await watch(tab, { all: true })).holds("bob");
  });

  test(`${transport}: notices reach their listeners, even past one that throws`, async (t) => {
    const server = await startServer(t);
    const tab = await (await startApp(t, server)).open("ada", { transport });
    await tab.evaluate(() => {
      addEventListener("error", (event) => event.preventDefault());
      rollcall.client.onNotice(() => JSON.parse("{"));
      rollcall.client.onNotice((notice) => (window.notice = notice));
    });
    await server.call("POST", "notices", { scope: { all: true }, text: "Fire drill", data: { floor: 2 } });
    const notice = await until("the notice", () => tab.evaluate(() => window.notice));
    assert.deepEqual(notice, { text: "Fire drill", data: { floor: 2 } });
  });
}

test("clients share a session, which lasts until the last of them closes", async (t) => {
  const server = await startServer(t);
  const tab = await (await startApp(t, server)).open("ada");
  const team = await watch(tab, { all: true });
  await team.holds("ada");
  await tab.evaluate(() => {
    const second = rollcall.connect(rollcall.options);
    second.watch({ all: true });
    second.close();
    second.close();
  });
  await server.arrive("bob");
  await team.holds("ada", "bob");
  assert.deepEqual([sent(tab, "hello").length, sent(tab, "watch").length], [1, 1]);
  await tab.evaluate(() => rollcall.client.close());
  await server.reaches("ada", "offline");
});

test("a failing getToken is asked again, and one that gives null closes the client", async (t) => {
  const tab = await (await startApp(t, await startServer(t))).open("ada", { manual: true });
  await tab.evaluate(() => {
    const answers = [() => Promise.reject(new Error("down")), () => "garbage", rollcall.options.getToken, () => null];
    rollcall.client = rollcall.connect({ ...rollcall.options, getToken: () => answers.shift()() });
  });
  await connection(tab, { state: "online" });
  await tab.evaluate(() => rollcall.client.refresh());
  await connection(tab, { state: "closed" });
});

test("watches that name the same fields in another order share one on the server", async (t) => {
  const tab = await (await startApp(t, await startServer(t))).open("ada");
  const lists = [["state", "name"], ["name", "user", "state", "name"], ["name"]];
  for (const fields of lists) await (await watch(tab, { all: true }, { fields })).holds("ada");
  await until("the last watch is sent", () => sent(tab, "watch").at(-1)?.fields.length === 2);
  assert.deepEqual(
    sent(tab, "watch").map(({ fields }) => `${fields}`),
    ["name,state,user", "name,user"],
  );
});
