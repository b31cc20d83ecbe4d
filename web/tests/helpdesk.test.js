// examples/helpdesk, started as its README says.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newProfile } from "./support/browser.js";
import { HOSTILE, press, reads } from "./support/console.js";
import { BINARY, cleanUp, scratchFolder, stopProcess, until } from "./support/server.js";

const HELPDESK = join(import.meta.dirname, "../../examples/helpdesk");

async function say(tab, text) {
  await tab.getByLabel("Message").fill(text);
  await press(tab, "Send");
}

test("the helpdesk queues a chat, routes it, and hands it on when its agent's laptop dies", async (t) => {
  assert.ok(readFileSync(join(HELPDESK, "backend.js"), "utf8").split("\n").length < 150);
  const folder = scratchFolder();
  const env = { TMPDIR: folder, PORT: "0", ROLLCALL_BIN: BINARY };
  const helpdesk = spawn(process.execPath, [join(HELPDESK, "start.js")], { env, stdio: ["ignore", "pipe", "inherit"] });
  cleanUp(t, () => stopProcess(helpdesk).then(() => rmSync(folder, { recursive: true })));
  let output = "";
  helpdesk.stdout.on("data", (text) => (output += text));
  const profile = await newProfile(t);
  await until("the links are printed", () => output.includes("Ctrl-C"));
  const links = output.match(/http:\S+/g);
  async function openNext() {
    const tab = await profile.newPage();
    await tab.goto(links.shift());
    return tab;
  }

  const customer = await openNext();
  await customer.getByLabel("Your name").fill("Cleo");
  await press(customer, "Start a chat");
  await reads(customer.getByRole("status"), ["Waiting for an agent…"]);
  await say(customer, HOSTILE);

  const ada = await openNext();
  await press(ada, "Accept");
  await say(ada, "One moment");
  await reads(customer.getByRole("status"), ["You are talking to Ada."]);
  await ada.close();

  const bob = await openNext();
  await press(bob, "Accept");
  await reads(bob.getByRole("log"), [`Cleo: ${HOSTILE} Ada: One moment`]);
  await reads(customer.getByRole("status"), ["You are talking to Bob."]);
  await press(bob, "Finish");
  await reads(customer.getByRole("status"), ["This chat has ended."]);

  await profile.close();
  await stopProcess(helpdesk, "SIGINT");
  assert.deepEqual([helpdesk.exitCode, readdirSync(folder)], [0, []]);
});
