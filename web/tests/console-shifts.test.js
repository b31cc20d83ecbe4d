// Planning shifts, importing them, and the reports on how they went.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  HOSTILE,
  answer,
  assertAccessible,
  figures,
  names,
  openConsole,
  press,
  reads,
  startCompany,
} from "./support/console.js";
import { token } from "./support/server.js";

const refusal = (tab) => tab.locator(".note.danger");
const chips = (tab) => tab.locator(".shift");
const stored = async (server) =>
  (await server.get("shifts")).items.map(({ user, start, end, activities }) => [
    user,
    ...[start, end, ...activities.flatMap((each) => [each.start, each.end])].map((time) => time.slice(5, 16)),
  ]);

async function download(tab, choices) {
  await press(tab, "Download");
  const [file] = await Promise.all([
    tab.waitForEvent("download"),
    answer(tab, { ...choices, Format: "csv" }, "Download"),
  ]);
  return readFileSync(await file.path(), "utf8")
    .trim()
    .split("\n");
}

test("a night shift is added, moved and deleted on its department's clock, by keyboard too", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "departments");
  await press(tab, "Edit Support");
  await answer(tab, { "Time zone": "Asia/Shanghai" }, "Save");
  await reads(tab.locator("tr", { hasText: "Night shift" }), ["Night shift night Asia/Shanghai"]);

  await tab.goto(`${server.url}/#/shifts?date=2026-03-04&department=support`);
  await reads(names(tab), ["Ada Okafor", "李雷"]);
  await tab.getByRole("link", { name: "Ada Okafor" }).focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await tab.keyboard.press(key);
  await tab.getByText("Times are in Asia/Shanghai.").waitFor();
  await press(tab, "Add an activity");
  await answer(tab, { Start: "22:00", End: "06:00", From: "07:00", Until: "07:30" }, "Add");
  await reads(refusal(tab), ["Activities: 07:00–07:30 is not within the shift."]);
  await assertAccessible(tab, "the form");
  await answer(tab, { From: "02:00", Until: "02:30" }, "Add");
  await reads(tab.locator(".shift:focus"), ["22:00–06:00+1"]);
  assert.deepEqual(await stored(server), [["li", "03-02T14:00", "03-02T22:00", "03-02T18:00", "03-02T18:30"]]);

  await tab.keyboard.press("Enter");
  await answer(tab, { Day: "2026-03-08" }, "Save");
  await reads(tab.locator("td[data-date='2026-03-08'] .shift"), ["22:00–06:00+1"]);
  assert.deepEqual(await stored(server), [["li", "03-08T14:00", "03-08T22:00", "03-08T18:00", "03-08T18:30"]]);

  await press(tab, "Add a shift");
  await answer(tab, { Person: "li", Day: "2026-03-09", Start: "05:00", End: "09:00" }, "Add");
  await reads(refusal(tab), ["This person has another shift during that time."]);
  await press(tab, "Cancel");
  await chips(tab).click();
  await press(tab, "Delete this shift");
  await answer(tab, {}, "Delete");
  await reads(chips(tab), []);

  // Li's recorded night, 22:00 to 02:00 in Berlin, is one morning in Shanghai.
  await tab.goto(`${server.url}/#/person?id=li&date=2026-03-03`);
  await reads(tab.locator(".sum dd").last(), ["= 4:00:00"]);
  await reads(figures(tab).first(), ["4h 00m"]);
  await reads(tab.getByRole("table", { name: "Sessions" }).locator("td.digits"), ["05:00:00", "09:00:00"]);

  await tab.goto(`${server.url}/#/audit?action=shift`);
  await reads(tab.locator(".trail li > :nth-child(3)"), [
    "Shift deleted 李雷",
    "Shift changed 李雷",
    "Shift added 李雷",
  ]);
});

