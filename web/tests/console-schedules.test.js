// Scheduled reports.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { answer, assertAccessible, openConsole, press, reads, startCompany } from "./support/console.js";
import { cleanUp } from "./support/server.js";

const refusal = (tab) => tab.getByRole("dialog").locator(".note.danger");

/** A webhook on loopback. It answers with its `status`, and keeps the `bodies` that it was sent. */
async function startReceiver(t) {
  const receiver = { status: 500, bodies: [] };
  const listener = createServer(async (request, response) => {
    receiver.bodies.push(await text(request));
    response.writeHead(receiver.status, { Connection: "close" }).end();
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  cleanUp(t, () => listener.close());
  return Object.assign(receiver, { url: `http://127.0.0.1:${listener.address().port}/reports` });
}

test("a report is scheduled, sent by hand, changed and deleted", async (t) => {
  const [server, receiver] = [await startCompany(t), await startReceiver(t)];
  const tab = await openConsole(t, server, "schedules");
  await press(tab, "Schedule a report");
  await answer(tab, { Id: "payroll", "Group by": "department", Department: "support", Format: "csv" }, "Add");
  await reads(refusal(tab), ["Give an e-mail address or a webhook."]);
  await answer(tab, { "E-mail addresses": "pay@example.com" }, "Add");
  assert.match(await refusal(tab).filter({ hasText: "E-mail addresses:" }).innerText(), /mail server/);
  await assertAccessible(tab, "the form");
  await answer(tab, { "E-mail addresses": "", Webhook: receiver.url }, "Add");
  await reads(tab.locator(".entries :is(.badge, p)"), ["Not sent yet", "Hours · Group by: Department · Support · CSV"]);
  await tab.getByText(/^Every Monday, for the week before · 07:00 · Next: .*07:00$/).waitFor();

  await press(tab, "Send now");
  await answer(tab, {}, "Send");
  assert.match(await refusal(tab).innerText(), /^The report could not be sent\.\n.*500/);
  await tab.locator(".entries .badge", { hasText: "Failed" }).waitFor();
  receiver.status = 200;
  await answer(tab, {}, "Send");
  await tab.locator(".entries .badge", { hasText: /^Sent / }).waitFor();
  assert.match(receiver.bodies.at(-1), /worked_hours/);

  await server.call("PUT", "schedules/payroll", { query: "group_by=department&department=support&durations=hours" });
  await press(tab, "Edit payroll");
  await answer(tab, { "How often": "month", Department: "", Position: "agent" }, "Save");
  await reads(tab.locator(".entries p"), ["Hours · Group by: Department · Agent · CSV"]);
  const { every, query, to } = await server.get("schedules/payroll");
  assert.deepEqual([every, query.durations, to.webhook], ["month", "hours", receiver.url]);

  await press(tab, "Delete payroll");
  await answer(tab, {}, "Delete");
  await tab.getByText("No report is scheduled").waitFor();
});
