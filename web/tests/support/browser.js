// One Chromium for a test file, and a fresh profile for each test.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { cleanUp } from "./server.js";

let launched;
after(async () => (await launched)?.close());

function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Any uncaught exception, alert or breach of the content security policy fails the test. */
export async function newProfile(t, options) {
  const profile = await (await (launched ??= launch())).newContext({ locale: "en-GB", ...options });
  const faults = [];
  profile.on("weberror", (fault) => faults.push(fault.error().stack));
  profile.on("dialog", (dialog) => (faults.push(`alert: ${dialog.message()}`), dialog.dismiss()));
  profile.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  cleanUp(t, async () => {
    await profile.close();
    assert.deepEqual(faults, []);
  });
  return profile;
}
