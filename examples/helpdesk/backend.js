// The helpdesk's backend. It keeps the chats and their queue; Rollcall says who takes each one, and when they are gone.
import { createHmac, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{ id: string, customer: string, state: "waiting" | "open" | "closed", agent: string | null, messages: { from: string, text: string }[] }} Chat */
/** @typedef {{ url: string, key: string, secret: string }} Rollcall its address, a key with the scope `assignments`, and its token secret */

const OFFER_SECONDS = 15;
/** @type {Record<string, string>} */
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css" };

/** Starts routing chats, and gives the HTTP server for the caller to listen with. @param {Rollcall} rollcall */
export function createHelpdesk({ url, key, secret }) {
  /** @type {Map<string, Chat>} */
  const chats = new Map();
  /** `exclude` has the agent who last let the chat go. @type {{ id: string, exclude: string[] }[]} */
  const queue = [];
  let wakeRouter = () => {};

  /** Gives status 0 if Rollcall cannot be reached. @param {string} path @param {object} [body] */
  async function ask(path, body) {
    const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
    try {
      const response = await fetch(`${url}/v1/${path}`, {
        method: body ? "POST" : "GET",
        headers,
        body: JSON.stringify(body),
      });
      return { status: response.status, answer: await response.json() };
    } catch (error) {
      return { status: 0, answer: error };
    }
  }

  /** Offers the first chat of the queue. Rollcall holds the request until an agent has a free place. */
  async function routeChats() {
    for (;;) {
      while (!queue.length) await new Promise((resolve) => (wakeRouter = () => resolve(null)));
      const [{ id, exclude }] = queue.splice(0, 1);
      // Others get the first chance at a chat that came back. After 5 s anyone may have it.
      const work = { id, channel: "chat", exclude, accept_within_seconds: OFFER_SECONDS };
      const { status, answer } = await ask(`assignments?wait=${exclude.length ? 5 : 30}s`, work);
      if (status === 200 || status === 201) continue;
      // Asking again is safe even if only the answer was lost: one id never has two open assignments.
      queue.unshift({ id, exclude: [] });
      if (answer.code !== "nobody_available") await sleep(1000, console.error("Cannot assign:", answer));
    }
  }

  /** Every assignment ends exactly once in the feed, so this is the only place that needs to requeue. */
  async function followFeed() {
    for (let after = ""; ;) {
      const { status, answer } = await ask(`events?type=assignment.accepted,assignment.ended&wait=30s${after}`);
      if (status === 200) after = `&after=${answer.next}`;
      else await sleep(1000, console.error("Cannot read the feed:", answer));
      for (const { data } of answer.items ?? []) {
        const chat = chats.get(data.id);
        if (!chat) continue;
        if (data.state === "accepted") Object.assign(chat, { state: "open", agent: data.user });
        else if (data.end_reason === "completed") chat.state = "closed";
        else {
          // It was declined, it expired, or it was lost with the agent's laptop. It has waited longest, so it goes first.
          Object.assign(chat, { state: "waiting", agent: null });
          queue.unshift({ id: chat.id, exclude: [data.user] });
          wakeRouter();
        }
      }
    }
  }

  /** A real app signs this for whoever is logged in. @param {string} agent */
  function signToken(agent) {
    const parts = [
      { alg: "HS256", typ: "JWT" },
      { sub: agent, name: agent, exp: Math.floor(Date.now() / 1000) + 3600 },
    ];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  }

  /** @param {string} customer */
  function startChat(customer) {
    const id = randomUUID();
    chats.set(id, { id, customer, state: "waiting", agent: null, messages: [] });
    queue.push({ id, exclude: [] });
    wakeRouter();
    return chats.get(id);
  }

  /** A chat's random id is its password: only its customer and its agents learn it.
   * @param {string} path @param {any} [body] that of a POST */
  function answerApi(path, body) {
    if (path === "rollcall") return { url };
    if (path === "token" && body?.agent) return { token: signToken(`${body.agent}`) };
    if (path === "chats" && body?.customer) return startChat(`${body.customer}`);
    const chat = chats.get(path.replace("chats/", ""));
    if (chat && body?.text && chat.state !== "closed")
      chat.messages.push({ from: `${body.from}`, text: `${body.text}` });
    return chat;
  }

  routeChats();
  followFeed();
  return createServer(async (request, response) => {
    try {
      const { pathname } = new URL(request.url ?? "", "http://helpdesk");
      if (pathname === "/rollcall-sdk") return response.writeHead(302, { Location: `${url}/sdk/rollcall.js` }).end();
      if (pathname.startsWith("/api/")) {
        const answer = answerApi(pathname.slice("/api/".length), request.method === "POST" && (await json(request)));
        return response
          .writeHead(answer ? 200 : 404, { "Content-Type": "application/json" })
          .end(JSON.stringify(answer));
      }
      const [file, type] = (pathname === "/" ? "/customer.html" : pathname).match(/^\/\w+\.(html|js|css)$/) ?? [];
      const content = file && (await readFile(new URL(`public${file}`, import.meta.url)).catch(() => null));
      if (!content) return response.writeHead(404).end();
      response.writeHead(200, { "Content-Type": `${TYPES[`${type}`]}; charset=utf-8` }).end(content);
    } catch {
      response.writeHead(400).end();
    }
  });
}
