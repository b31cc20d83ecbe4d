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

const card = (tab, title) => tab.locator(".card", { has: tab.getByRole("heading", { name: title, exact: true }) });
const ranked = (tab, title) => card(tab, title).locator(".ranking bdi");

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
  assert.equal(await tab.getByText("Nobody was online").count(), 0);
  await reads(ranked(tab, "Pages now"), [HOSTILE, "shop.example/hats"]);
  await reads(ranked(tab, "Referrers"), ["news.example"]);
  await assertAccessible(tab, "visitors");
});

test("the site's settings leave out the owner's addresses, and say what is wrong with a list", async (t) => {
  const server = await startServer(t);
  await server.call("PUT", "spaces/default", { visitors: { enabled: true } });
  const tab = await openConsole(t, server, "visitors");
  await press(tab, "Site settings");
  const addresses = tab.getByLabel("Ignored addresses");
  for (const [text, refusal] of [
    ["192.0.2.*", "Each must be an IP address"],
    ["192.0.2.7 ".repeat(101), "There can be at most 100."],
  ]) {
    await addresses.fill(text);
    await press(tab, "Save");
    await tab.getByText(`Ignored addresses: ${refusal}`).waitFor();
  }
  await answer(tab, { "Ignored addresses": "127.0.0.1, 2001:DB8::7/48" }, "Save");
  await tab.getByText("Saved.").waitFor();
  await server.call("POST", "visit", { space: "default", url: "https://shop.example/" });
  assert.deepEqual((await server.call("GET", "visitors/online")).items, []);
  await press(tab, "Site settings");
  assert.equal(await addresses.inputValue(), "127.0.0.1 2001:db8::/48");
});

test("pages and visits are still there after people leave, all of them, and readable", async (t) => {
  const server = await startServer(t, { visitors: { grace: "0s" } });
  await server.call("PUT", "spaces/default", { visitors: { enabled: true } });
  for (let number = 0; number < 12; number++) {
    const url = new URL(`https://shop.example/帽子/${number}`).href;
    const { visitor, view } = await server.call("POST", "visit", { space: "default", url });
    await server.call("POST", "visit/leave", { space: "default", visitor, view });
  }
  await until("the views are stored", async () => (await server.get("visitors/now")).views_15m === 12);
  const tab = await openConsole(t, server, "visitors");
  await tab.getByText("Nobody is here now").waitFor();
  assert.equal(await ranked(tab, "Pages viewed").count(), 10);
  await press(tab, "Show all 12");
  assert.equal(await ranked(tab, "Pages viewed").getByText("shop.example/帽子/").count(), 12);
  await reads(card(tab, "Visits").locator("tbody bdi").first(), ["shop.example/帽子/11"]);

  await press(tab, "Previous day");
  await tab.getByText("No visits on this day").waitFor();
});

test("the console shows a day's staff curve with its peak", async (t) => {
  const tab = await openConsole(t, await startCompany(t), "concurrency?date=2026-03-02");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 09:00"]);
  await tab.goto(tab.url() + "&kind=sessions&department=support");
  await reads(tab.locator(".card-head .muted"), ["Peak of 2 at 11:00"]);
  await press(tab, "Next day");
  await reads(tab.locator(".card-head .muted"), ["Peak of 1 at 00:00"]);
});
