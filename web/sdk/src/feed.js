// Hears of assignments over HTTP without waiting for the next heartbeat, by long-polling the user's event feed.
//
// A waiting request holds one of the browser's six connections to the server (see stream.js). So one tab reads the feed
// and passes its events to the user's other tabs. That tab may be hidden: unlike a timer, a request is not throttled.
/** @import { Assignment } from "../rollcall.js" */
/** @import { TransportHost } from "./transport.js" */
import { REQUEST_TIMEOUT_MS, jitter, now, sleep } from "./time.js";

const TYPES = "assignment.offered,assignment.accepted,assignment.ended";
/** Under the 30 s after which some proxies give up on a request. */
const WAIT_MS = 25_000;
const POLL_MS = 2000;

/**
 * Runs until `signal` aborts.
 * @param {TransportHost} session
 * @param {AbortSignal} signal
 */
export function followFeed(session, signal) {
  const name = `${session.key} assignments ${session.ids.user}`;

  /** The feed runs a little behind, so an offer in it may be over already. Only a heartbeat says what is open.
   * @param {Assignment[]} steps */
  function hear(steps) {
    for (const step of steps) if (step.state === "ended") session.assignments.receive(step);
    session.link?.heartbeat();
  }
  if (session.options.headless) return readFeed(session, signal, WAIT_MS, hear);

  const tabs = new BroadcastChannel(name);
  signal.addEventListener("abort", () => tabs.close());
  tabs.onmessage = ({ data }) => hear(data);

  /** @param {number} waitMs */
  const read = (waitMs) => readFeed(session, signal, waitMs, (steps) => (tabs.postMessage(steps), hear(steps)));
  // Without Web Locks no tab can be chosen, so each polls and none holds a connection.
  const poll = () => read(0);
  if (navigator.locks) navigator.locks.request(name, { signal }, () => read(WAIT_MS)).catch(poll);
  else poll();
}

/**
 * @param {TransportHost} session
 * @param {AbortSignal} signal
 * @param {number} waitMs how long the server may hold each request
 * @param {(steps: Assignment[]) => void} announce
 */
async function readFeed(session, signal, waitMs, announce) {
  // Without `user`, a supervisor would get their departments' events too.
  const path = `events?type=${TYPES}&user=${encodeURIComponent(`${session.ids.user}`)}`;
  let cursor = "";
  while (!signal.aborted) {
    const request = new AbortController();
    const abort = (signal.onabort = () => request.abort());
    const timer = setTimeout(abort, waitMs + REQUEST_TIMEOUT_MS);
    const askedAt = now();
    try {
      const query = cursor ? `after=${cursor}&wait=${waitMs}ms` : "after=latest";
      const response = await session.api.request(`${path}&${query}`, { signal: request.signal, cache: "no-store" });
      /** @type {{ items: { data: Assignment }[], next: string }} */
      const { items, next } = await response.json();
      // The first answer is announced too, so that every tab fetches what came before the cursor.
      if (items.length || !cursor) announce(items.map(({ data }) => data));
      // An empty answer that comes at once must not make this a busy loop.
      else if (now() - askedAt < POLL_MS) await sleep(jitter(POLL_MS));
      cursor = next;
    } catch (/** @type {any} */ { code }) {
      // A guest may not read the feed.
      if (signal.aborted || code === 403) return;
      cursor = "";
      await sleep(jitter(POLL_MS));
    } finally {
      clearTimeout(timer);
    }
  }
}
