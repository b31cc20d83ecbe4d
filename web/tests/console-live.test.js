// Signing in, the live page and the wallboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startApp } from "./support/app.js";
import {
  HOSTILE,
  answer,
  figures,
  names,
  openConsole,
  press,
  reads,
  settled,
  startCompany,
} from "./support/console.js";
import { API_KEY, startServer, token, until } from "./support/server.js";

const EVERYONE = [HOSTILE, "Ada Okafor", "李雷"];

test("signing in refuses bad credentials, survives a reload, and is forgotten on signing out", async (t) => {
  const tab = await openConsole(t, await startServer(t), "reports?group=date", { secret: "" });
  async function signIn(secret) {
    await tab.getByLabel("Token or API key").fill(secret);
    await tab.keyboard.press("Enter");
  }
  await signIn("wrong");
  await tab.locator(".note.danger").waitFor();
  await signIn(token("gus", { role: "guest" }));
  await tab.getByText("A guest's token does not open the console.").waitFor();
  await signIn(` ${API_KEY} `);
  await reads(tab.locator("h1"), ["Reports"]);
  await tab.reload();
  await tab.getByText("No time was recorded").waitFor();

  await press(tab, "Sign out");
  await tab.reload();
  await reads(tab.locator("h1"), ["Sign in to Rollcall"]);
});

test("a sign-in link leaves the address, puts nobody online, and ends with its token", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "live", { secret: token("ada") });
  assert.equal(new URL(tab.url()).hash, "#/live");
  await tab.getByText("Nobody is online").waitFor();

  // This one has a few seconds of leeway left. A slow machine may use them up before it has signed in.
  await tab.goto(`${server.url}/#/live?token=${token("ada", { seconds: -1 })}`);
  await reads(tab.locator("h1"), ["Sign in to Rollcall"]);
  await tab.getByText(/Your sign-in has ended|expired/).waitFor();
});

test("a link whose token is refused does not cost the earlier sign-in", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "live");
  await tab.goto(`${server.url}/#/live?token=${token("ada", { seconds: -60 })}`);
  await tab.getByText("The token has expired.").waitFor();
  await tab.reload();
  await reads(tab.locator("h1"), ["Live"]);
});

test("a proxy's 401 does not end a sign-in, on a page or while the console starts", async (t) => {
  const tab = await openConsole(t, await startServer(t), "live");
  await tab.route("**/v1/**", (route) => route.fulfill({ status: 401, body: "Sign in to the gateway" }));
  await tab.getByRole("link", { name: "Reports", exact: true }).click();
  await tab.getByText("The server answered with status 401.").first().waitFor();
  await reads(tab.locator("h1"), ["Reports"]);

  await tab.reload();
  await reads(tab.locator("h1"), ["Rollcall"]);
  await tab.unrouteAll();
  await reads(tab.locator("h1"), ["Reports"]);
});

test("a late refusal of an earlier credential does not end the current sign-in", async (t) => {
  const server = await startServer(t);
  const tab = await openConsole(t, server, "live");
  const statusAndRefusals = await tab.evaluate(async () => {
    const { get } = await import("./console/api.js");
    const { authority, credential, setCredential } = await import("./console/credential.js");
    let refusals = 0;
    authority.addEventListener("refused", () => refusals++);
    setCredential({ secret: "earlier" });
    const late = get("me").catch((error) => error.status);
    setCredential(credential);
    return [await late, refusals];
  });
  assert.deepEqual(statusAndRefusals, [401, 0]);
});

test("each role is offered what it may do", async (t) => {
  const server = await startCompany(t);
  const as = (user, role) => openConsole(t, server, "", { secret: token(user, { role }) });
  const kickable = (tab) =>
    tab.locator("tbody tr", { has: tab.getByRole("button", { name: /^Disconnect/ }) }).locator("bdi");

  const member = await as("li", "member");
  await reads(member.locator("nav a"), ["Live", "Wallboard", "My hours"]);
  await reads(member.locator("tbody a"), ["李雷"]);
  await reads(kickable(member), []);
  await member.goto(`${server.url}/#/people`);
  await reads(member.locator("h1"), ["No such page"]);
  await member.goto(`${server.url}/#/person?id=ada`);
  await member.getByText("This could not be loaded").waitFor();

  const supervisor = await as("ada", "supervisor");
  await reads(supervisor.locator("nav a"), [
    "Live",
    "Wallboard",
    "Alerts",
    "Reports",
    "Assignments",
    "Corrections",
    "Concurrency",
    "My hours",
    "Shifts",
    "Adherence",
    "Staffing",
  ]);
  await reads(kickable(supervisor), ["Ada Okafor", "李雷"]);
  await supervisor.goto(`${server.url}/#/reports?from=2026-03-01&to=2026-03-31`);
  await reads(names(supervisor), ["Ada Okafor", "李雷"]);

  const viewer = await as("wall", "viewer");
  await reads(viewer.locator(".seats strong"), EVERYONE);
  await press(viewer, "Sign out");
  await reads(viewer.locator("h1"), ["Sign in to Rollcall"]);
});

