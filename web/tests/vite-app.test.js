// The React and Vue bindings as a developer gets them: the packed SDK, installed in a new Vite app outside the repository.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { recordFrames, sent, startHost } from "./support/app.js";
import { newProfile } from "./support/browser.js";
import { press, reads } from "./support/console.js";
import { cleanUp, scratchFolder, startServer, token, until } from "./support/server.js";

const WEB = join(import.meta.dirname, "..");

/** Installs, checks and builds the app in `cwd`. Only React's development build mounts twice under StrictMode. */
async function build(cwd) {
  const env = { ...process.env, NODE_ENV: "development" };
  const run = (command, ...words) =>
    promisify(execFile)(command, words, { cwd, env }).then(
      ({ stdout }) => stdout.trim(),
      ({ message, stdout }) => assert.fail(`${message}\n${stdout}`),
    );
  cpSync(join(WEB, "tests/vite-app"), cwd, { recursive: true });
  const tarball = await run("npm", "pack", "--silent", join(WEB, "sdk"));
  await run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`);
  await run(join(WEB, "node_modules/.bin/tsc"), "-p", ".");
  await run("node_modules/.bin/vite", "build", "--minify", "false");
  await run("node_modules/.bin/vite", "build", "--ssr", "server.ts", "--outDir", "ssr");
}

test("React and Vue render on a server, hydrate, share a room, and let go when unmounted", async (t) => {
  const folder = scratchFolder();
  cleanUp(t, () => rmSync(folder, { recursive: true }));
  await build(folder);
  const { render } = await import(join(folder, "ssr/server.js"));
  const server = await startServer(t, { grace: "0s" });
  const pages = new Map();
  const host = await startHost(t, ({ pathname, search }, response) => {
    if (pathname === "/") return pages.get(search);
    response.setHeader("Content-Type", "text/javascript");
    return readFileSync(join(folder, "dist", pathname));
  });
  const [profile, warnings] = [await newProfile(t), []];
  profile.on("console", (line) => ["warning", "error"].includes(line.type()) && warnings.push(line.text()));

  async function open(framework, user) {
    const settings = { framework, url: server.url, token: token(user, { rooms: ["a", "b"] }) };
    const html = await render(settings);
    assert.match(html, /connecting undefined/);
    assert.equal((await server.presence(user)).state, "offline");
    const search = `?${new URLSearchParams({ settings: JSON.stringify(settings) })}`;
    pages.set(search, readFileSync(join(folder, "dist/index.html"), "utf8").replace('"app">', `"app">${html}`));
    const tab = await profile.newPage();
    await recordFrames(tab);
    await tab.goto(`${host}/${search}`);
    await reads(tab.locator("#me"), ["online available"]);
    return tab;
  }
  const [react, vue] = [await open("react", "ada"), await open("vue", "bob")];
  const shows = async (id, inReact, inVue) => {
    await reads(react.locator(id), [inReact]);
    await reads(vue.locator(id), [inVue]);
  };
  await shows("#all", "ada,bob", "ada,bob");
  await shows("#room", "react/true,vue/true", "react/true,vue/true");
  assert.equal((await server.presence("bob")).available, true, "an absent `takesWork` is not false");
  for (const tab of [react, vue]) await press(tab, "Send");
  await shows("#heard", "bob says hi", "ada says hi");
  // Each click has rendered the provider again, with a new `getToken`.
  for (const tab of [react, vue]) assert.deepEqual([sent(tab, "hello").length, sent(tab, "watch").length], [1, 4]);

  await press(react, "Move");
  await shows("#room", "react/true", "vue/true");
  await press(vue, "Move");
  await shows("#room", "react/true,vue/undefined", "react/true,vue/undefined");
  for (const tab of [react, vue]) await press(tab, "Dock");
  const devices = async () => `${(await server.get("online")).items.map(({ devices }) => devices)}`;
  await until("both have connected anew", async () => (await devices()) === "Desk,Desk");
  await shows("#room", "react/true,vue/undefined", "react/true,vue/undefined");
  for (const tab of [react, vue]) await press(tab, "Hide");
  await shows("#me", "online invisible", "online invisible");
  await shows("#all", "ada", "bob");

  for (const tab of [react, vue]) await press(tab, "Unmount");
  await until("both have left", async () => (await server.get("counts")).users === 0);
  assert.deepEqual(warnings, []);
});
