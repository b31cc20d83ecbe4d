/** @import { Options } from "../rollcall.js" */
import { now } from "./time.js";

/** A run of reconnects shares one token for this long, to spare the app's backend. */
const REUSE_MS = 30_000;

/** Gets tokens from the app, and holds the one to send. */
export class Tokens {
  current = "";
  #askedAt = 0;
  #onSignedOut;

  /** @param {Options} options @param {() => void} onSignedOut called when the app says that nobody is signed in */
  constructor({ getToken }, onSignedOut) {
    this.getToken = getToken;
    this.#onSignedOut = onSignedOut;
  }

  /** Whether the next attempt to connect should ask for a new token first. */
  get stale() {
    return now() - this.#askedAt > REUSE_MS;
  }

  markStale() {
    this.#askedAt = 0;
  }

  async renew() {
    const token = await this.getToken();
    if (!token) return this.#onSignedOut();
    this.current = token;
    this.#askedAt = now();
  }
}
