// The directory, imports and settings.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  HOSTILE,
  answer,
  assertAccessible,
  names,
  openConsole,
  press,
  reads,
  startCompany,
} from "./support/console.js";
import { token } from "./support/server.js";

const refusal = (tab) => tab.locator(".note.danger");

test("people are added, edited, anonymised and erased, and an id in use is not overwritten", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "people");
  await press(tab, "Add a person");
  await answer(tab, { Id: "ada", "Full name": "Cy" }, "Add");
  await reads(refusal(tab), ["The id ada is already in use."]);
  await answer(tab, { Id: "cy/1 ?#", Department: "night" }, "Add");
  await press(tab, "Edit Cy");
  await answer(tab, { "Full name": "Cy Young", Enabled: false }, "Save");
  await reads(tab.locator("tr", { hasText: "Cy Young" }), ["Cy Young cy/1 ?# Night shift Disabled"]);

  await server.leave.eve();
  await press(tab, `Delete ${HOSTILE}`);
  await answer(tab, { "I understand": true }, "Delete");
  await reads(names(tab), ["Ada Okafor", "Bob Ito", "Cy Young", "李雷"]);
  await tab.getByRole("combobox", { name: "Department" }).selectOption("support");
  await reads(names(tab), ["Ada Okafor", "Cy Young", "李雷"]);
  await press(tab, "Delete 李雷");
  await answer(tab, { "Their hours": "erase", "I understand": true }, "Delete");
  await reads(names(tab), ["Ada Okafor", "Cy Young"]);

  await tab.goto(`${server.url}/#/reports?from=2026-03-01&to=2026-03-31`);
  await tab.getByText(/^Anonymised person [0-9a-f]{6}$/).waitFor();
  assert.equal(await names(tab).count(), 2);
  await reads(tab.locator("tbody a"), ["Ada Okafor"]);
});

test("departments form a tree that offers no cycle, beside the positions", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "departments");
  await press(tab, "Add a department");
  await answer(tab, { Id: "weekend", Name: "Weekend", "Part of": "night" }, "Add");
  await reads(tab.locator(".branch"), ["Night shift", "Weekend"]);
  await press(tab, "Edit Support");
  await reads(tab.getByLabel("Part of").locator("option"), ["None", `Sales ${HOSTILE}`]);
  await tab.keyboard.press("Escape");
  await press(tab, "Delete Weekend");
  await answer(tab, {}, "Delete");
  await reads(tab.locator(".branch"), ["Night shift"]);

  await press(tab, "Add a position");
  await answer(tab, { Id: "lead", Name: "Team lead" }, "Add");
  await reads(tab.getByRole("table", { name: "Positions" }).locator(".root"), ["Agent", "Team lead"]);
});

test("statuses and the space are edited", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "statuses");
  await press(tab, "Add a status");
  await answer(tab, { Id: "training", Label: HOSTILE, "Holds active": true, "People set it": false }, "Add");
  await reads(tab.locator("tr", { hasText: "training" }), [`${HOSTILE} training No Yes Yes No`]);
  await press(tab, "Edit On a break");
  await answer(tab, { "Counts as work": true }, "Save");
  await reads(tab.locator("tr", { hasText: "On a break" }), ["On a break break No No Yes Yes"]);
  const member = await openConsole(t, server, "live", { secret: token("li") });
  await press(member, "Set the status of 李雷");
  const offered = ["Available", "Busy", "On a break", "On a call", "In a meeting", "Invisible"];
  await reads(member.getByRole("dialog").getByLabel("Status").locator("option"), offered);

  await tab.getByRole("link", { name: "Space" }).click();
  await tab.getByLabel("Name").fill("Acme");
  for (const zone of ["Europe/Kyiv", "Asia/Kathmandu", "Asia/Kolkata"])
    await tab.getByLabel("Time zone").selectOption(zone);
  await press(tab, "Save");
  await reads(tab.locator(".brand span"), ["Acme"]);
  assert.equal((await server.get("spaces/default")).timezone, "Asia/Kolkata");
});

test("an import is previewed in the chosen encoding, says what it does, and can be undone", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "import");
  const choose = (...parts) =>
    tab.getByLabel("File").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.concat(parts) });
  const known = async () => (await server.get("users")).items.map((user) => user.name);

  await choose(Buffer.from("id,name\nhan,"), Buffer.from("baabc3b7c3b7", "hex"));
  await refusal(tab).waitFor();
  await tab.getByLabel("Encoding").selectOption("gb18030");
  await tab.getByText("People to add: 1. People to change: 0.").waitFor();
  await tab.getByText("han,韩梅梅").waitFor();
  assert.ok(!(await known()).includes("韩梅梅"));
  await press(tab, "Import");
  await tab.getByText("Done. People added: 1.").waitFor();
  assert.ok((await known()).includes("韩梅梅"));

  await tab.getByRole("radio", { name: "Past sessions" }).check();
  await choose(Buffer.from("user,start,end\nada,2026-03-05 09:00,soon"));
  assert.match(await refusal(tab).innerText(), /soon/);
  await choose(Buffer.from("user,start,end,shift\nada,03/04/2025 09:00,03/04/2025 10:00,early"));
  await tab.getByLabel("Dates such as").selectOption("dmy");
  await tab.getByText("Columns that are not read: shift").waitFor();
  await press(tab, "Import");
  await tab.getByText("Done. 1h 00m was added.").waitFor();
  const days = async () => (await server.get("reports/daily?from=2025-04-03&to=2025-04-03")).items.length;
  assert.equal(await days(), 1);

  await choose(Buffer.from("Who,start,end\nAda Okafor,2025-04-03 09:00,2025-04-03 10:00"));
  await reads(refusal(tab), ["No column was found for “Person”. Choose one."]);
  await tab.getByLabel("Person", { exact: true }).selectOption("Who");
  await tab.getByText("This file adds no time.").waitFor();

  await choose(Buffer.from("user,start,end\nAda Okafer,2025-04-04 09:00,2025-04-04 10:00"));
  await tab.getByText("nobody has the id or name “Ada Okafer”, but it resembles “ada”").waitFor();
  await tab.getByLabel("Allow new people").check();
  await reads(tab.locator(".warnings li"), ["Row 2: “Ada Okafer” is new, but resembles “ada”."]);
  await tab.getByLabel("I understand").waitFor();
  await assertAccessible(tab, "a preview");

  await press(tab.locator(".entries > li", { hasText: "Added: 1h 00m" }), "Undo");
  await answer(tab, {}, "Undo");
  await reads(tab.locator(".entries .badge").first(), ["Undone"]);
  assert.equal(await days(), 0);
});
