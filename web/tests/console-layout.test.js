// Names can be read at common widths, and the wallboard from across a room.
import assert from "node:assert/strict";
import { test } from "node:test";
import { names, openConsole, reads, settled, startCompany } from "./support/console.js";
import { token, until } from "./support/server.js";

const LONG_NAME = "Margaret Hamilton-Reyes";

/** The texts of those that something around them cuts. */
const cutTexts = (locator) =>
  locator.evaluateAll((all) =>
    all
      .filter((node) => {
        const [text, box] = [node, node.closest(".two-lines")].map((element) => element.getBoundingClientRect());
        return text.right > box.right + 1 || text.bottom > box.bottom + 2;
      })
      .map((node) => node.textContent),
  );

test("names are whole on laptops and phones", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "users/eve", { name: LONG_NAME });
  const tab = await openConsole(t, server, "live");
  for (const path of ["live", "people", "reports?from=2026-03-01&to=2026-03-31"]) {
    const left = await tab.locator("h1").elementHandle();
    await tab.goto(`${server.url}/#/${path}${path === "live" ? "?sort=name" : ""}`);
    await left.waitForElementState("hidden");
    await names(tab).getByText(LONG_NAME).waitFor();
    for (const width of [1366, 1280, 1200, 1024, 390]) {
      await tab.setViewportSize({ width, height: 720 });
      assert.deepEqual(await cutTexts(names(tab)), [], `${path} at ${width}`);
    }
  }
});

test("a wallboard fills a portrait screen, makes an outage its largest text, and survives a power cut", async (t) => {
  const server = await startCompany(t);
  const viewport = { width: 1080, height: 1920 };
  const wall = await openConsole(t, server, "wallboard", { secret: token("wall", { role: "viewer" }), viewport });
  for (let number = 0; number < 21; number++) await server.arrive(`agent ${number}`);
  await reads(wall.locator(".tile > strong").first(), ["24"]);
  await until("the cards fill it", async () => (await wall.locator(".seats li").last().boundingBox())?.y > 1400);

  const largestText = (tab) =>
    tab.evaluate(() => {
      const size = (node) => parseFloat(getComputedStyle(node).fontSize);
      const shown = [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility() && node.innerText);
      return shown.sort((a, b) => size(b) - size(a))[0]?.innerText;
    });
  await server.stop();
  await until("the outage is shown", async () => (await largestText(wall)) === "No connection");

  // A new tab has none of the old one's session storage, as after a restart of the browser.
  const restarted = await wall.context().newPage();
  await wall.close();
  await server.start();
  await restarted.route("**/v1/**", (route) => route.fulfill({ status: 502 }));
  await restarted.goto(`${server.url}/#/wallboard`);
  await until("the outage is shown", async () => (await largestText(restarted)) === "No connection");
  await restarted.unrouteAll();
  await settled(restarted);
  await reads(restarted.locator("h1"), ["default"]);
});
