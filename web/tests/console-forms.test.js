// A form says what it did, and why it could not.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE, answer, openConsole, press, reads, startCompany } from "./support/console.js";
import { token, until } from "./support/server.js";

const refusal = (tab) => tab.locator(".note.danger");
const DOUBT = "The request may still have been carried out. Check before you repeat it.";

test("a notice that is too long, or reaches nobody, is not called sent", async (t) => {
  const server = await startCompany(t);
  for (const leave of Object.values(server.leave)) await leave();
  const tab = await openConsole(t, server, "live");
  await press(tab, "Broadcast");
  await answer(tab, { Message: "火".repeat(175) }, "Send");
  await reads(refusal(tab), ["Message: This is too long. Characters to remove: 5."]);

  const sent = tab.waitForRequest("**/v1/notices");
  await answer(tab, { Message: "x".repeat(400) }, "Send");
  assert.equal((await sent).postDataJSON().text.length, 400);
  await tab.getByText("Nobody got it").waitFor();
});

test("a supervisor broadcasts to their own departments", async (t) => {
  const server = await startCompany(t);
  const secret = token("lead", { role: "supervisor", department: "sales" });
  const tab = await openConsole(t, server, "live", { secret });
  await press(tab, "Broadcast");
  await reads(tab.getByRole("dialog").getByRole("option"), [`Sales ${HOSTILE}`]);
  await answer(tab, { Message: "Stand-up" }, "Send");
  await reads(tab.locator(".toast"), ["The notice reached 1 person."]);
});

test("a hung server is reported, and cancelling ends the request", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "statuses");
  let hung = 0;
  await tab.route("**/v1/statuses/late", () => hung++);
  await tab.clock.install();
  await press(tab, "Add a status");
  await answer(tab, { Id: "late", Label: "Late" }, "Add");
  await until("the request is sent", () => hung === 1);
  await tab.clock.fastForward(5000);
  await tab.getByRole("dialog").getByText("Still waiting…").waitFor();
  await tab.clock.fastForward(15_000);
  await reads(refusal(tab), [`The server did not answer in time. ${DOUBT}`]);

  await answer(tab, {}, "Add");
  await until("it is sent again", () => hung === 2);
  const ended = tab.waitForEvent("requestfailed", (request) => request.method() === "PUT");
  await press(tab, "Cancel");
  await ended;
  await reads(tab.locator(".toast"), [`You cancelled before the server answered. ${DOUBT}`]);
});

test("an admin is warned before disabling themselves", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "people", { secret: token("ada", { role: "admin" }) });
  await press(tab, "Edit Ada Okafor");
  await answer(tab, { Enabled: false }, "Save");
  await tab.getByText("This is you.").waitFor();
  assert.equal((await server.get("users/ada")).enabled, true);
  await answer(tab, { "I understand": true }, "Save");
  await reads(tab.locator("h1"), ["Sign in to Rollcall"]);
});

test("refusals are worded for the page, in its language", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "departments/empty", { name: "Empty" });
  await server.call("PUT", "alerts/desk", { kind: "coverage", below: 1, department: "empty", for_seconds: 90 });
  const tab = await openConsole(t, server, "alerts", { locale: "zh-CN" });
  await reads(tab.locator("tbody small").first(), ["Empty · 无人可接单，持续 1分30秒"]);
  await press(tab, "编辑 desk");
  await answer(tab, { 少于: "99999999999" }, "保存");
  assert.match(await refusal(tab).innerText(), /^少于：[^a-z]*4294967295[^a-z]*$/);

  await tab.goto(`${server.url}/#/departments`);
  await press(tab, "删除 Empty");
  await answer(tab, {}, "删除");
  await reads(refusal(tab), ["告警 desk 正在监控此部门，请先修改或删除该告警。"]);
  await press(tab, "取消");
  await press(tab, "添加部门");
  await answer(tab, { ID: "  ", 名称: "Legal" }, "添加");
  await reads(refusal(tab), ["ID：不能为空。"]);
});
