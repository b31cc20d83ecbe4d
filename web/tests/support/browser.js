// One browser for a test file, and a fresh profile for each test. It is Chromium, unless ROLLCALL_TEST_BROWSER=firefox.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
// The last release that drives Firefox ESR over WebDriver BiDi. Later ones send a command that it does not know.
import { firefox } from "playwright-bidi";
import { chromium } from "playwright-core";
import { cleanUp } from "./server.js";

export const isFirefox = process.env.ROLLCALL_TEST_BROWSER === "firefox";

/** Firefox reports these as if they were uncaught exceptions. */
const FAILED_CONNECTION = /CORS request did not succeed|can’t establish a connection|was interrupted while/;

let launched;
after(async () => (await launched)?.close());

const onPath = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

function launch() {
  if (isFirefox) {
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: process.env.FIREFOX ?? onPath("firefox-esr") ?? onPath("firefox"),
      // Starting processes for each tab would take most of a test's time.
      firefoxUserPrefs: {
        "fission.webContentIsolationStrategy": 0,
        "dom.ipc.processCount": 1,
        "dom.ipc.keepProcessesAlive.web": 1,
        "dom.ipc.processPrelaunch.enabled": false,
      },
    });
  }
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Any uncaught exception, alert or breach of the content security policy fails the test. */
export async function newProfile(t, options) {
  const profile = await (await (launched ??= launch())).newContext({ locale: "en-GB", ...options });
  const faults = [];
  profile.on("weberror", (fault) => FAILED_CONNECTION.test(fault.error().message) || faults.push(fault.error().stack));
  profile.on("dialog", (dialog) => (faults.push(`alert: ${dialog.message()}`), dialog.dismiss()));
  profile.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  cleanUp(t, async () => {
    await profile.close();
    assert.deepEqual(faults, []);
  });
  return profile;
}
