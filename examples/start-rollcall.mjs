// Starts a Rollcall for one example, on loopback. It stops with this process, and its data is deleted.
/** @import { AddressInfo, Server } from "node:net" */
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const builds = ["release", "debug"].map((profile) => join(import.meta.dirname, "../target", profile, "rollcall"));
const binary = process.env.ROLLCALL_BIN || (builds.find(existsSync) ?? "rollcall");

/** @param {Server} server @param {number} port 0 for any that is free @returns {Promise<string>} its host and port */
export async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return `127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`;
}

/** Resolves once it is ready. @param {Record<string, string>} settings as `ROLLCALL_` variables */
export async function startRollcall(settings) {
  const probe = createServer();
  const address = await listen(probe, 0);
  await once(probe.close(), "close");

  const url = `http://${address}`;
  const [apiKey, secret] = [randomBytes(24).toString("hex"), randomBytes(24).toString("hex")];
  const folder = mkdtempSync(join(tmpdir(), "rollcall-example-"));
  // None of your own ROLLCALL_ settings is passed on, so this cannot touch a real database.
  const env = {
    PATH: process.env.PATH,
    ROLLCALL_SERVER__LISTEN: address,
    ROLLCALL_SERVER__DATA_DIR: folder,
    ROLLCALL_AUTH__API_KEY: apiKey,
    ROLLCALL_AUTH__TOKEN_SECRET: secret,
    ROLLCALL_LOG__LEVEL: "error",
    ...settings,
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

  while (!(await fetch(`${url}/readyz`).catch(() => null))?.ok) await sleep(50);
  return { url, apiKey, secret };
}
