// What must hold on every page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, assertAccessible, openConsole, press, reads, settled, startCompany } from "./support/console.js";
import { token, until } from "./support/server.js";

/** Pages with data that the navigation does not lead to. */
const DEEPER = [
  "#/person?id=eve&date=2026-03-02",
  "#/reports?from=2026-03-01&to=2026-03-31",
  "#/corrections?show=all&from=2026-03-01&to=2026-03-31",
  "#/concurrency?date=2026-03-02",
  "#/shifts?date=2026-03-02",
  "#/shifts?date=2026-03-02&view=day",
  "#/adherence?from=2026-03-01&to=2026-03-31",
  "#/staffing?date=2026-03-02&step=1h",
  "#/nowhere",
];

const LOOKS = {
  "light and wide": { colorScheme: "light", viewport: { width: 1360, height: 850 } },
  "dark, on a phone, in Chinese": { colorScheme: "dark", viewport: { width: 360, height: 740 }, locale: "zh-CN" },
};

/** A visitor and a firing alert, so that neither's page is checked empty. */
async function addShopAndAlert(server) {
  await server.call("PUT", "spaces/default", { visitors: { enabled: true } });
  const url = `https://shop.example/${HOSTILE}`;
  await server.call("POST", "visit", {
    space: "default",
    url,
    title: HOSTILE,
    referrer: `https://news.example/${HOSTILE}`,
  });
  await server.call("PUT", "alerts/desk", { name: HOSTILE, kind: "coverage", department: "sales", below: 5 });
  await until("the view is stored", async () => (await server.get("visitors/referrers")).items.length);
  await until("the alert fires", async () => (await server.get("alerts/desk")).firing);
}

async function addAssignment(server) {
  await server.call("PUT", "spaces/default", { capacity: { [HOSTILE]: 1, chat: 2 } });
  await server.call("POST", "assignments", { id: HOSTILE, channel: HOSTILE, prefer: "eve" });
}

/** One that is over, one that Bob is missing from, and a report on them. */
async function addShifts(server) {
  const past = { start: "2026-03-02T07:00:00Z", end: "2026-03-02T15:00:00Z" };
  const activities = [{ status: "break", start: "2026-03-02T11:00:00Z", end: "2026-03-02T11:30:00Z" }];
  await server.call("PUT", "shifts/past", { user: "eve", ...past, activities });
  await server.call("PUT", "shifts/now", { user: "bob", start: new Date(), end: new Date(Date.now() + 3_600_000) });
  const schedule = { report: "shifts", every: "month", at: "07:00", format: "csv", query: { department: "sales" } };
  await server.call("PUT", `schedules/${encodeURIComponent(HOSTILE)}`, {
    ...schedule,
    to: { webhook: `${server.url}/nowhere` },
  });
}

async function addCorrections(server) {
  for (const [action, hour] of [
    ["credit", "07"],
    ["void", "08"],
  ]) {
    const [from, to] = [`2026-03-02T${hour}:00:00Z`, `2026-03-02T${hour}:45:00Z`];
    await server.call("POST", "corrections", { user: "eve", from, to, action, reason: HOSTILE });
  }
  await server.call("PUT", "spaces/default", { locked_through: "2026-03-01" });
}

for (const [look, options] of Object.entries(LOOKS)) {
  test(`every page is accessible, fits, and keeps users' text as text: ${look}`, async (t) => {
    const server = await startCompany(t);
    await addAssignment(server);
    await addShopAndAlert(server);
    await addShifts(server);
    await addCorrections(server);
    await assertAccessible(await openConsole(t, server, "", { ...options, secret: "" }), "signing in");
    const tab = await openConsole(t, server, "", { ...options, secret: token("ada", { role: "admin" }) });
    const links = await tab.locator("nav a").evaluateAll((all) => all.map((link) => link.hash));

    // DEEPER has these with data.
    const planning = /^#\/(shifts|adherence|staffing)$/;
    for (const hash of [...DEEPER, ...links.filter((link) => !planning.test(link))]) {
      const old = await tab.locator("main > *").first().elementHandle();
      await tab.goto(`${server.url}/${hash}`);
      await old.waitForElementState("hidden");
      await settled(tab);
      assert.equal(await tab.locator(".content img, main [role=alert]:not(:empty)").count(), 0, hash);
      assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${hash} overflows`);
      await assertAccessible(tab, hash);
    }

    await tab.goto(`${server.url}/#/people`);
    await tab.locator("td.actions button").first().click();
    await tab.getByRole("dialog").waitFor();
    await assertAccessible(tab, "a dialog");
  });
}

test("the language and theme are chosen and kept, and a phone has a menu", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "live", { viewport: { width: 360, height: 740 } });
  await press(tab, "Menu");
  await tab.getByLabel("Theme").selectOption("dark");
  await Promise.all([tab.waitForEvent("load"), tab.getByLabel("Language").selectOption("zh-CN")]);
  await reads(tab.locator("h1"), ["实时"]);
  await press(tab, "菜单");
  await tab.getByRole("link", { name: "状态" }).click();
  await reads(tab.locator("td.status"), ["就绪", "忙碌", "小休", "通话中", "会议中", "隐身"]);
  const root = await tab.locator("html").evaluate((html) => [html.lang, getComputedStyle(html).colorScheme]);
  assert.deepEqual(root, ["zh-CN", "dark"]);
});
