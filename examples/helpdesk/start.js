// Starts a Rollcall of its own and the helpdesk, both on loopback. Ctrl-C stops them and deletes their data.
/** @import { AddressInfo, Server } from "node:net" */
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHelpdesk } from "./backend.js";

const builds = ["release", "debug"].map((profile) => join(import.meta.dirname, "../../target", profile, "rollcall"));
const binary = process.env.ROLLCALL_BIN || (builds.find(existsSync) ?? "rollcall");

/** @param {Server} server @param {number} port 0 for any that is free @returns {Promise<string>} its host and port */
async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return `127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`;
}

const probe = createServer();
const address = await listen(probe, 0);
await once(probe.close(), "close");

const url = `http://${address}`;
const [apiKey, secret] = [randomBytes(24).toString("hex"), randomBytes(24).toString("hex")];
const folder = mkdtempSync(join(tmpdir(), "rollcall-helpdesk-"));
// None of your own ROLLCALL_ settings is passed on, so this cannot touch a real database.
const env = {
  PATH: process.env.PATH,
  ROLLCALL_SERVER__LISTEN: address,
  ROLLCALL_SERVER__DATA_DIR: folder,
  ROLLCALL_AUTH__API_KEY: apiKey,
  ROLLCALL_AUTH__TOKEN_SECRET: secret,
  ROLLCALL_LOG__LEVEL: "error",
  // An agent whose laptop dies loses their chats after 6 + 3 = 9 s. With the defaults it takes 75 + 15 = 90 s.
  ROLLCALL_PRESENCE__HEARTBEAT: "2s",
  ROLLCALL_PRESENCE__DOUBT_AFTER: "1s",
  ROLLCALL_PRESENCE__TIMEOUT: "6s",
  ROLLCALL_PRESENCE__GRACE: "3s",
};
const rollcall = spawn(binary, ["serve"], { env, stdio: ["ignore", "ignore", "inherit"] });
rollcall.on("error", ({ message }) => {
  console.error(`Cannot start Rollcall (${message}). Run \`cargo build\`, or set ROLLCALL_BIN.`);
  process.exit(1);
});
rollcall.on("exit", (code) => process.exit(code ?? 1));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(0));
process.on("exit", () => {
  rollcall.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** @param {string} method @param {string} path @param {object} body */
async function setUp(method, path, body) {
  const headers = { Authorization: `Bearer ${apiKey}`, "Content-Type": "application/json" };
  const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response.json();
}

while (!(await fetch(`${url}/readyz`).catch(() => null))?.ok) await sleep(50);
// An agent who waits for a chat touches nothing, and must still get one.
await setUp("PUT", "spaces/default", { name: "Helpdesk", capacity: { chat: 2 }, presence: { idle_takes_work: true } });
const { key } = await setUp("POST", "keys", { name: "Helpdesk", scopes: ["assignments"] });
const helpdesk = await listen(createHelpdesk({ url, key, secret }), Number(process.env.PORT ?? 7656));

console.log(`Customer  http://${helpdesk}/
Agents    http://${helpdesk}/agent.html?name=Ada
          http://${helpdesk}/agent.html?name=Bob
Console   ${url}/#/live?token=${apiKey}

Press Ctrl-C to stop.`);
