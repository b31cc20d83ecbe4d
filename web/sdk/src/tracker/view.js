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

function isRevisit() {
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

export class View {
  /** Names the view until the server has given its id. */
  #nonce = randomId();
  /** Set once the server has been asked to open the view. @type {string | null | undefined} */
  #visitor;
  /** @type {string | undefined} */
  #id;
  #content;
  /** The content that the server has. @type {Content | undefined} */
  #reported;
  #timer = 0;
  #failures = 0;
  #busy = false;
  #left = false;

  /** @param {Content} content */
  constructor(content) {
    this.#content = content;
    noteInput();
    this.#reportSoon();
  }

  /** @param {Partial<Content>} change */
  revise(change) {
    const revised = { ...this.#content, ...change };
    if (JSON.stringify(revised) === JSON.stringify(this.#content)) return;
    this.#content = revised;
    this.#reportSoon();
  }

  #reportSoon(ms = GATHER_MS) {
    clearTimeout(this.#timer);
    if (!this.#left) this.#timer = setTimeout(() => this.report(), ms);
  }

  leave() {
    this.#left = true;
    clearTimeout(this.#timer);
    if (!this.#visitor) return;
    const names = { space, visitor: this.#visitor, view: this.#id, nonce: this.#nonce };
    navigator.sendBeacon(`${base}/leave`, JSON.stringify(names));
  }

  /** Beats, or opens the view once somebody looks at it. */
  async report() {
    if (this.#busy || (!this.#id && document.hidden)) return;
    this.#busy = true;
    let waitMs;
    try {
      waitMs = await (this.#id ? this.#beat() : this.#open());
      this.#failures = 0;
      if (this.#id && this.#reported !== this.#content) waitMs = 0;
    } catch {
      waitMs = this.#id ? heartbeatMs : jitter(Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS));
    }
    this.#busy = false;
    this.#reportSoon(waitMs);
  }

  /** Gives the time until the first beat. */
  async #open() {
    const content = this.#content;
    this.#visitor = stored("visitor") || stored("visitor", randomId());
    const answer = await post("", { ...content, visitor: this.#visitor, nonce: this.#nonce, referrer });
    [this.#id, this.#reported, heartbeatMs, referrer] = [answer.view, content, answer.heartbeat_ms, undefined];
    // The first leave may have overtaken this request, on its way to another node.
    if (this.#left) this.leave();
    return badges().length ? 0 : heartbeatMs;
  }

  /** Gives the time until the next beat. */
  async #beat() {
    const content = this.#content;
    const { ended, online } = await post("/beat", {
      visitor: this.#visitor,
      view: this.#id,
      idle_ms: Math.max(0, Date.now() - inputAt),
      revised: content === this.#reported ? undefined : content,
    });
    this.#reported = content;
    if (ended) this.#id = undefined;
    if (online != null && !this.#left) show(Math.max(1, online));
    return heartbeatMs;
  }
}
