// The SDK without a page: in a Node process, and in a worker.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { connect } from "../sdk/rollcall.js";
import { startApp } from "./support/app.js";
import { startServer, token } from "./support/server.js";

/** With timers this long, a process that a closed client kept alive would outlast the test. */
const SLOW = { heartbeat: "10m", timeout: "1h", http_timeout: "1h" };

// Node 20 has WebSocket only behind a flag. Without it the SDK falls back to HTTP, as it must wherever there is none.
for (const [transport, flag] of [
  ["websocket", "--experimental-websocket"],
  ["http", "--no-experimental-websocket"],
]) {
  test(`${transport}: one Node process is two users, and exits once they have closed`, async (t) => {
    const server = await startServer(t, SLOW);
    const tokens = ["ada", "bot"].map((user) => token(user, { rooms: ["board"] }));
    const script = join(import.meta.dirname, "support/two-users.js");
    const { stdout } = await promisify(execFile)(process.execPath, [flag, script, server.url, ...tokens], {
      timeout: 60_000,
    });
    const message = { room: "board", from: "bot", data: "Hello" };
    assert.deepEqual(JSON.parse(stdout), { transport, here: ["ada", "bot"], message, status: "busy" });
    await server.reaches("bot", "offline");
  });
}

test("a relative address is refused where there is no page to resolve it", () => {
  assert.throws(() => connect({ url: "/presence", getToken: () => null, headless: true }), /must begin with http/);
});

test("a worker keeps its user online", async (t) => {
  const server = await startServer(t);
  const tab = await (await startApp(t, server)).open("ada", { manual: true });
  const source = `import { connect } from "${server.url}/sdk/rollcall.js";
    const client = connect({ url: "${server.url}", getToken: () => "${token("ada")}", headless: true });
    client.me.subscribe((me) => postMessage([me.state, client.connection.getSnapshot().transport]));`;
  const told = await tab.evaluate((source) => {
    const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
    return new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => reject(new Error(message));
    });
  }, source);
  assert.deepEqual(told, ["active", "websocket"]);
});
