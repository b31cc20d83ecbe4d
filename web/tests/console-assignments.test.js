// Skills, capacities and a space's policy in the console, the load that follows, and the report.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { HOSTILE, answer, figures, openConsole, press, reads, startCompany } from "./support/console.js";
import { until } from "./support/server.js";

async function addCapacity(scope, channel, most) {
  await press(scope, "Add a channel");
  await scope.getByLabel("Channel", { exact: true }).last().fill(channel);
  await scope.getByLabel("At once").last().fill(most);
}

test("what is set in the console routes work, which shows as load and in the report", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "spaces/default", { presence: { overlong_after: "12h" } });
  const tab = await openConsole(t, server, "space", { viewport: { width: 1360, height: 850 } });
  const go = (name) => tab.getByRole("link", { name, exact: true }).click();

  await addCapacity(tab, "chat", "2");
  await tab.getByLabel("Idle after").fill("soon");
  await press(tab, "Save");
  await reads(tab.locator("[role=alert] .note"), [
    "Idle after: Write a length of time above zero, such as 90s, 5m, 1h or 30d.",
  ]);
  await tab.getByLabel("Idle after").fill("4m");
  await tab.getByLabel("Keep sessions for").fill("400d");
  await tab.getByLabel("I understand").check();
  await press(tab, "Save");
  await tab.getByText("Saved.").waitFor();
  const { capacity, presence, retention } = await server.get("spaces/default");
  assert.deepEqual([capacity, presence.idle_after, presence.overlong_after], [{ chat: 2 }, "4m", "12h"]);
  assert.ok(retention.sessions);

  await go("People");
  await press(tab, "Edit Ada Okafor");
  await addCapacity(tab.getByRole("dialog"), "chat", "3");
  await answer(tab, { Skills: "billing, 中文" }, "Save");
  await tab.getByRole("cell", { name: "billing, 中文" }).waitFor();

  await go("Alerts");
  await press(tab, "Add an alert");
  await answer(tab, { Id: "desk", Channel: "chat", Skills: "billing" }, "Add");
  await reads(tab.locator("tbody small"), ["chat · billing · Nobody available for 1m"]);

  for (const id of ["done", HOSTILE])
    await server.call("POST", "assignments", { id, channel: "chat", skills: ["中文"] });
  await server.call("PUT", "users/ada/sessions/phone", { ttl_seconds: 600, status: "on_call" });
  await server.call("PUT", "users/ada/status", { status: "break" });
  await go("Live");
  const ada = tab.locator("tr", { hasText: "Ada Okafor" });
  await reads(ada.locator("td:is(.status, .load)"), ["On a call then On a break", "chat 2/3"]);
  // Ada is on a call and Li is idle, so only Eve's places are free.
  await reads(tab.locator(".load-meters"), ["chat 2/4 2 free"]);

  await until("they are stored", async () => (await server.get("assignments")).items.length === 2);
  await go("Assignments");
  await press(tab, "Complete done");
  await answer(tab, {}, "Complete");
  await reads(tab.getByRole("table", { name: "Open now" }).locator("td:nth-child(-n + 2)"), [HOSTILE, "Ada Okafor"]);
  await tab.getByLabel("Range").selectOption("week");
  await reads(tab.locator(".tile small").first(), ["1 completed"]);
  await reads(figures(tab).first(), ["2"]);
  await press(tab, "Download");
  const [file] = await Promise.all([tab.waitForEvent("download"), answer(tab, { Format: "csv" }, "Download")]);
  assert.match(readFileSync(await file.path(), "utf8"), /Ada Okafor/);

  await go("Wallboard");
  await reads(tab.locator(".seats .loads"), ["chat 0/2", "chat 1/3", "chat 0/2"]);
});
