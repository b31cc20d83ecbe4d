// The cases that take a real minute, at the stock timings. They wait side by side.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { connection, sent, startApp, watch } from "./support/app.js";
import { names, openConsole, reads } from "./support/console.js";
import { startNginx, startRelay } from "./support/network.js";
import { startServer, until } from "./support/server.js";

describe("at the stock timings", { concurrency: true }, () => {
  test("behind nginx at /presence/ sockets stay up, streams flow and the console works", async (t) => {
    const server = await startServer(t, { defaults: true });
    const nginx = await startNginx(t, server);
    const app = await startApp(t, nginx);
    const [onSocket, onHttp] = [await app.open("ada"), await app.open("bob", { transport: "http" })];
    let streams = 0;
    onHttp.on("request", (request) => (streams += request.method() === "GET" && request.url().includes("/stream")));
    const rosters = [await watch(onSocket, { all: true }), await watch(onHttp, { all: true })];
    const live = await openConsole(t, nginx, "live");

    // Five heartbeats outlast the minute after which nginx drops a silent connection.
    await until("75 s have passed", () => sent(onSocket, "ping").length >= 5, 120);
    await server.arrive("cy");
    for (const roster of rosters) await roster.holds("ada", "bob", "cy");
    await reads(names(live), ["ada", "bob", "cy"]);
    await connection(onSocket, { transport: "websocket" });
    assert.deepEqual([sent(onSocket, "hello").length, streams], [1, 1]);
  });

  test("when the server is away for 60 s, retries are jittered and below the grace, so periods survive", async (t) => {
    const server = await startServer(t, { defaults: true });
    const app = await startApp(t, await startRelay(t, server));
    const tab = await app.open("ada");
    const { session } = await connection(tab);
    const attempts = [];
    tab.on("websocket", () => attempts.push(Date.now()));
    await server.history("periods", "ada");

    await server.stop();
    await until("a minute of retries", () => attempts.at(-1) - attempts[0] > 60_000, 120);
    const gaps = attempts.slice(5).map((at, index) => at - attempts[index + 4]);
    assert.ok(Math.max(...gaps) < 15_000, `${gaps}`);
    assert.ok(Math.max(...gaps) > 1.3 * Math.min(...gaps), `${gaps}`);
    assert.ok(app.tokens < attempts.length / 2, "retries share tokens");

    await server.start();
    await connection(tab, { state: "online", session });
    await tab.evaluate(() => rollcall.client.logout());
    const periods = await server.history("periods", "ada", (all) => all.every((period) => period.ended_at));
    assert.equal(periods.length, 1);
    assert.ok(periods[0].online_seconds > 60);
  });
});
