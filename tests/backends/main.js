// Runs the manual's examples on the files in the working folder. tests/it/backends/examples.rs describes them.
import { readFileSync } from "node:fs";
import { signToken } from "./token.js";
import { isFromRollcall } from "./webhook.js";

const rows = (/** @type {string} */ file) =>
  readFileSync(file, "utf8")
    .split("\n")
    .map((line) => line.split("\t"));

for (const [secret, user, name] of rows("users.tsv")) console.log(signToken(secret, user, name));
for (const [secret, body, ...lines] of rows("requests.tsv")) {
  const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
  console.log(`${isFromRollcall(secret, headers, Buffer.from(body))}`);
}
