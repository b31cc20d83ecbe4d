// What the console shows stays current, and stays with its sign-in and its space.
import assert from "node:assert/strict";
import { test } from "node:test";
import { answer, figures, names, openConsole, press, reads, settled, startCompany } from "./support/console.js";
import { API_KEY, startServer, token, until } from "./support/server.js";

const SIGN_IN = ["Sign in to Rollcall"];

test("a person and filters stay behind in their space, also on going back", async (t) => {
  const server = await startCompany(t);
  await server.arrive("zed", { space: "other" });
  const tab = await openConsole(t, server, "live?department=support");
  await tab.getByRole("link", { name: "Ada Okafor" }).click();
  await reads(tab.locator("h1"), ["Ada Okafor"]);
  await press(tab, "Switch space");
  await answer(tab, { Space: "other" }, "Switch");
  await reads(names(tab), ["zed"]);

  const left = await tab.locator("h1").elementHandle();
  await tab.goBack();
  await left.waitForElementState("hidden");
  await reads(names(tab), ["zed"]);
  assert.equal(new URL(tab.url()).hash, "#/live");

  await tab.goto(`${server.url}/#/person?id=ada`);
  await tab.getByText("Nobody in this space has this id").waitFor();
  assert.equal(await tab.locator(".page-header button").count(), 0);
});

test("signing out signs out the other tabs, and one that comes back later", async (t) => {
  const server = await startServer(t);
  const first = await openConsole(t, server, "statuses");
  const [second, away] = [await first.context().newPage(), await first.context().newPage()];
  for (const tab of [second, away]) {
    await tab.goto(`${server.url}/#/statuses?token=${token("ada", { role: "admin" })}`);
    await reads(tab.locator("h1"), ["Statuses"]);
  }
  await away.goto(`${server.url}/healthz`);
  await press(first, "Sign out");
  await reads(second.locator("h1"), SIGN_IN);
  await away.goto(server.url);
  await reads(away.locator("h1"), SIGN_IN);

  await second.getByLabel("Token or API key").fill(API_KEY);
  await press(second, "Sign in");
  await reads(second.locator("h1"), ["Statuses"]);
  await second.reload();
  await reads(second.locator("h1"), ["Statuses"]);
});

test("departments and statuses that appear later reach filters and forms", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "live");
  await server.arrive("cy", { department: "legal" });
  await tab.getByRole("combobox", { name: "Department" }).selectOption("legal");
  await reads(names(tab), ["cy"]);

  await server.call("PUT", "statuses/training", { label: "Training" });
  await press(tab, "Set the status of cy");
  await answer(tab, { Status: "training" }, "Set status");
  await tab.getByRole("main").getByRole("combobox", { name: "Status" }).selectOption("training");
  await reads(tab.locator("td.status"), ["Training"]);
});

test("my hours follow the header", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "me", { secret: token("bob") });
  await tab.getByText("Not online on this day").waitFor();
  await server.arrive("bob");
  await tab.getByRole("cell", { name: "Still open" }).waitFor();
  await until("the total grows", async () => (await figures(tab).first().innerText()) !== "0m");
});

test("saving keeps what another admin changed, and does not bring back what they deleted", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "space");
  await tab.getByLabel("Name").fill("Acme");
  await server.call("PUT", "spaces/default", { public_availability: true });
  await press(tab, "Save");
  await tab.getByRole("checkbox", { checked: true }).waitFor();

  await tab.getByRole("link", { name: "Visitors" }).click();
  await press(tab, "Site settings");
  await tab.getByLabel("Count visitors").check();
  await server.call("PUT", "spaces/default", { visitors: { origins: ["https://shop.example"] } });
  await answer(tab, {}, "Save");
  await tab.getByText("Nobody is here now").waitFor();
  const { name, public_availability, visitors } = await server.get("spaces/default");
  assert.deepEqual([name, public_availability, visitors.origins], ["Acme", true, ["https://shop.example"]]);

  await tab.getByRole("link", { name: "Statuses" }).click();
  await press(tab, "Edit Busy");
  await tab.getByRole("dialog").getByLabel("Label").fill("Occupied");
  await server.call("DELETE", "statuses/busy");
  await answer(tab, {}, "Save");
  await reads(tab.locator(".note.danger"), ["It no longer exists. Someone may have deleted it."]);
  await reads(tab.locator("td", { hasText: /busy|occupied/i }), []);
});

