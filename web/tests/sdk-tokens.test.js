// What happens when the app's token route fails.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connection, sent, startApp, watch } from "./support/app.js";
import { startRelay } from "./support/network.js";
import { API_KEY, startServer, token, until } from "./support/server.js";

const ERROR_PAGE = "<html>\n<h1>502 Bad Gateway</h1>\n</html>";
const WRONGLY_SIGNED = token("ada").replace(/[^.]+$/, "A".repeat(43));

/** Gives "ok", or the message that `refresh` rejects with. */
const refresh = (tab) =>
  tab.evaluate(() =>
    rollcall.client.refresh().then(
      () => "ok",
      (error) => error.message,
    ),
  );

/** Makes `getToken` the session's, by connecting once more. */
const useGetToken = (tab, getToken) =>
  tab.evaluate(`void rollcall.connect({ ...rollcall.options, getToken: ${getToken} })`);

/** Gives a function that lists every state other than online that the tab has been in since. */
async function recordBreaks(tab) {
  const breaks = await tab.evaluateHandle(() => {
    const states = [];
    rollcall.client.connection.subscribe(({ state }) => state === "online" || states.push(state));
    return states;
  });
  return () => breaks.jsonValue();
}

async function reconnect(tab, relay) {
  relay.goDown();
  await connection(tab, { state: "reconnecting" });
  relay.comeBack();
  return connection(tab, { state: "online" });
}

for (const transport of ["websocket", "http"]) {
  test(`${transport}: a refresh that gives no good token keeps the connection, and is retried`, async (t) => {
    const server = await startServer(t);
    const app = await startApp(t, server);
    const tab = await app.open("ada", { transport });
    const breaks = await recordBreaks(tab);
    await tab.evaluate(() => void rollcall.client.join("payroll"));

    for (app.broken of [ERROR_PAGE, "", '{"error":"upstream.timed.out"}', "Bad Gateway"]) {
      assert.equal(await refresh(tab), "getToken failed: its answer is not a token", app.broken);
    }
    app.broken = WRONGLY_SIGNED;
    assert.equal(await refresh(tab), "bad token: its signature does not match");
    await tab.evaluate(() => rollcall.client.setStatus("break"));
    assert.equal((await server.presence("ada")).status, "break");

    app.claims.rooms = ["payroll"];
    app.broken = undefined;
    await until("a retry brings the grant", async () => (await server.get("online?room=payroll")).items.length);
    assert.deepEqual(await breaks(), []);
  });

  test(`${transport}: whatever getToken gives or throws, a reconnect resumes with the last good token`, async (t) => {
    const server = await startServer(t, { grace: "6s" });
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("ada", { transport });
    const { session } = await connection(tab);
    const getTokens = [
      `() => ${JSON.stringify(ERROR_PAGE)}`,
      `() => "${WRONGLY_SIGNED}"`,
      `() => ""`,
      `() => undefined`,
      `() => ({ error: "down" })`,
      `() => Promise.reject("down")`,
      `() => new Promise(() => {})`,
    ];
    for (const getToken of getTokens) {
      await useGetToken(tab, getToken);
      assert.equal((await reconnect(tab, relay)).session, session, getToken);
    }
  });

  test(`${transport}: whitespace around a token is trimmed`, async (t) => {
    const tab = await (await startApp(t, await startServer(t))).open("ada", { transport, manual: true });
    await tab.evaluate(
      (padded) => {
        rollcall.client = rollcall.connect({ ...rollcall.options, getToken: () => padded });
      },
      `\n ${token("ada")}\r\n`,
    );
    assert.equal((await connection(tab, { state: "online" })).user, "ada");
  });

  test(`${transport}: an observer may use the API key, and keeps it past a line of error text`, async (t) => {
    const server = await startServer(t);
    const relay = await startRelay(t, server);
    const tab = await (await startApp(t, relay)).open("wall", { transport, observe: true, manual: true });
    await tab.evaluate((key) => {
      rollcall.client = rollcall.connect({ ...rollcall.options, getToken: () => key });
    }, API_KEY);
    await connection(tab, { state: "online" });

    for (const text of ["Bad Gateway", "网关错误"]) {
      await useGetToken(tab, `() => "${text}"`);
      assert.notEqual(await refresh(tab), "ok", text);
      await reconnect(tab, relay);
    }
    await server.arrive("bob");
    await (await watch(tab, { all: true })).holds("bob");
  });

  test(`${transport}: a good token of another user moves the tab to that user`, async (t) => {
    const tab = await (await startApp(t, await startServer(t))).open("ada", { transport });
    await useGetToken(tab, `() => "${token("bob")}"`);
    assert.equal(await refresh(tab), "ok");
    await connection(tab, { state: "online", user: "bob" });
  });
}

for (const [fault, bodyFor] of Object.entries({ "an error page": () => ERROR_PAGE, "the old token": (old) => old })) {
  test(`websocket: a renewal that gives ${fault} is retried before the token expires`, async (t) => {
    const app = await startApp(t, await startServer(t), { seconds: 6 });
    const tab = await app.open("ada");
    const breaks = await recordBreaks(tab);
    app.broken = bodyFor(sent(tab, "hello")[0].token);
    await until("two renewals have failed", () => app.tokens >= 3);

    app.broken = undefined;
    await until("the socket gets a new token", () => sent(tab, "refresh").length);
    assert.deepEqual([await breaks(), sent(tab, "hello").length], [[], 1]);
  });
}

test("http: an expired token is replaced once getToken works again, whatever code its errors had", async (t) => {
  const app = await startApp(t, await startServer(t), { seconds: 0 });
  const tab = await app.open("ada", { transport: "http" });
  const { session } = await connection(tab);
  await useGetToken(tab, `() => Promise.reject(Object.assign(new Error("Forbidden"), { code: 403 }))`);
  await connection(tab, { state: "reconnecting" });

  await useGetToken(tab, "rollcall.options.getToken");
  assert.equal((await connection(tab, { state: "online" })).session, session);
});
