import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { test } from "node:test";
import { newProfile } from "./support/browser.js";
import { figures, names, press, reads, settled } from "./support/console.js";
import { BINARY, cleanUp, scratchFolder, stopProcess, until } from "./support/server.js";

test("the demo's link shows a living company, and it touches no real data and leaves none", async (t) => {
  const folder = scratchFolder();
  const env = { TMPDIR: folder, TZ: "Asia/Kolkata", ROLLCALL_DATABASE__URL: `sqlite://${folder}/real.db?mode=rwc` };
  const demo = spawn(BINARY, ["demo", "--port", "0"], { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
  cleanUp(t, () => stopProcess(demo).then(() => rmSync(folder, { recursive: true })));
  let output = "";
  demo.stdout.on("data", (text) => (output += text));
  await until("the links are printed", () => output.includes("Ctrl-C"), 90);
  const [admin, supervisor, wall] = output.match(/^http:\/\/127\.0\.0\.1:.*$/gm);

  const tab = await (await newProfile(t)).newPage();
  await tab.goto(admin);
  await tab.getByText("made-up").waitFor();
  await until("the agents are online", async () => Number(await figures(tab).first().innerText()) > 30);
  await tab.getByRole("list", { name: "Missing now" }).getByText("has not arrived").first().waitFor();
  await tab.getByRole("link", { name: "Adherence" }).click();
  const count = async (label) =>
    parseInt(
      await tab
        .locator(".tile", { has: tab.getByText(label, { exact: true }) })
        .locator("strong")
        .innerText(),
    );
  assert.ok((await count("Late")) > 0 && (await count("Absent")) > 0, "someone was late, and someone absent");
  await tab.getByRole("link", { name: "Reports", exact: true }).click();
  await reads(tab.locator("h1"), ["Reports"]);
  await tab.getByText("Asia/Kolkata").waitFor();
  await settled(tab);
  assert.ok(parseInt((await figures(tab).first().innerText()).replace(",", "")) > 5000, "a month of hours");
  assert.ok(await names(tab).count());

  await tab.getByRole("link", { name: "Alerts" }).click();
  await tab.getByRole("table", { name: "Alerts" }).locator("tbody tr").first().waitFor();
  await tab.getByRole("link", { name: "Visitors" }).click();
  await press(tab, "Previous day");
  await settled(tab);
  await tab.getByRole("table", { name: "Visits" }).locator("tbody tr").first().waitFor();

  await tab.goto(supervisor);
  await tab.getByText("Supervisor").waitFor();
  await tab.goto(wall);
  await reads(tab.locator("h1"), ["Acme (made-up)"]);

  await stopProcess(demo, "SIGINT");
  assert.deepEqual([demo.exitCode, readdirSync(folder)], [0, []]);
});
