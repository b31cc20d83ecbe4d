/** @import { Options } from "../rollcall.js" */
import { failure } from "./failure.js";
import { REQUEST_TIMEOUT_MS, now } from "./time.js";

/** A run of reconnects shares one token for this long, to spare the app's backend. */
const REUSE_MS = 30_000;

const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/;
/** The API key has no fixed form, but it has to fit in a header. */
const API_KEY = /^[ -~]+$/;

/**
 * Gets tokens from the app, and holds the one to send.
 *
 * The app's backend can fail while the token in hand is good for another hour. So an answer that is not a token is
 * ignored, and the last token that the server accepted is kept until the server has accepted a newer one.
 */
export class Tokens {
  /** The token to send, or "" until the app has given one. */
  current = "";
  /** The last token that the server accepted. */
  accepted = "";
  /** The last token that the server said would soon expire. @type {string | undefined} */
  expiring;
  #renewalFailed = false;
  #askedAt = 0;
  #observe;
  #onSignedOut;

  /** @param {Options} options @param {() => void} onSignedOut called when the app says that nobody is signed in */
  constructor({ getToken, observe }, onSignedOut) {
    this.getToken = getToken;
    this.#observe = observe;
    this.#onSignedOut = onSignedOut;
  }

  /** Whether the next attempt to connect should ask for a new token first. */
  get stale() {
    return !this.current || now() - this.#askedAt > REUSE_MS;
  }

  /** Whether a connected session should keep asking for a new token. */
  get needsRenewal() {
    return this.#renewalFailed || this.current === this.expiring;
  }

  markStale() {
    this.#askedAt = 0;
  }

  /** Asks the app for a token. If it gives none in time, this rejects and `current` stays as it is. */
  async renew(timeoutMs = REQUEST_TIMEOUT_MS) {
    this.#askedAt = now();
    let timer;
    const timeout = new Promise((_, reject) => (timer = setTimeout(reject, timeoutMs, "no answer in time")));
    try {
      // An answer that comes late is still taken, or a backend that is always slow would never let us connect.
      await Promise.race([this.#ask(), timeout]);
    } catch (/** @type {any} */ cause) {
      this.#renewalFailed = true;
      // The app's error is not passed on as it is, because a `code` of 403 on it would be taken for a kick.
      throw Object.assign(failure(`getToken failed: ${cause?.message ?? cause}`), { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * Goes back to the last accepted token, after the server has refused one.
   * @param {string} refused
   * @returns {boolean} whether `current` is now another token, and so worth trying at once
   */
  fallBack(refused) {
    if (refused === this.current && this.accepted) {
      this.current = this.accepted;
      this.#renewalFailed = true;
    }
    return this.current !== refused;
  }

  async #ask() {
    const answer = await this.getToken();
    if (answer === null) return this.#onSignedOut();
    const token = typeof answer === "string" ? answer.trim() : "";
    // Only the server can tell an API key from a line of error text. An app that has given a JWT does not use the key.
    const mayBeApiKey = this.#observe && !JWT.test(this.accepted) && API_KEY.test(token);
    if (!JWT.test(token) && !mayBeApiKey) throw new Error("its answer is not a token");
    this.current = token;
    this.#renewalFailed = false;
  }
}
