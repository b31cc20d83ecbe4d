// The alerts page, and the banner.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, answer, assertAccessible, openConsole, press, reads, startCompany } from "./support/console.js";
import { token } from "./support/server.js";

const banner = (tab) => tab.locator(".firing .banner");
const COVER = { kind: "coverage", below: 1 };

test("an alert is made in the console, and shows as a banner on every page while it fires", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "alerts");
  await press(tab, "Add an alert");
  await answer(tab, { Id: "desk", Name: HOSTILE, Department: "support", "For, in seconds": "0" }, "Add");
  await reads(tab.locator("tbody tr"), [`${HOSTILE} Support · Nobody available Always Quiet`]);

  await server.leave.ada();
  await reads(banner(tab), [`${HOSTILE} Support · Nobody available`]);
  await tab.getByRole("cell", { name: /^Firing since / }).waitFor();
  await assertAccessible(tab, "an alert that fires");
  await tab.getByRole("link", { name: "Live" }).click();
  await reads(tab.locator("h1"), ["Live"]);
  assert.equal(await banner(tab).count(), 1);
  await server.arrive("ada");
  await reads(banner(tab), []);
});

test("hours and the kind are edited, and what was not touched is kept", async (t) => {
  const server = await startCompany(t);
  const weekend = { days: ["sat", "sun"], from: "08:00", to: "24:00" };
  await server.call("PUT", "alerts/desk", { ...COVER, hours: [weekend] });
  const tab = await openConsole(t, server, "alerts");
  await press(tab, "Edit desk");
  await press(tab, "Add hours");
  const added = tab.locator(".weekly-row").last();
  for (const day of ["Mon", "Tue"]) await added.getByLabel(day).uncheck();
  await added.getByLabel("From").fill("22:00");
  await added.getByLabel("Until").fill("06:00");
  await assertAccessible(tab, "the dialog");
  await answer(tab, { "Fires when": "drop", "By, in percent": "150" }, "Save");
  await reads(tab.locator(".note.danger"), ["By, in percent: This must be at most 100."]);
  await answer(tab, { "By, in percent": "40" }, "Save");
  const row = "desk People online down 40% within 1m Sat, Sun 08:00–24:00 Wed–Fri 22:00–06:00 Quiet";
  await reads(tab.locator("tbody tr"), [row]);
  const { hours } = await server.call("GET", "alerts/desk");
  assert.deepEqual(hours, [weekend, { days: ["wed", "thu", "fri"], from: "22:00", to: "06:00" }]);
  await press(tab, "Delete desk");
  await answer(tab, {}, "Delete");
  await tab.getByText("No alerts yet").waitFor();
});

test("a supervisor is told of their own departments, in their language, and cannot edit", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "alerts/night", { ...COVER, department: "night" });
  await server.call("PUT", "alerts/sales", { ...COVER, below: 5, department: "sales" });
  const secret = token("boss", { role: "supervisor", department: "support" });
  const tab = await openConsole(t, server, "alerts", {
    secret,
    locale: "zh-CN",
    viewport: { width: 360, height: 740 },
  });
  await reads(banner(tab), ["night Night shift · 无人可接单"]);
  await reads(tab.locator("tbody bdi"), ["night"]);
  assert.equal(await tab.locator("main button").count(), 0);
  assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
