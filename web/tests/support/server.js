// Starts the real binary on loopback, and talks to it as a host app's backend would.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const BINARY = resolve(process.env.ROLLCALL_BIN ?? join(import.meta.dirname, "../../../target/debug/rollcall"));
export const API_KEY = "browser-tests-api-key-0123456789abcdef";
const SECRET = "browser-tests-token-secret-0123456789abcdef";

const BRISK = { heartbeat: "500ms", timeout: "20s", http_timeout: "30s", grace: "4s" };

/** The first truthy value of `probe`. */
export async function until(what, probe, seconds = 30) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const value = await probe();
    if (value) return value;
    assert.ok(Date.now() < deadline, `not within ${seconds} s: ${what}`);
    await sleep(50);
  }
}

const cleanUps = new WeakMap();

/** As `t.after`, but last in, first out, and past a failure: node:test would skip the rest, and never exit. */
export function cleanUp(t, action) {
  if (cleanUps.has(t)) return void cleanUps.get(t).unshift(action);
  cleanUps.set(t, [action]);
  t.after(async () => {
    const failures = [];
    for (const next of cleanUps.get(t)) await (async () => next())().catch((error) => failures.push(error));
    if (failures.length) throw failures[0];
  });
}

export function token(sub, { seconds = 3600, ...claims } = {}) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const iat = Math.floor(Date.now() / 1000);
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ sub, iat, exp: iat + seconds, ...claims })}`;
  return `${signed}.${createHmac("sha256", SECRET).update(signed).digest("base64url")}`;
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

export const scratchFolder = () => mkdtempSync(join(tmpdir(), "rollcall-web-"));

export const answers = (url) =>
  fetch(url).then(
    (response) => response.ok,
    () => false,
  );

export async function stopProcess(child, signal = "SIGTERM") {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

/** A server for the length of test `t`. `presence` and `visitors` override those sections; `defaults` keeps the stock timings.
 * `toml` is a file of further settings. */
export async function startServer(t, { defaults, toml = "", visitors = {}, ...presence } = {}) {
  const port = await freePort();
  const folder = scratchFolder();
  const url = `http://127.0.0.1:${port}`;
  const settings = Object.entries({ ...(defaults ? {} : BRISK), ...presence });
  const env = {
    ROLLCALL_SERVER__LISTEN: `127.0.0.1:${port}`,
    ROLLCALL_SERVER__DATA_DIR: folder,
    ROLLCALL_SERVER__WORKERS: "1",
    ROLLCALL_AUTH__TOKEN_SECRET: SECRET,
    ROLLCALL_AUTH__API_KEY: API_KEY,
    ...Object.fromEntries(settings.map(([key, value]) => [`ROLLCALL_PRESENCE__${key.toUpperCase()}`, value])),
    ...Object.fromEntries(
      Object.entries(visitors).map(([key, value]) => [`ROLLCALL_VISITORS__${key.toUpperCase()}`, value]),
    ),
  };
  const file = join(folder, "settings.toml");
  writeFileSync(file, toml);
  let child;
  let log = "";

  const server = {
    url,
    port,
    async start() {
      child = spawn(BINARY, ["serve", "--config", file], { env, stdio: ["ignore", "ignore", "pipe"] });
      child.stderr.on("data", (text) => (log += text));
      await until("the server is ready", () => (assert.equal(child.exitCode, null, log), answers(`${url}/readyz`)));
    },
    stop: (signal) => stopProcess(child, signal),
    async call(method, path, body) {
      const text = typeof body === "string";
      const headers = { Authorization: `Bearer ${API_KEY}`, "Content-Type": text ? "text/csv" : "application/json" };
      const response = await fetch(`${url}/v1/${path}`, { method, headers, body: text ? body : JSON.stringify(body) });
      const answer = await response.text();
      assert.ok(response.ok, `${method} ${path}: ${response.status} ${answer}`);
      return answer && JSON.parse(answer);
    },
    get: (path) => server.call("GET", path),
    presence: (user) => server.get(`users/${encodeURIComponent(user)}/presence`),
    reaches: (user, state) => until(`${user} is ${state}`, async () => (await server.presence(user)).state === state),
    /** A user's sessions or periods, once `ready` holds for them. */
    history: (list, user, ready = (items) => items.length) =>
      until(`the ${list} of ${user}`, async () => {
        const { items } = await server.get(`${list}?user=${user}&from=2020-01-01T00:00:00Z&to=2090-01-01T00:00:00Z`);
        return ready(items) && items;
      }),
    /** Puts a user online with one heartbeat, which lasts for `http_timeout`. Gives the way to leave. */
    async arrive(user, { device, idle_ms, ...claims } = {}) {
      const signed = token(user, claims);
      const names = await server.call("POST", "heartbeat", { token: signed, device, idle_ms });
      return () => server.call("POST", "leave", { ...names, token: signed, final: true });
    },
  };
  cleanUp(t, async () => {
    await server.stop("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  });
  await server.start();
  return server;
}
