// Correcting hours, and locking them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  HOSTILE,
  answer,
  assertAccessible,
  figures,
  openConsole,
  press,
  reads,
  startCompany,
} from "./support/console.js";
import { token } from "./support/server.js";

const states = (tab) => tab.locator(".entries .badge");
const stored = async (server) => (await server.get("corrections")).items;

/** Drags over the timeline from one time to another. */
async function drag(tab, ...times) {
  const chart = tab.locator(".draggable .timeline");
  const { from, to } = await chart.evaluate((node) => ({ ...node.dataset }));
  const { x, y, width } = await chart.locator(".lane").first().boundingBox();
  const [start, end] = times.map((time) => x + (width * (Date.parse(time) - from)) / (to - from));
  await tab.mouse.move(start, y + 5);
  await tab.mouse.down();
  await tab.mouse.move(end, y + 5, { steps: 2 });
  await tab.mouse.up();
}

test("an agent asks, a supervisor compares and decides, and the day explains the result", async (t) => {
  const server = await startCompany(t);
  const ada = await openConsole(t, server, "me?date=2026-03-02", { secret: token("ada") });
  await drag(ada, "2026-03-02T09:30+01:00", "2026-03-02T08:00+01:00");
  await reads(ada.locator("dialog .note"), ["2 Mar 2026, 08:00 – 09:30 · 1h 30m"]);
  await answer(ada, { Reason: HOSTILE }, "Send the request");
  await reads(states(ada), ["Waiting"]);
  await press(ada, "Ask for a correction");
  await answer(ada, { Start: "15:00", End: "01:00", Correction: "void", Reason: "Left on" }, "Send the request");
  await reads(states(ada), ["Waiting", "Waiting"]);
  await reads(figures(ada).first(), ["6h 30m"]);

  const li = await openConsole(t, server, "corrections", { secret: token("li", { role: "admin" }) });
  await reads(li.locator("nav .count"), ["2"]);
  await reads(li.locator(".comparison > p"), [
    "Online on 2 Mar 2026: 6h 30m before, 7h 30m after (+1h 00m)",
    "Online on 2 – 3 Mar 2026: 6h 30m before, 6h 00m after (−30m)",
  ]);
  await assertAccessible(li, "requests");
  await li.goto(`${server.url}/#/corrections?token=${token("audrey", { role: "auditor" })}`);
  await reads(li.locator(".account span:last-child"), ["Auditor"]);
  await reads(states(li), ["Waiting", "Waiting"]);
  assert.equal(await li.locator(".entries button").count(), 0);

  await server.call("PUT", "users/bob", { department: "support" });
  await li.goto(`${server.url}/#/corrections?token=${token("bob", { role: "supervisor" })}`);
  await press(li.locator(".entries > li").first(), "Approve");
  await answer(li, { Note: "Fine" }, "Approve");
  await reads(li.locator("nav .count"), ["1"]);
  await reads(states(li), ["Waiting"]);
  await press(li, "Reject");
  await answer(li, {}, "Reject");
  await li.getByText("No request is waiting").waitFor();

  await ada.reload();
  await reads(states(ada), ["Rejected", "Approved"]);
  await reads(figures(ada), ["7h 30m", "7h 30m", "7h 30m", "0m", "0m", "+1h 00m"]);
  await reads(ada.locator(".sum div:nth-last-child(-n + 2) dd"), ["+ 1:00:00", "= 7:30:00"]);
  await ada.getByRole("img", { name: `Credited 08:00 – 09:30 · 1h 30m ${HOSTILE} Approved by Bob Ito` }).waitFor();
  assert.equal(await ada.locator(".entries button, main img").count(), 0);
  await assertAccessible(ada, "a corrected day");

  await press(ada, "Personal data");
  const [file] = await Promise.all([ada.waitForEvent("download"), answer(ada, { Format: "json" }, "Download")]);
  assert.equal(JSON.parse(readFileSync(await file.path(), "utf8")).corrections.length, 2);
});

test("typed times mind clock changes, and a wholly voided day can be restored", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "person?id=eve&date=2026-03-02");
  await press(tab, "Correct hours");
  await tab.getByText("It is approved at once").waitFor();
  const dialog = tab.getByRole("dialog");
  await answer(tab, { Day: "2026-03-28", Start: "22:00", End: "02:30", Reason: "Night" }, "Correct");
  await reads(dialog.locator(".note.danger"), ["End: The clocks went forward, and skipped 02:30."]);
  await answer(tab, { Day: "2025-10-25" }, "Correct");
  await reads(dialog.locator(".note.danger"), ["Which end: The clocks showed 02:30 twice. Choose which."]);
  await answer(tab, { "Which end": { index: 2 }, Status: "meeting" }, "Correct");
  await dialog.waitFor({ state: "detached" });
  const [{ from, to, status }] = await stored(server);
  assert.deepEqual([from, to].map(Date.parse), ["2025-10-25T22:00+02:00", "2025-10-26T02:30+01:00"].map(Date.parse));
  assert.equal(status, "meeting");

  await press(tab, "Correct hours");
  await answer(tab, { Start: "09:00", End: "10:00", Correction: "void", Reason: "Not her" }, "Correct");
  await reads(figures(tab), ["0m", "0m", "0m", "0m", "0m", "−1h 00m"]);
  await tab.getByRole("img", { name: "Voided 09:00 – 10:00" }).waitFor();
  await press(tab, "Withdraw");
  await answer(tab, {}, "Withdraw");
  await reads(figures(tab), ["1h 00m", "1h 00m", "1h 00m", "0m", "0m"]);
});

test("a lock warns of waiting requests, shows in reports, and is lifted only when confirmed", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "me?date=2026-03-02", { secret: token("ada", { role: "admin" }) });
  await press(tab, "Ask for a correction");
  await answer(tab, { Start: "07:00", End: "08:00", Reason: "Training" }, "Send the request");
  await reads(tab.locator(".entries button"), ["Withdraw"]);

  await tab.goto(`${server.url}/#/reports?from=2026-03-01&to=2026-03-31&group=date`);
  await press(tab, "Lock hours");
  await tab.getByLabel("Lock everything up to").selectOption("day");
  await tab.getByLabel("Last locked day").fill("2026-03-02");
  await tab.getByText("Requests that still wait on these days: 1.").waitFor();
  await answer(tab, { "I understand": true }, "Save");
  await reads(tab.locator("tbody td:first-child"), ["Mon, 2 Mar 2026 Locked", "Tue, 3 Mar 2026"]);

  await tab.goto(`${server.url}/#/me?date=2026-03-02`);
  await tab.getByText("This day is locked").waitFor();
  assert.equal(await tab.locator(".draggable, .toolbar .button:has(svg):visible").count(), 0);
  await tab.goto(`${server.url}/#/audit`);
  await tab.locator(".trail li", { hasText: "Last locked day" }).getByText("Mon, 2 Mar 2026").waitFor();
  await tab.locator(".trail li", { hasText: "Correction asked for" }).getByText("Credit: 2 Mar 2026, 07:00").waitFor();

  await tab.getByRole("link", { name: "Corrections" }).click();
  await press(tab, "Lock hours");
  await answer(tab, { "Lock everything up to": "" }, "Save");
  await tab.getByText("This unlocks every day.").waitFor();
  assert.equal((await server.get("spaces/default")).locked_through, "2026-03-02");
  await answer(tab, { "I understand": true }, "Save");
  await reads(tab.locator(".toast"), ["No hours are locked."]);
});