test("the live page follows changes, and keeps its filters and order in the address", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "live");
  await reads(names(tab), EVERYONE);
  await reads(figures(tab), ["3", "2", "2", "1"]);
  await server.leave.eve();
  await server.arrive("bob");
  await reads(names(tab), ["Ada Okafor", "Bob Ito", "李雷"]);

  await tab.getByRole("combobox", { name: "Department" }).selectOption("support");
  await press(tab, "Full name");
  await reads(names(tab), ["李雷", "Ada Okafor"]);
  await tab.reload();
  await reads(names(tab), ["李雷", "Ada Okafor"]);
  await tab.getByRole("combobox", { name: "State" }).selectOption("idle");
  await reads(names(tab), ["李雷"]);
  await tab.getByRole("searchbox").fill("OKAF");
  await press(tab, "Clear filters");
  await tab.getByRole("searchbox").fill("OKAF");
  await reads(names(tab), ["Ada Okafor"]);
  await tab.getByRole("searchbox").fill("Okafor Eve");
  await reads(names(tab), []);
  await tab.getByRole("searchbox").fill("Økafor, Adá");
  await reads(names(tab), ["Ada Okafor"]);
});

test("each view watches only the fields that it shows", async (t) => {
  const server = await startCompany(t);
  await server.call("PUT", "users/ada/status", { status: "break", text: "Lunch" });
  const tab = await openConsole(t, server, "reports");
  let received;
  tab.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      const { type, users } = JSON.parse(payload);
      if (type === "snapshot") received = Object.keys(users[0]).sort().join(" ");
    }),
  );
  await tab.reload();
  async function fieldsOf(path) {
    received = undefined;
    await tab.goto(`${server.url}/#/${path}`);
    return until(`the snapshot of ${path}`, () => received);
  }

  assert.equal(
    await fieldsOf("live"),
    "available capacity department devices load name next_status position since state status status_since status_text status_until user",
  );
  await tab
    .getByRole("row", { name: /Ada Okafor Agent Support Active Laptop On a break Lunch [\d:]+ [\d:]+/ })
    .waitFor();

  assert.equal(await fieldsOf("wallboard"), "available capacity load name since state status status_since user");
  await reads(tab.locator(".seats strong"), EVERYONE);
  await reads(figures(tab), ["3", "1", "2", "1"]);

  assert.equal(
    await fieldsOf("person?id=ada"),
    "department last_seen name next_status position state status status_text status_until user",
  );
  await tab.getByText("Agent · Support · ada").waitFor();
  await server.leave.ada();
  await tab.getByText(/^Last seen/).waitFor();
});

test("status, broadcast and disconnect reach the person, by keyboard too", async (t) => {
  const server = await startCompany(t);
  const bob = await (await startApp(t, server)).open("bob");
  await bob.evaluate(() => void rollcall.client.onNotice(({ text }) => (window.heard = text)));
  const tab = await openConsole(t, server, "live");

  await tab.getByRole("button", { name: "Set the status of Bob Ito" }).focus();
  await server.arrive("aaron");
  await reads(names(tab), [HOSTILE, "aaron", "Ada Okafor", "Bob Ito", "李雷"]);
  await tab.keyboard.press("Enter");
  await answer(tab, { Status: "break", Note: HOSTILE, For: "900" }, "Set status");
  await tab.locator("td.status", { hasText: "On a break" }).getByText(HOSTILE).waitFor();

  await press(tab, "Broadcast");
  await answer(tab, { To: "sales", Message: "Fire drill" }, "Send");
  await until("bob hears", async () => (await bob.evaluate(() => window.heard)) === "Fire drill");
  await reads(tab.locator(".toast"), ["The notice reached 2 people."]);

  await press(tab, "Disconnect Bob Ito");
  await answer(tab, {}, "Disconnect");
  await server.reaches("bob", "offline");
});

test("an outage is shown, and mends itself", async (t) => {
  const server = await startCompany(t);
  const tab = await openConsole(t, server, "reports");
  await tab.getByRole("link", { name: "Live" }).click();
  await reads(names(tab), EVERYONE);
  await server.stop();
  await tab.getByText("The connection was lost.").waitFor();
  await reads(tab.locator(".stale tbody bdi"), EVERYONE);
  await tab.goBack();
  await tab.getByText("The server cannot be reached.").first().waitFor();

  await server.start();
  await tab.getByText("The connection was lost.").waitFor({ state: "detached" });
  await tab.getByRole("button", { name: "Try again" }).first().click();
  await tab.getByText("Daily average").first().waitFor();
});

test("with a crowd online only the rows in view are built, and the wallboard turns pages", async (t) => {
  const server = await startServer(t, { defaults: true, http_timeout: "10m" });
  let next = 0;
  const arrivals = Array.from({ length: 20 }, async () => {
    while (next < 1500) await server.arrive(`agent ${++next}`);
  });
  await Promise.all(arrivals);

  const tab = await openConsole(t, server, "live");
  await reads(figures(tab).first(), ["1,500"]);
  await tab.locator(".table").evaluate((table) => table.scrollTo(0, table.scrollHeight));
  await reads(names(tab).last(), ["agent 1500"]);
  assert.ok((await names(tab).count()) < 60);
  await tab.getByRole("searchbox").fill("agent 777");
  await reads(names(tab), ["agent 777"]);

  await tab.getByRole("link", { name: "Wallboard" }).click();
  await settled(tab);
  await tab.getByText(/^Page [2-9] of \d+$/).waitFor();
  assert.ok(await tab.locator(".seats").evaluate((seats) => seats.scrollHeight <= seats.clientHeight));
});