test("the week is paged and searched, and each role gets its own part of it", async (t) => {
  const server = await startCompany(t);
  const crowd = Array.from({ length: 30 }, (_, number) => `c${number},Clerk ${number},sales`);
  await server.call("POST", "import/users", ["id,name,department", ...crowd].join("\n"));
  // The clocks go forward in this night, so it has seven hours.
  await server.call("PUT", "shifts/short", { user: "ada", start: "2026-03-28T21:00:00Z", end: "2026-03-29T04:00:00Z" });

  const auditor = await openConsole(t, server, "shifts?date=2026-03-29", { secret: token("eve", { role: "auditor" }) });
  await reads(auditor.locator("tr", { hasText: "Ada Okafor" }).locator(".shift, .number"), ["22:00–06:00+1", "7h 00m"]);
  assert.equal(await names(auditor).count(), 25);
  assert.equal(await auditor.locator("table button, .page-header button").count(), 0);
  await press(auditor, "Next page");
  await reads(names(auditor).last(), ["李雷"]);
  await auditor.getByRole("searchbox").fill("clerk 29");
  await reads(names(auditor), ["Clerk 29"]);

  const supervisor = await openConsole(t, server, "shifts?date=2026-03-29", {
    secret: token("ada", { role: "supervisor" }),
  });
  await reads(names(supervisor), ["Ada Okafor", "李雷"]);
  await chips(supervisor).click();
  await answer(supervisor, { End: "07:00" }, "Save");
  await reads(chips(supervisor), ["22:00–07:00+1"]);
  await press(supervisor, "Next week");
  await reads(chips(supervisor), []);
});

test("imported shifts are compared with the hours, in a day and in the reports, and undone", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "import?kind=shifts");
  const choose = (...rows) => {
    const buffer = Buffer.from(["user,date,start,end,break_start,break_end", ...rows].join("\n"));
    return tab.getByLabel("File").setInputFiles({ name: "rota.csv", mimeType: "text/csv", buffer });
  };
  await choose("ada,2026-03-02,08:00,12:00,,", "ada,2026-03-02,11:00,13:00,,");
  await reads(refusal(tab), ["Row 3 overlaps another shift of the same person."]);
  await choose(
    "Ada Okafor,2026-03-02,08:30,16:30,12:00,12:30",
    "li,2026-03-02,22:00,02:00,,",
    "bob,2026-03-02,09:00,13:00,,",
  );
  await tab.getByText("Shifts to add or replace: 3. Scheduled time: +16h 00m.").waitFor();
  await press(tab, "Import");
  await tab.getByText("Done. Shifts added or replaced: 3.").waitFor();

  await tab.goto(`${server.url}/#/shifts?date=2026-03-04`);
  await tab.getByRole("link", { name: /^Mon,? 2 Mar$/ }).click();
  await reads(tab.locator(".day-line bdi"), ["Ada Okafor", "Bob Ito", "李雷", HOSTILE]);
  await reads(tab.locator(".day-verdict"), [
    "Adherence 75% Late 30m Left early 1h 00m",
    "Absent",
    "Adherence 100%",
    "",
  ]);
  const tips = (name, lane) =>
    tab
      .getByRole("group", { name })
      .getByRole("group", { name: lane })
      .getByRole("img")
      .evaluateAll((all) => all.map((piece) => piece.dataset.tip.split(" · ")[0].replace("\n", " ")));
  assert.deepEqual(await tips("Ada Okafor", "Planned"), [
    "Planned work 08:30 – 12:00",
    "On a break 12:00 – 12:30",
    "Planned work 12:30 – 16:30",
  ]);
  assert.deepEqual(await tips("李雷", "Actual"), ["Available 22:00 – 02:00"]);

  await tab.goto(`${server.url}/#/adherence?from=2026-03-01&to=2026-03-31`);
  await reads(figures(tab), ["63%", "16h 00m", "10h 30m", "1", "1"]);
  await reads(names(tab), ["Bob Ito", "Ada Okafor", "李雷"]);
  await tab.getByRole("img", { name: /2 Mar 2026 · 63%/ }).waitFor();
  await tab.getByRole("radio", { name: "Shift" }).check();
  await reads(tab.locator("tbody td:last-child"), ["100%", "Absent", "75%"]);
  const results = await download(tab, { Rows: "shifts" });
  assert.match(results[0], /,late_hours,/);
  assert.equal(results.length, 4);

  await tab.goto(`${server.url}/#/staffing?date=2026-03-02&step=1h`);
  await reads(figures(tab), ["14h 00m", "9h 30m", "9h 30m", "1"]);
  await reads(tab.locator("tbody tr:nth-child(-n + 3)"), ["08:00 0.5 0 0 −0.5", "09:00 2 2 2 –", "10:00 2 1 1 −1"]);
  assert.equal((await download(tab, { Rows: "staffing-week" })).length, 1 + 7 * 24);

  await tab.goto(`${server.url}/#/import`);
  await press(tab.locator(".entries > li", { hasText: "Shifts · Rows: 3" }), "Undo");
  await answer(tab, {}, "Undo");
  await reads(tab.locator(".entries .badge").first(), ["Undone"]);
  assert.deepEqual(await stored(server), []);
});
