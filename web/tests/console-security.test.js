// Keys, the audit trail, and the roles that oversee.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  HOSTILE,
  answer,
  assertAccessible,
  names,
  openConsole,
  press,
  reads,
  settled,
  startCompany,
} from "./support/console.js";
import { API_KEY, startServer, token, until } from "./support/server.js";

const send = ({ url }, secret, method, path, body) =>
  fetch(`${url}/v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

async function visit(tab, name, title = name) {
  await tab.getByRole("link", { name, exact: true }).click();
  await reads(tab.locator("h1"), [title]);
  await settled(tab);
}

const labels = (locator) => locator.evaluateAll((all) => all.map((node) => node.ariaLabel ?? node.textContent));

test("a key is made, shown once, used and revoked", async (t) => {
  const server = await startServer(t, { timezone: "Europe/Berlin" });
  const tab = await openConsole(t, server, "keys", { permissions: ["clipboard-read", "clipboard-write"] });
  await press(tab, "Make a key");
  await answer(tab, { Name: HOSTILE, "Expires on": "2090-07-01" }, "Make the key");
  await tab.getByText("Choose at least one scope.").waitFor();
  await answer(tab, { "presence:read": true, "history:read": true }, "Make the key");
  await press(tab, "Copy");
  await tab.getByText("Copied.").waitFor();
  const key = await tab.evaluate(() => navigator.clipboard.readText());
  assert.equal(key, await tab.getByLabel("The new key").inputValue());
  const cells = tab.locator("tbody tr:first-child td:not(:nth-child(2), .actions)");
  await reads(cells, [`${HOSTILE} presence:read, history:read`, "1 Jul 2090, 00:00", "Not yet"]);
  assert.equal(Date.parse((await server.get("keys")).items[0].expires_at), Date.parse("2090-06-30T22:00Z"));
  await assertAccessible(tab, "a new key");
  await press(tab, "Done");
  assert.ok(!(await tab.content()).includes(key));

  const other = await openConsole(t, server, "", { secret: "" });
  await other.getByLabel("Token or API key").fill(key);
  await press(other, "Sign in");
  await other.getByText("A key with scopes is for integrations").waitFor();
  assert.equal((await send(server, key, "GET", "online")).status, 200);

  // A slow server finds that the expiry has passed already, and refuses it.
  await until("a key that expires at once is made", async () => {
    const brief = { name: "Brief", scopes: ["history:read"], expires_at: new Date(Date.now() + 500) };
    return (await send(server, API_KEY, "POST", "keys", brief)).ok;
  });
  await until("it is shown as expired", async () => {
    await tab.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    return tab.getByText("Expired").isVisible();
  });
  assert.match(await cells.last().innerText(), /\d\d:\d\d/);
  await reads(tab.locator("td.status"), ["1 Jul 2090, 00:00", "Expired"]);

  await press(tab, `Revoke ${HOSTILE}`);
  await answer(tab, {}, "Revoke");
  await reads(names(tab), ["Brief"]);
  assert.equal((await send(server, key, "GET", "online")).status, 401);
});

test("the audit trail names who changed what, and is filtered, continued and downloaded", async (t) => {
  const server = await startCompany(t);
  for (let count = 0; count < 50; count++) await server.call("PUT", "positions/agent", { name: `Agent ${count}` });
  const { id, key } = await server.call("POST", "keys", { name: "HR sync", scopes: ["directory:write"] });
  await send(server, key, "PUT", "users/bob", { department: "support" });
  await server.call("DELETE", `keys/${id}`);
  await send(server, token("ada", { role: "admin" }), "PUT", "users/li", { name: HOSTILE, enabled: false });

  const tab = await openConsole(t, server, "audit", { secret: token("pat", { role: "auditor" }) });
  const entries = tab.locator(".trail li");
  const entry = (number) => tab.locator(`.trail li:nth-child(${number})`).locator("strong, div bdi[data-tip], dl");
  await reads(entry(1), ["Ada Okafor", "Person changed", HOSTILE, `Name 李雷 → ${HOSTILE} Enabled Yes → No`]);
  await reads(entry(2), ["API key", "Key revoked", "HR sync", "Name HR sync Scopes directory:write"]);
  await reads(entry(3), ["Key “HR sync”", "Person changed", "Bob Ito", `Department Sales ${HOSTILE} → Support`]);
  assert.equal(await entries.count(), 50);
  const all = (await server.get("audit?limit=1000")).items.length;
  await press(tab, "Show more");
  await tab.getByRole("button", { name: "Show more" }).waitFor({ state: "hidden" });
  assert.equal(await entries.count(), all);

  const actions = entries.locator("div:nth-of-type(2) strong");
  async function type(label, words) {
    await tab.getByLabel(label).fill(words);
    await tab.keyboard.press("Enter");
  }
  await type("Who did it", "okafor");
  await reads(actions, ["Person changed"]);
  await type("To whom or what", "hr sync");
  await press(tab, "Clear filters");
  await tab.getByLabel("Action", { exact: true }).selectOption("key");
  await reads(actions, ["Key revoked", "Key made"]);
  assert.equal(await tab.getByLabel("Who did it").inputValue(), "");
  await assertAccessible(tab, "the audit trail");
  await tab.getByLabel("Last day").fill("2020-01-01");
  await tab.getByText("No entry matches").waitFor();
  await tab.getByLabel("Last day").fill("");
  await tab.getByLabel("First day").fill("2020-01-01");
  await reads(actions, ["Key revoked", "Key made"]);

  async function download(format) {
    await press(tab, "Download");
    const [file] = await Promise.all([tab.waitForEvent("download"), answer(tab, { Format: format }, "Download")]);
    assert.equal(file.suggestedFilename(), `rollcall-audit-2020-01-01.${format}`);
    await tab.getByRole("dialog").waitFor({ state: "hidden" });
    return readFileSync(await file.path(), "utf8");
  }
  assert.deepEqual((await download("csv")).match(/\b(key|user)\.[a-z]+/g), ["key.revoked", "key.created"]);
  assert.match(await download("xlsx"), /^PK/);
});

test("an auditor reads everyone's hours, and is offered nothing that would be refused", async (t) => {
  const server = await startCompany(t);
  // Ada is online as a member, so her own row is there too.
  const tab = await openConsole(t, server, "", { secret: token("ada", { role: "auditor" }) });
  const refused = [];
  tab.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
  await reads(tab.locator("h1"), ["Reports"]);
  await reads(tab.locator("nav a"), [
    "Live",
    "Reports",
    "Assignments",
    "Corrections",
    "Concurrency",
    "Shifts",
    "Adherence",
    "Staffing",
    "People",
    "Departments",
    "Audit",
  ]);
  assert.equal(await tab.locator("select[aria-label=Department] option").count(), 4);
  await visit(tab, "Concurrency");

  const controls = tab.locator("main button:not(th button)");
  await visit(tab, "Departments", "Departments and positions");
  assert.deepEqual(await labels(controls), []);
  await visit(tab, "People");
  assert.deepEqual(await labels(controls), []);
  await visit(tab, "Live");
  await reads(tab.locator("tbody a"), [HOSTILE, "Ada Okafor", "李雷"]);
  assert.deepEqual(await labels(controls), []);
  await visit(tab, "Ada Okafor");
  await reads(tab.locator(".page-header button"), ["Personal data"]);
  await press(tab, "Personal data");
  await Promise.all([tab.waitForEvent("download"), answer(tab, {}, "Download")]);

  await tab.goto(`${server.url}/#/person?id=li&date=2026-03-02`);
  await tab.getByRole("cell", { name: "Desk" }).first().waitFor();
  assert.deepEqual(refused, []);
});

test("a supervisor of several departments acts in each of them, and in no other", async (t) => {
  const server = await startCompany(t);
  const secret = token("sue", { role: "supervisor", department: "night", departments: ["sales"] });
  const tab = await openConsole(t, server, "live", { secret });
  await reads(tab.locator("tbody a"), [HOSTILE, "李雷"]);
  const offered = await labels(tab.getByRole("button", { name: /^Disconnect/ }));
  assert.deepEqual(offered, [`Disconnect ${HOSTILE}`, "Disconnect 李雷"]);
  await press(tab, `Set the status of ${HOSTILE}`);
  await answer(tab, { Status: "busy" }, "Set status");
  await tab.getByText("The status was set.").waitFor();

  await visit(tab, "Reports");
  await reads(tab.locator("select[aria-label=Department] option"), [
    "All departments",
    `Sales ${HOSTILE}`,
    "Night shift",
  ]);
});
