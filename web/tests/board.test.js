// examples/board, started as its README says.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newProfile } from "./support/browser.js";
import { press, reads } from "./support/console.js";
import { BINARY, answers, cleanUp, freePort, scratchFolder, until } from "./support/server.js";

const BOARD = join(import.meta.dirname, "../../examples/board");

test("two people on the board see each other's avatars, cursors and typing", async (t) => {
  const sources = ["board.jsx", "vite.config.js", "index.html", "style.css"];
  assert.ok(sources.flatMap((name) => readFileSync(join(BOARD, name), "utf8").trim().split("\n")).length < 150);
  const [folder, port] = [scratchFolder(), await freePort()];
  const env = { ...process.env, TMPDIR: folder, PORT: port, ROLLCALL_BIN: BINARY };
  // In a process group of its own, to be stopped as Ctrl-C would stop it.
  const npm = spawn("npm", ["--prefix", BOARD, "start"], {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "inherit"],
  });
  cleanUp(t, async () => {
    process.kill(-npm.pid, "SIGINT");
    await until("the data is deleted", () => !readdirSync(folder).some((name) => name.startsWith("rollcall")));
    rmSync(folder, { recursive: true, force: true });
  });
  const url = `http://127.0.0.1:${port}`;
  await until("the board is served", () => (assert.equal(npm.exitCode, null), answers(url)), 180);
  const profile = await newProfile(t, { viewport: { width: 800, height: 600 } });
  async function open(name) {
    const tab = await profile.newPage();
    await tab.goto(`${url}/?name=${name}`);
    await tab.getByText(`You are ${name}.`).waitFor();
    return tab;
  }
  const cursors = (tab) => tab.locator(".cursor");

  const [ada, bob] = [await open("Ada"), await open("Bob")];
  for (const tab of [ada, bob]) await tab.getByRole("listitem").nth(1).waitFor();
  await ada.mouse.move(400, 450, { steps: 20 });
  await until("the cursor has arrived", async () => {
    const box = (await cursors(bob).count()) && (await cursors(bob).boundingBox());
    return box?.x === 400 && box.y === 450;
  });
  assert.equal(await cursors(ada).count(), 0);

  await until("the typing shows", async () => {
    await bob.getByLabel("Note").press("a");
    return (await ada.getByRole("status").textContent()) === "Typing: Bob";
  });
  await reads(ada.getByRole("status"), [""]);
  await press(bob, "Wave");
  await reads(ada.getByRole("log"), ["Bob waved 👋"]);

  const second = await open("Ada");
  await ada.mouse.move(300, 300);
  await second.mouse.move(100, 500);
  await reads(cursors(bob), ["Ada", "Ada"]);
  assert.equal(await bob.getByRole("listitem").count(), 2);
  await second.close();
  await reads(cursors(bob), ["Ada"]);
  await ada.close();
  await reads(bob.getByRole("listitem"), ["B"]);
});
