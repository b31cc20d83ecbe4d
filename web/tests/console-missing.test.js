// Running shifts: who is missing, the alerts about them, and a person's next shifts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, answer, assertAccessible, openConsole, press, reads, startCompany } from "./support/console.js";
import { token, until } from "./support/server.js";

const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000);
const missing = (tab) => tab.getByRole("list", { name: "Missing now" }).locator("a, strong, .seat-status");

/** Bob has not come, Ada's break should be over, Eve is skipping a meeting, and Li is at work. */
async function startShifts(t) {
  const server = await startCompany(t);
  await server.call("PUT", "users/ada/status", { status: "break" });
  const began = Date.parse((await server.presence("ada")).status_since);
  const activities = {
    ada: [{ status: "break", start: inMinutes(-10), end: new Date(began + 1000) }],
    eve: [{ status: "meeting", start: inMinutes(-5), end: inMinutes(55) }],
  };
  for (const user of ["ada", "bob", "eve", "li"]) {
    const shift = { user, start: inMinutes(-20), end: inMinutes(240), activities: activities[user] ?? [] };
    await server.call("PUT", `shifts/${user}`, shift);
  }
  await until("the break is over", async () => (await server.get("roster?adherent=false")).items.length === 3);
  return server;
}

test("Live and the wallboard show who is missing, to those who may see shifts", async (t) => {
  const server = await startShifts(t);
  const tab = await openConsole(t, server, "live");
  const [bob, ada] = [
    ["Bob Ito", "Not here · has not arrived"],
    ["Ada Okafor", "Overrunning · On a break"],
  ];
  await reads(missing(tab), [...bob, ...ada, HOSTILE, "Off plan · Available · planned: In a meeting"]);
  assert.match(await tab.locator(".missing time").first().innerText(), /^0:2\d:\d\d$/);

  const wall = await openConsole(t, server, "wallboard", { secret: token("ada", { role: "supervisor" }) });
  await reads(missing(wall), ada);
  await assertAccessible(wall, "the wallboard");
  await server.call("PUT", "users/ada/status", { status: "available" });
  await tab.getByRole("combobox", { name: "Department" }).selectOption("support");
  await reads(tab.locator(".missing .note"), ["Everyone on a shift is keeping to the plan."]);

  const viewer = await openConsole(t, server, "wallboard", { secret: token("wall", { role: "viewer" }) });
  assert.equal(await viewer.locator(".seats li").count(), 3);
  assert.equal(await viewer.locator(".missing:visible, .note.danger").count(), 0);
});

test("alerts on absence and overrun are made in the console, and say whom they are about", async (t) => {
  const server = await startShifts(t);
  const tab = await openConsole(t, server, "alerts");
  await press(tab, "Add an alert");
  await answer(tab, { Id: "away", "Fires when": "absence", "After, in seconds": "1" }, "Add");
  await reads(tab.locator(".firing .banner"), ["away Missing from a shift for 1s · Bob Ito"]);
  await tab.getByRole("cell", { name: /^Firing Bob Ito since / }).waitFor();

  await press(tab, "Edit away");
  await answer(tab, { "Fires when": "overrun" }, "Save");
  await reads(tab.locator(".firing .banner"), ["away On a break for over 1s · Ada Okafor"]);
});

test("a member sees their own next shifts", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "departments/night", { timezone: "Asia/Shanghai" });
  const day = inMinutes(3 * 24 * 60)
    .toISOString()
    .slice(0, 10);
  const at = (clock) => `${day}T${clock}:00Z`;
  const activities = [{ status: "break", start: at("18:00"), end: at("18:30") }];
  await server.call("PUT", "shifts/next", { user: "li", start: at("14:00"), end: at("22:00"), activities });
  await server.call("PUT", "shifts/other", { user: "ada", start: at("08:00"), end: at("16:00") });
  await server.call("PUT", "shifts/old", { user: "li", start: "2026-03-02T21:00:00Z", end: "2026-03-03T01:00:00Z" });

  const tab = await openConsole(t, server, "me?date=2026-03-03", { secret: token("li") });
  await reads(tab.locator(".upcoming :is(strong, small)"), ["22:00–06:00+1", "On a break 02:00–02:30"]);
  await tab.getByRole("img", { name: "Planned work 05:00 – 09:00" }).waitFor();
});

test("whoever has never come stays missing through their planned break", async (t) => {
  const server = await startCompany(t);
  const activities = [{ status: "break", start: inMinutes(-5), end: inMinutes(55) }];
  await server.call("PUT", "shifts/bob", { user: "bob", start: inMinutes(-120), end: inMinutes(240), activities });
  await reads(missing(await openConsole(t, server, "live")), ["Bob Ito", "Not here · has not arrived"]);
});

test("today is that of the chosen department, or of a supervisor's own", async (t) => {
  const server = await startCompany(t);
  // At any time, one of the two has another date than the space.
  for (const [department, timeZone] of Object.entries({ sales: "Pacific/Kiritimati", support: "Pacific/Pago_Pago" })) {
    await server.call("PUT", `departments/${department}`, { timezone: timeZone });
    const secret = token("lead", { role: "supervisor", departments: [department] });
    for (const [query, options] of [[`&department=${department}`], ["", { secret }]]) {
      const tab = await openConsole(t, server, `adherence?range=today${query}`, options);
      const isToday = async () =>
        (await tab.getByLabel("First day").inputValue()) === new Date().toLocaleDateString("sv", { timeZone });
      await until(`it is today in ${timeZone}`, isToday);
    }
  }
});
