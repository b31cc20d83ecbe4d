// A small company, and the console signed in to it.
import assert from "node:assert/strict";
import axe from "axe-core";
import { newProfile } from "./browser.js";
import { API_KEY, startServer, until } from "./server.js";

export const HOSTILE = "<img src=x onerror=alert(1)>";

/** Ada, Li and Eve are online. Eve's name, department and device are markup. */
export async function startCompany(t) {
  const server = await startServer(t, { defaults: true, timezone: "Europe/Berlin", http_timeout: "10m" });
  await server.call("PUT", "departments/support", { name: "Support" });
  await server.call("PUT", "departments/night", { name: "Night shift", parent: "support" });
  await server.call("PUT", "departments/sales", { name: `Sales ${HOSTILE}` });
  await server.call("PUT", "positions/agent", { name: "Agent" });
  const people = ["ada,Ada Okafor,support,agent", "li,李雷,night,agent", `eve,${HOSTILE},sales,`, "bob,Bob Ito,sales,"];
  await server.call("POST", "import/users", ["id,name,department,position", ...people].join("\n"));
  const sessions = [
    "ada,2026-03-02 09:00,2026-03-02 12:00,Laptop",
    "ada,2026-03-02 11:00,2026-03-02 14:00,Phone",
    "ada,2026-03-02 13:30,2026-03-02 15:30,Laptop",
    "li,2026-03-02 22:00,2026-03-03 02:00,Desk",
    `eve,2026-03-02 09:00,2026-03-02 10:00,${HOSTILE}`,
  ];
  await server.call("POST", "import/sessions", ["user,start,end,device", ...sessions].join("\n"));
  const leave = {
    ada: await server.arrive("ada", { device: "Laptop" }),
    li: await server.arrive("li", { idle_ms: 600_000 }),
    eve: await server.arrive("eve", { device: HOSTILE }),
  };
  return Object.assign(server, { leave });
}

/** Opens a page by a sign-in link. The browser is in another zone than the space. */
export async function openConsole(t, { url }, path, { secret = API_KEY, ...options } = {}) {
  const tab = await (await newProfile(t, { timezoneId: "America/Los_Angeles", ...options })).newPage();
  await tab.goto(`${url}/#/${path}${secret && `${path.includes("?") ? "&" : "?"}token=${secret}`}`);
  await settled(tab);
  return tab;
}

export const settled = (tab) =>
  until("the page has loaded", () =>
    tab.evaluate(() => document.querySelector("h1") && !document.querySelector(".skeleton, [aria-busy], .stale")),
  );

/** Waits until what `locator` finds reads as `expected`, with white space folded. */
export async function reads(locator, expected) {
  let texts;
  const read = async () => (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
  await until("", async () => `${(texts = await read())}` === `${expected}`).catch(() => {});
  assert.deepEqual(texts, expected);
}

export const names = (tab) => tab.locator("tbody bdi");
export const figures = (tab) => tab.locator(".tile > strong");
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

/** Fills the open dialog by its labels, and submits it. */
export async function answer(tab, values, action) {
  const dialog = tab.getByRole("dialog");
  for (const [label, value] of Object.entries(values)) {
    const field = dialog.getByLabel(label, { exact: true });
    if (typeof value === "boolean") await field.setChecked(value);
    else if (await field.evaluate((node) => node.matches("select"))) await field.selectOption(value);
    else await field.fill(value);
  }
  await press(dialog, action);
}

export async function assertAccessible(tab, where) {
  if (await tab.evaluate(() => !window.axe)) await tab.evaluate(axe.source);
  const { violations } = await tab.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  assert.deepEqual(found, [], where);
}
