// What needs no browser: sizes, the SDK as a package, and the console's translations.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { cleanUp, scratchFolder } from "./support/server.js";

const WEB = join(import.meta.dirname, "..");

for (const [file, most] of Object.entries({ "rollcall.js": 10_000, "tracker.js": 3000 })) {
  test(`${file} as served is under ${most} bytes gzipped`, (t) => {
    const { length } = gzipSync(readFileSync(join(WEB, "sdk", file)));
    t.diagnostic(`${length} bytes`);
    assert.ok(length < most, `${length} bytes`);
  });
}

test("the packed SDK installs alone, has types, and is inert without a browser", (t) => {
  const cwd = scratchFolder();
  cleanUp(t, () => rmSync(cwd, { recursive: true }));
  const run = (command, ...words) => execFileSync(command, words, { cwd, encoding: "utf8" }).trim();
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", `./${run("npm", "pack", "--silent", join(WEB, "sdk"))}`);
  assert.deepEqual(readdirSync(join(cwd, "node_modules")), [".package-lock.json", "rollcall-sdk"]);

  const app = `import { connect, type Presence } from "rollcall-sdk";
    const client = connect({ url: "/presence", getToken: () => { throw new Error("asked for a token"); } });
    const users: Presence[] = client.watch({ all: true }).getSnapshot().users;
    // @ts-expect-error: not a scope
    client.watch({ team: "support" });
    const named = client.watch({ all: true }, { fields: ["name"] }).getSnapshot().users;
    named.map(({ user, name }) => name ?? user);
    // @ts-expect-error: not among the fields named
    named.map(({ state }) => state);
    client.watch({ room: "a" }, { fields: ["sessions"] }).getSnapshot().users.map(({ sessions }) => sessions[0].id);
    client.watch({ room: "a" }).getSnapshot().users.map(({ sessions }) => sessions.toFixed());
    // @ts-expect-error: not a field
    client.watch({ all: true }, { fields: ["age"] });
    console.log(client.connection.getSnapshot().state, users.length);
    client.close();`;
  writeFileSync(join(cwd, "app.ts"), app);
  run(join(WEB, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "app.ts");
  assert.equal(run(process.execPath, "app.js"), "closed 0");
});

test("every language has exactly the console's texts, with their placeholders", async () => {
  const folder = join(WEB, "console");
  const sources = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".js"));
  const code = sources.map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
  const texts = [...new Set([...code.matchAll(/\bt\(\s*("(?:[^"\\]|\\.)*")/g)].map((match) => JSON.parse(match[1])))];
  const places = (text) => text.match(/\{\w+\}/g)?.sort();
  for (const file of readdirSync(join(folder, "locales"))) {
    const words = (await import(join(folder, "locales", file))).default;
    assert.deepEqual(Object.keys(words).sort(), texts.sort(), file);
    for (const text of texts) assert.deepEqual(places(words[text]), places(text), `${file}: ${text}`);
  }
});
