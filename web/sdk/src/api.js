/** @import { Ids } from "./storage.js" */
/** @import { Tokens } from "./tokens.js" */
import { failure } from "./failure.js";
import { REQUEST_TIMEOUT_MS, later } from "./time.js";

/** Makes requests to one Rollcall server with the session's token. */
export class Api {
  #base;
  #space;
  #tokens;
  #signal;

  /**
   * @param {string} base the address of `/v1/`
   * @param {string | undefined} space
   * @param {Tokens} tokens
   * @param {AbortSignal} signal aborted once the session has closed
   */
  constructor(base, space, tokens, signal) {
    this.#base = base;
    this.#space = space;
    this.#tokens = tokens;
    this.#signal = signal;
  }

  openSocket() {
    return new WebSocket(`${this.#base.replace(/^http/, "ws")}socket`);
  }

  /**
   * If the token is refused, this tries the last accepted one, and then asks the app once for a new one.
   * @param {string} path
   * @param {RequestInit} [init]
   */
  async request(path, init) {
    let renewed = false;
    for (;;) {
      const token = this.#tokens.current;
      try {
        return await this.#send(token, path, init);
      } catch (/** @type {any} */ error) {
        if (error.code !== 401) throw error;
        if (this.#tokens.fallBack(token)) continue;
        if (renewed) throw error;
      }
      renewed = true;
      await this.#tokens.renew();
      if (this.#signal.aborted) throw failure("Closed");
    }
  }

  /** @param {string} path @param {object} body */
  post(path, body) {
    return this.request(path, { method: "POST", body: JSON.stringify(body) });
  }

  /** @param {string} path */
  async get(path) {
    return (await this.request(path)).json();
  }

  /**
   * Rejects, and goes back to the last accepted token, if the server refuses the current one. A socket would be closed
   * for a bad token, whereas this request puts nothing at risk.
   */
  async checkToken() {
    const token = this.#tokens.current;
    if (token === this.#tokens.accepted) return;
    try {
      await this.#send(token, "me");
    } catch (/** @type {any} */ error) {
      // Any other failure says nothing about the token, so the connection may as well try it.
      if (error.code !== 401 && error.code !== 403) return;
      this.#tokens.fallBack(token);
      throw error;
    }
  }

  /**
   * Drops a connection, even from a page that is closing. The token goes in the body, because a header would need a
   * preflight request.
   * @param {Ids} ids
   * @param {{ final?: boolean }} options `final` ends the session with no grace
   */
  async leave({ session, connection }, { final = false } = {}) {
    if (!connection) return;
    // There is no second try, so a token that the server has yet to accept is not risked.
    const token = this.#tokens.accepted || this.#tokens.current;
    const body = JSON.stringify({ token, session, connection, final });
    // If this is lost, the server's timeout ends the session.
    await fetch(`${this.#base}leave`, { method: "POST", body, keepalive: true }).catch(() => {});
  }

  /** @param {string} token @param {string} path @param {RequestInit} [init] */
  async #send(token, path, init) {
    // React Native has neither `URL.searchParams` nor `AbortSignal.timeout`.
    const space = this.#space ? `${path.includes("?") ? "&" : "?"}space=${encodeURIComponent(this.#space)}` : "";
    const timeout = new AbortController();
    later(REQUEST_TIMEOUT_MS, () => timeout.abort());
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch(this.#base + path + space, { signal: timeout.signal, headers, ...init });
    if (response.ok) {
      this.#tokens.accepted = token;
      return response;
    }
    const { status } = response;
    if (response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
      const problem = await response.json();
      throw failure(problem.detail, status, problem.room);
    }
    // This answer is a proxy's or a firewall's. As a `code`, its 401 would pass for a bad token and its 403 for a kick.
    throw failure(`The request failed with status ${status}`, status === 401 || status === 403 ? undefined : status);
  }
}
