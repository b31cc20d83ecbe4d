// One view on the server: opening it, its beats, and leaving it.
import { jitter } from "../time.js";
import { badges, show } from "./badge.js";
import { base, space, stored } from "./site.js";

/** A hung request must not stop the beats for longer than the server waits for one. */
const REQUEST_TIMEOUT_MS = 30_000;
/** A view that is refused is tried ever more rarely, since its site may have stopped counting. */
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 300_000;
/** Changes that come together, such as an address and its title, go out in one request. */
const GATHER_MS = 20;

let heartbeatMs = 10_000;
let inputAt = Date.now();

/** Only the first view of a page that a link led to was referred. A reload or the back button repeats the referrer. */
let referrer = isRevisit() ? undefined : document.referrer.split(/[?#]/)[0];

export function isRevisit() {
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return ["reload", "back_forward"].includes(load?.type);
}

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).reduce((id, part) => id + part.toString(36), "");

export const noteInput = () => void (inputAt = Date.now());

/** As plain text, which needs no preflight. @param {string} path @param {object} body */
async function post(path, body) {
  const response = await fetch(base + path, {
    method: "POST",
    body: JSON.stringify({ space, ...body }),
    credentials: "omit",
    // The page's own policy could turn the `Origin` header into `null`.
    referrerPolicy: "origin",
    signal: AbortSignal.timeout?.(REQUEST_TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

/** @typedef {{ url: string, page?: string, title?: string }} Content */

/** A closure, since private fields would add helpers to the bundle for older browsers. @param {Content} content */
export function startView(content) {
  /** Names the view until the server has given its id. */
  const nonce = randomId();
  /** Set once the server has been asked to open the view. @type {string | null | undefined} */
  let visitor;
  /** @type {string | undefined} */
  let id;
  /** The content that the server has. @type {Content | undefined} */
  let reported;
  let [timer, failures] = [0, 0];
  let [busy, hasBeaten, left] = [false, false, false];

  /** Brings the first beat forward, since only a beat's answer has the number online. */
  function askForCount() {
    if (id && !hasBeaten) reportSoon();
  }

  /** @param {Partial<Content>} change */
  function revise(change) {
    const revised = { ...content, ...change };
    if (JSON.stringify(revised) === JSON.stringify(content)) return;
    content = revised;
    reportSoon();
  }

  function reportSoon(ms = GATHER_MS) {
    clearTimeout(timer);
    if (!left) timer = setTimeout(report, ms);
  }

  function leave() {
    left = true;
    clearTimeout(timer);
    if (visitor) navigator.sendBeacon(`${base}/leave`, JSON.stringify({ space, visitor, view: id, nonce }));
  }

  /** Beats, or opens the view once somebody looks at it. */
  async function report() {
    if (busy || (!id && document.hidden)) return;
    busy = true;
    let waitMs;
    try {
      waitMs = await (id ? beat() : open());
      failures = 0;
      if (id && reported !== content) waitMs = 0;
    } catch {
      waitMs = id ? heartbeatMs : jitter(Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS));
    }
    busy = false;
    reportSoon(waitMs);
  }

  /** Gives the time until the first beat. */
  async function open() {
    const sent = content;
    visitor = stored("visitor") || stored("visitor", randomId());
    // No other view may send the referrer meanwhile. If this request fails, the next one does.
    const body = { ...sent, visitor, nonce, referrer };
    referrer = undefined;
    const answer = await post("", body).catch((error) => {
      referrer ??= body.referrer;
      throw error;
    });
    [id, reported, heartbeatMs] = [answer.view, sent, answer.heartbeat_ms];
    // The first leave may have overtaken this request, on its way to another node.
    if (left) leave();
    return badges().length ? 0 : heartbeatMs;
  }

  /** Gives the time until the next beat. */
  async function beat() {
    const sent = content;
    const { ended, online } = await post("/beat", {
      visitor,
      view: id,
      idle_ms: Math.max(0, Date.now() - inputAt),
      revised: sent === reported ? undefined : sent,
    });
    [reported, hasBeaten] = [sent, true];
    if (ended) id = undefined;
    if (online != null && !left) show(Math.max(1, online));
    return heartbeatMs;
  }

  noteInput();
  reportSoon();
  return { title: () => content.title, askForCount, revise, report, leave };
}
