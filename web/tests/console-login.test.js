// Signing in through an identity provider.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, openConsole, press, reads } from "./support/console.js";
import { startNginx } from "./support/network.js";
import { startProvider } from "./support/provider.js";
import { startServer } from "./support/server.js";

const SIGN_IN = ["Sign in to Rollcall"];
const BUTTON = "Company sign-in";

const ACCOUNTS = {
  ada: { name: "Ada Okafor", groups: ["staff", "it-admins"] },
  pat: { name: "Pat Payroll", groups: ["payroll"] },
  sam: { name: "Sam Stranger", groups: ["admin"] },
};
const ROLES = `claims = { role = "groups" }
  roles = { admin = ["it-admins"], auditor = ["payroll"], member = ["staff"] }
  default_role = "none"`;

async function startBoth(t) {
  const provider = await startProvider(t, ACCOUNTS);
  return { provider, server: await startServer(t, { toml: provider.toml(BUTTON, ROLES) }) };
}

async function choose(tab, name) {
  await tab.getByRole("link", { name, exact: true }).click();
  await tab.locator(".account, .gate .card").waitFor();
}

const account = (tab) => tab.locator(".account .two-lines");
const says = (tab, words) => tab.getByRole("alert").getByText(words).waitFor();

/** Presses the button. Gives the query that the provider was sent. */
async function leave(tab) {
  const [request] = await Promise.all([tab.waitForRequest(/\/auth\?/), tab.waitForEvent("load"), press(tab, BUTTON)]);
  return new URL(request.url()).searchParams;
}

test("under a prefix and across a restart, groups give the role until signing out", async (t) => {
  const { provider, server } = await startBoth(t);
  const nginx = await startNginx(t, server);
  provider.register(nginx);
  const tab = await openConsole(t, nginx, "people?q=ada", { secret: "" });
  await reads(tab.getByRole("button"), [BUTTON, "Sign in"]);
  await assertAccessible(tab, "signing in");

  const asked = await leave(tab);
  assert.deepEqual([asked.get("redirect_uri"), asked.get("prompt")], [`${nginx.url}/`, null]);
  await reads(tab.locator("h1"), ["Who are you?"]);
  await server.stop("SIGKILL");
  await server.start();
  await choose(tab, "ada");
  await reads(account(tab), ["Ada Okafor Admin"]);
  await reads(tab.locator("h1"), ["People"]);
  assert.equal(tab.url(), `${nginx.url}/#/people?q=ada`);
  await tab.reload();
  await reads(account(tab), ["Ada Okafor Admin"]);

  // The provider still has Ada's session, and yet it asks.
  await press(tab, "Sign out");
  await tab.reload();
  await reads(tab.locator("h1"), SIGN_IN);
  assert.equal((await leave(tab)).get("prompt"), "login");
  await choose(tab, "pat");
  await reads(account(tab), ["Pat Payroll Auditor"]);
  await reads(tab.locator("h1"), ["Reports"]);

  // A new tab is not asked again, and going back from there leaves it signed in.
  const second = await tab.context().newPage();
  await second.goto(`${nginx.url}/#/audit`);
  const back = second.waitForRequest(/\/presence\/\?code=/);
  assert.equal((await leave(second)).get("prompt"), null);
  await reads(second.locator("h1"), ["Audit"]);
  const left = await second.evaluate(() => ((window.isLeft = true), history.back(), location.href));
  await second.waitForFunction(() => !window.isLeft && document.querySelector(".account"));
  assert.equal(second.url(), left);

  await second.goto((await back).url());
  await says(second, "You are already signed in.");
  assert.equal(second.url(), `${nginx.url}/#/reports`);
});

test("each refusal is worded, and leaves nothing in the address", async (t) => {
  const { provider, server } = await startBoth(t);
  provider.register(server);
  await server.call("PUT", "users/ada", { enabled: false });
  const tab = await openConsole(t, server, "live", { secret: "" });
  async function isRefused(words, hash = "#/live") {
    await says(tab, words);
    assert.equal(tab.url(), `${server.url}/${hash}`);
  }

  await leave(tab);
  await choose(tab, "Cancel");
  await isRefused("The sign-in was cancelled");

  await leave(tab);
  await choose(tab, "sam");
  await isRefused("Your account has no role in Rollcall.");

  // After a refused account the provider asks, so that another can be chosen.
  await leave(tab);
  await choose(tab, "ada");
  await isRefused("This account is disabled.");

  async function comeBackWith(query) {
    const state = (await leave(tab)).get("state");
    await tab.goto(`${server.url}/?${new URLSearchParams({ state, ...query })}`);
  }
  await comeBackWith({ code: "never-issued" });
  await isRefused("The sign-in could not be completed.");
  await comeBackWith({ error: "invalid_scope" });
  await isRefused("It answered “invalid_scope”.");

  const state = (await leave(tab)).get("state");
  provider.stop();
  await tab.goto(`${server.url}/?code=any&state=${state}`);
  await isRefused("The identity provider cannot be reached.");

  await tab.goto(`${server.url}/?code=any&state=${state}`);
  await isRefused("That sign-in is over, or began in another tab.", "");

  await server.stop("SIGKILL");
  await server.start();
  await press(tab, BUTTON);
  await isRefused("The identity provider cannot be reached.", "");
});
