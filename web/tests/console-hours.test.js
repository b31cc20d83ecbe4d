// A person's page and the reports.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { HOSTILE, answer, figures, names, openConsole, press, reads, startCompany } from "./support/console.js";
import { token } from "./support/server.js";

test("a day explains its total, in the space's zone", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "person?id=ada&date=2026-03-02");
  await reads(tab.locator("h1"), ["Ada Okafor"]);
  await reads(figures(tab), ["6h 30m", "6h 30m", "6h 30m", "0m", "0m"]);
  await reads(tab.locator(".sum dd"), ["8:00:00", "− 1:30:00", "+ 0:00:00", "− 0:00:00", "= 6:30:00"]);
  await tab.getByRole("img", { name: "Phone 11:00 – 14:00 · 3h 00m" }).waitFor();

  await press(tab, "Next day");
  await tab.getByText("Not online on this day").waitFor();
  await tab.getByRole("link", { name: /2 Mar 2026 · 6h 30m/ }).click();
  await reads(figures(tab).first(), ["6h 30m"]);

  await tab.getByLabel("Day", { exact: true }).fill("2090-01-01");
  await tab.getByText("This day has not begun").waitFor();
  assert.equal(await tab.locator(".note, table").count(), 0);
});

test("a day is cut at local midnight, and may have 25 hours", async (t) => {
  const server = await startCompany(t);
  await server.call("POST", "import/sessions", "user,start,end\nli,2025-10-25 20:00,2025-10-27 03:00");
  const tab = await openConsole(t, server, "person?id=li&date=2025-10-26");
  await reads(figures(tab).first(), ["25h 00m"]);
  await reads(tab.locator(".sum dd").last(), ["= 25:00:00"]);
  await reads(tab.locator(".note"), [
    "Already online at midnight, since 25 Oct 2025, 20:00. See the day before",
    "Stayed online past midnight, until 27 Oct 2025, 03:00. See the day after",
  ]);
  await tab.getByRole("link", { name: "See the day after" }).click();
  await reads(tab.getByRole("table", { name: "Sessions" }).locator("td.digits"), ["← 00:00:00", "03:00:00"]);
});

test("a person opens from a report with its range and total, on their last day in it", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "reports?from=2026-03-01&to=2026-03-31");
  await tab.getByLabel("Person's name or id").fill("Okafor Ada");
  await tab.keyboard.press("Enter");
  await reads(names(tab), ["Ada Okafor"]);
  await tab.getByRole("link", { name: "Ada Okafor" }).click();
  await tab.getByRole("heading", { name: /^1\s?–\s?31 Mar 2026: 6h 30m online$/ }).waitFor();
  assert.equal(await tab.getByLabel("Day", { exact: true }).inputValue(), "2026-03-02");
  await reads(figures(tab).first(), ["6h 30m"]);
});

test("a supervisor is not told that someone who worked elsewhere was not online", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "users/eve", { department: "support" });
  const secret = token("ada", { role: "supervisor" });
  const tab = await openConsole(t, server, "person?id=eve&date=2026-03-02", { secret });
  await tab.getByText("No time in your departments on this day").waitFor();

  await tab.goto(`${server.url}/#/reports?department=sales&from=1900-01-01&to=2026-10-31`);
  await tab.getByText("You do not oversee Sales").waitFor();
  await tab.getByText("The link's dates were not used.").waitFor();
  await tab.getByLabel("Range").selectOption("week");
  await tab.getByRole("combobox", { name: "Department" }).selectOption("night");
  await reads(tab.locator(".note"), []);
  await tab.goto(`${server.url}/#/reports?token=${token("new", { role: "supervisor" })}`);
  await tab.getByText("You oversee no department").waitFor();
});

test("reports sum weeks and months, and worked time leaves out breaks", async (t) => {
  const server = await startCompany(t);
  await server.call("POST", "import/sessions", "user,start,end,status\nbob,2026-04-01 09:00,2026-04-01 10:00,break");
  const tab = await openConsole(t, server, "reports?from=2026-03-01&to=2026-04-30&group=month");
  const cells = tab.locator("tbody td:is(:first-child, :nth-child(3), :nth-child(4))");
  await reads(cells, ["March 2026", "11h 30m", "11h 30m", "April 2026", "1h 00m", "–"]);
  await reads(tab.locator(".tile:nth-child(-n + 2) > strong"), ["12h 30m", "11h 30m"]);
  await tab.getByRole("radio", { name: "Week" }).check();
  await tab.getByRole("cell", { name: /^30 Mar\s?–\s?5 Apr 2026/ }).waitFor();
});

test("typing one end of a range leaves the other alone", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "reports?from=2026-02-01&to=2026-02-28");
  const [first, last] = [tab.getByLabel("First day"), tab.getByLabel("Last day")];
  // In either order of day and month, this is 3 March.
  await first.pressSequentially("0303");
  await tab.getByText("The first day is after the last day").waitFor();
  await first.blur();
  assert.deepEqual([await first.inputValue(), await last.inputValue()], ["2026-03-03", "2026-02-28"]);
  await last.fill("2026-03-31");
  await reads(figures(tab).first(), ["2h 00m"]);
});

test("reports group, filter, and download what is shown", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "reports");
  await tab.getByLabel("First day").fill("2026-03-01");
  await tab.getByLabel("Last day").fill("2026-03-31");
  await reads(figures(tab).first(), ["11h 30m"]);
  await reads(names(tab), ["Ada Okafor", "李雷", HOSTILE]);
  assert.equal(await tab.locator(".bars > *").count(), 31);
  await tab.getByLabel("Include absent").check();
  await reads(names(tab), ["Ada Okafor", "李雷", HOSTILE, "Bob Ito"]);

  await tab.getByRole("combobox", { name: "Department" }).selectOption("support");
  await tab.getByRole("radio", { name: "Department" }).check();
  await tab.reload();
  await reads(tab.locator("tbody td:nth-child(-n + 3)"), ["Support", "", "6h 30m", "Night shift", "", "4h 00m"]);

  await press(tab, "Download");
  const download = { Rows: "daily", Format: "csv" };
  const [file] = await Promise.all([tab.waitForEvent("download"), answer(tab, download, "Download")]);
  assert.equal(file.suggestedFilename(), "rollcall-daily-2026-03-01-2026-03-31.csv");
  const rows = readFileSync(await file.path(), "utf8")
    .trim()
    .split("\n");
  assert.match(rows[0], /,online_hours,/);
  assert.match(rows[1], /,6\.5,.*09:00:00.*\+01:00/);
  assert.deepEqual(
    rows.slice(1).map((row) => row.split(",", 3).join()),
    ["2026-03-02,ada,Ada Okafor", "2026-03-02,li,李雷", "2026-03-03,li,李雷"],
  );
});
