// Follows a watch over HTTP, by server-sent events.
//
// A browser opens at most six HTTP/1.1 connections to an origin, for all its tabs together. If every watch held one,
// heartbeats and the app's own requests would starve. So visible tabs share a few lasting streams, and every other
// watch polls: it opens a stream, reads one roster, and closes it. A poll would miss a room's messages, so the watches
// that carry those have a further stream to themselves, and take the others' if they need more.
/** @import { TransportHost } from "./transport.js" */
/** @import { Watch } from "./watch.js" */
import { REQUEST_TIMEOUT_MS, jitter, now, sleep } from "./time.js";

const LASTING_STREAMS = 3;
const POLL_MS = 3000;
const IF_FREE = { ifAvailable: true };

/** On a page without Web Locks, whether this tab has its one stream for messages. */
let streamsMessages = false;

/** Asking again with the same token would get the same answer. */
const REFUSALS = [400, 403, 422];

/**
 * Runs until `signal` aborts or the watch is refused.
 * @param {TransportHost} session
 * @param {Watch} watch
 * @param {AbortSignal} signal
 */
export async function followWatch(session, watch, signal) {
  while (!signal.aborted) {
    const [startedAt, pauseMs] = [now(), Math.min(session.heartbeatMs, POLL_MS)];
    const streamed = await withStreamSlot(session, watch, signal);
    if (!streamed && watch.purpose !== "messages") await readStream(session, watch, signal, "poll");
    if (watch.refused) return;
    // A stream ends with its token, and a pause would then miss messages.
    if (!streamed || now() - startedAt < pauseMs) await sleep(jitter(pauseMs));
  }
}

/**
 * Reads a lasting stream while holding one of the Web Locks that stand for them.
 * @param {TransportHost} session
 * @param {Watch} watch
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>} false if the tab is hidden, or no stream is free
 */
async function withStreamSlot(session, watch, signal) {
  const request = new AbortController();
  const action = () => readStream(session, watch, signal, "lasting", request);
  const run = (/** @type {unknown} */ allowed) => !!allowed && action().then(() => true);
  if (session.options.headless) return run(true);
  const forMessages = watch.purpose === "messages";
  if (!navigator.locks) {
    if (!forMessages || streamsMessages || session.hidden) return false;
    streamsMessages = true;
    await action();
    streamsMessages = false;
    return true;
  }
  for (let slot = forMessages ? LASTING_STREAMS : LASTING_STREAMS - 1; slot >= 0 && !session.hidden; slot--) {
    const take = (/** @type {LockOptions} */ how) => navigator.locks.request(`rollcall ${slot}`, how, run);
    // A second lock says that a slot carries messages, and so must not be stolen.
    const held = forMessages
      ? navigator.locks.request(`rollcall ${slot} messages`, IF_FREE, (lock) => lock && take({ steal: true }))
      : take(IF_FREE);
    try {
      if (await held) return true;
    } catch {
      // The slot was stolen.
      request.abort();
      break;
    }
  }
  return false;
}

/**
 * A poll ends after the first whole roster. A lasting stream goes on for as long as the tab is visible.
 * @param {TransportHost} session
 * @param {Watch} watch
 * @param {AbortSignal} signal
 * @param {"lasting" | "poll"} mode
 * @param {AbortController} request ends this one stream
 */
async function readStream(session, watch, signal, mode, request = new AbortController()) {
  const abort = () => request.abort();
  signal.onabort = abort;
  let silenceTimer = setTimeout(abort, REQUEST_TIMEOUT_MS);
  try {
    signal.throwIfAborted();
    // Firefox would hold this request back for as long as another tab is reading the same URL into its cache.
    const response = await session.api.request(pathOf(watch, session.ids.connection), {
      signal: request.signal,
      cache: "no-store",
    });
    for await (const line of lines(response)) {
      // The server sends a comment every heartbeat, so a longer silence means that the stream is dead.
      clearTimeout(silenceTimer);
      silenceTimer = setTimeout(abort, session.heartbeatMs + REQUEST_TIMEOUT_MS);
      const frame = line.startsWith("data:") ? JSON.parse(line.slice("data:".length)) : {};
      // Every stream of a room has its messages, and only one may pass them on.
      if (frame.type === "message" && watch.purpose === "messages") session.onMessage(frame);
      if (frame.users == null) continue;
      watch.receive(frame);
      if (!frame.more && (mode === "poll" || session.hidden)) return;
    }
    watch.markStale();
  } catch (/** @type {any} */ { code, message }) {
    if (signal.aborted) return;
    if (REFUSALS.includes(code)) watch.receive({ type: "error", code, detail: message });
    else watch.markStale();
  } finally {
    clearTimeout(silenceTimer);
    abort();
  }
}

/** @param {Watch} watch @param {string} [connection] */
function pathOf({ scope, counts, fields, purpose }, connection) {
  if (purpose === "me") return "stream?watch=me";
  const [[kind, value]] = Object.entries(scope);
  let path = `stream?watch=${encodeURIComponent(kind === "all" ? kind : `${kind}:${value}`)}&counts=${counts}`;
  if (purpose && connection) path += `&connection=${connection}`;
  return fields ? `${path}&fields=${encodeURIComponent(`${fields}`)}` : path;
}

/** @param {Response} response @returns {AsyncGenerator<string>} */
async function* lines({ body }) {
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (unfinished + chunk.value).split("\n");
    unfinished = parts.pop() ?? "";
    yield* parts;
  }
}