test("a form refuses a choice that was deleted, and a change to a rule that was replaced", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "alerts/desk", { kind: "coverage", below: 1 });
  const tab = await openConsole(t, server, "live?department=gone");
  await tab.getByText("There is no department “gone”").waitFor();
  await tab.goto(`${server.url}/#/wallboard?department=gone`);
  await tab.locator(".board").getByText("There is no department “gone”").waitFor();

  for (const [path, name, label, collection] of [
    ["people", "Bob Ito", "Position", "positions"],
    ["departments", "Night shift", "Part of", "departments"],
    ["alerts", "desk", "Department", "departments"],
  ]) {
    await server.call("PUT", `${collection}/brief`, { name: "Brief" });
    await tab.goto(`${server.url}/#/${path}`);
    await press(tab, `Edit ${name}`);
    await tab.getByRole("dialog").getByLabel(label, { exact: true }).selectOption("brief");
    await server.call("DELETE", `${collection}/brief`);
    await answer(tab, {}, "Save");
    await reads(tab.locator(".note.danger"), [`${label}: It has been deleted. Choose another.`]);
    await assert.rejects(server.get(`${collection}/brief`), /404/);
    if (path !== "alerts") await press(tab, "Cancel");
  }

  await server.call("PUT", "alerts/desk", { kind: "drop", percent: 50, within_seconds: 60 });
  await answer(tab, { Department: "", "Fewer than": "3" }, "Save");
  await tab.getByText("Someone has changed when this alert fires").waitFor();
});

test("what is typed during a slow save is kept, and saved next", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "space");
  const held = [];
  await tab.route("**/v1/spaces/default*", (route) =>
    route.request().method() === "PUT" && !held.length ? held.push(route) : route.continue(),
  );
  await tab.getByLabel("Public availability").check();
  await press(tab, "Save");
  await until("the save is held", () => held.length);
  await tab.getByLabel("Public availability").uncheck();
  await tab.getByLabel("Name").fill("Acme");
  await held[0].continue();
  await reads(tab.locator(".toast"), ["Saved, except what you changed while it was saving."]);
  await press(tab, "Save");
  await reads(tab.locator(".toast"), ["Saved."]);
  const { name, public_availability } = await server.get("spaces/default");
  assert.deepEqual([name, public_availability], ["Acme", false]);
});

test("editing a note keeps the status and its end as they are by then, and brings nobody back", async (t) => {
  const server = await startCompany(t);
  const before = await server.call("PUT", "users/ada/status", { status: "break", expires_in_seconds: 2000 });
  const tab = await openConsole(t, server, "live");
  await press(tab, "Set the status of Ada Okafor");
  await answer(tab, { Note: "Lunch" }, "Set status");
  await tab.getByRole("cell", { name: /^On a break until .*\d\d:\d\d · Lunch$/ }).waitFor();
  const after = await server.presence("ada");
  assert.ok(Math.abs(Date.parse(after.status_until) - Date.parse(before.status_until)) < 30_000);

  await press(tab, "Set the status of Ada Okafor");
  await tab.getByLabel("Note").fill("Back soon");
  await server.call("PUT", "users/ada/status", { status: "busy" });
  await answer(tab, {}, "Set status");
  await tab.getByRole("cell", { name: /^Busy.*Back soon$/ }).waitFor();
  assert.equal((await server.presence("ada")).status_until, null);

  await press(tab, "Set the status of Ada Okafor");
  await tab.getByLabel("Note").fill("Gone");
  await server.call("DELETE", "users/ada?erase=true");
  await answer(tab, {}, "Set status");
  await reads(tab.locator(".note.danger"), ["Ada Okafor no longer exists. Someone may have deleted them."]);
  await assert.rejects(server.get("users/ada"), /404/);
});

test("the list of people stays where it is after a save", async (t) => {
  const server = await startServer(t);
  const people = Array.from({ length: 300 }, (_, index) => `p${index},Person ${index}`);
  await server.call("POST", "import/users", ["id,name", ...people].join("\n"));
  const tab = await openConsole(t, server, "people");
  await tab.locator(".table").evaluate((table) => table.scrollTo(0, table.scrollHeight));
  await press(tab, "Edit Person 298");
  await answer(tab, { "Full name": "Person 298b" }, "Save");
  await reads(names(tab).filter({ hasText: "298" }), ["Person 298b"]);
  await settled(tab);
  const { y } = await tab.getByText("Person 298b").boundingBox();
  assert.ok(y > 0 && y < tab.viewportSize().height, `it is at ${y}`);
});
