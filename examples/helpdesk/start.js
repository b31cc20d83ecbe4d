// Starts a Rollcall of its own and the helpdesk, both on loopback. Ctrl-C stops them and deletes their data.
import { listen, startRollcall } from "../start-rollcall.mjs";
import { createHelpdesk } from "./backend.js";

// An agent whose laptop dies loses their chats after 6 + 3 = 9 s. With the defaults it takes 75 + 15 = 90 s.
const { url, apiKey, secret } = await startRollcall({
  ROLLCALL_PRESENCE__HEARTBEAT: "2s",
  ROLLCALL_PRESENCE__DOUBT_AFTER: "1s",
  ROLLCALL_PRESENCE__TIMEOUT: "6s",
  ROLLCALL_PRESENCE__GRACE: "3s",
});

/** @param {string} method @param {string} path @param {object} body */
async function setUp(method, path, body) {
  const headers = { Authorization: `Bearer ${apiKey}`, "Content-Type": "application/json" };
  const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response.json();
}

// An agent who waits for a chat touches nothing, and must still get one.
await setUp("PUT", "spaces/default", { name: "Helpdesk", capacity: { chat: 2 }, presence: { idle_takes_work: true } });
const { key } = await setUp("POST", "keys", { name: "Helpdesk", scopes: ["assignments"] });
const helpdesk = await listen(createHelpdesk({ url, key, secret }), Number(process.env.PORT ?? 7656));

console.log(`Customer  http://${helpdesk}/
Agents    http://${helpdesk}/agent.html?name=Ada
          http://${helpdesk}/agent.html?name=Bob
Console   ${url}/#/live?token=${apiKey}

Press Ctrl-C to stop.`);
