// The pages about visitors and concurrency.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  HOSTILE,
  answer,
  figures,
  openConsole,
  press,
  reads,
  startCompany,
  assertAccessible,
} from "./support/console.js";
import { startServer, until } from "./support/server.js";

test("the console turns visitors on, and shows them as they come", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "visitors");
  await tab.getByText("Visitors are not being counted").waitFor();
  await press(tab, "Site settings");
  const tag = `<script async src="${server.url}/sdk/tracker.js" data-space="default"></script>`;
  assert.equal(await tab.getByLabel("Script tag").inputValue(), tag);
  await answer(tab, { "Count visitors": true }, "Save");
  await tab.getByText("Nobody is here now").waitFor();

  const view = {
    space: "default",
    url: "https://shop.example/hats",
    title: HOSTILE,
    referrer: "https://news.example/",
  };
  await Promise.all([server.call("POST", "visit", view), server.call("POST", "visit", view)]);
  await reads(figures(tab).first(), ["2"]);
  await until("the views are stored", async () => (await server.get("visitors/now")).views_15m === 2);
  await tab.reload();
  await reads(tab.locator(".ranking bdi"), [HOSTILE, "shop.example/hats", "news.example"]);
  await assertAccessible(tab, "visitors");
});

test("the console shows a day's staff curve with its peak", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "concurrency?date=2026-03-02");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 09:00"]);
  await tab.goto(tab.url() + "&kind=sessions&department=support");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 11:00"]);
  await press(tab, "Next day");
  await reads(tab.locator(".card-head .muted"), ["Peak of 1 at 00:00"]);
});
