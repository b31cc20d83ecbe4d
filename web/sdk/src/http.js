// The HTTP transport, for networks that block WebSockets. Heartbeats keep the session; stream.js follows watches,
// and feed.js assignments.
/** @import { Link, TransportHost, Welcome } from "./transport.js" */
import { failure } from "./failure.js";
import { followFeed } from "./feed.js";
import { followWatch } from "./stream.js";
import { jitter, sleep } from "./time.js";

const MAX_PROBE_INTERVAL_MS = 300_000;
/** A moving cursor would otherwise make requests as fast as the network answers them. */
const BETWEEN_HEARTBEATS_MS = 50;

/**
 * Makes one attempt to connect, which lasts until `signal` aborts.
 * @param {TransportHost} session
 * @param {AbortSignal} signal
 */
export function connectHttp(session, signal) {
  new HttpLink(session, signal).heartbeat();
}

/** @implements {Link} */
class HttpLink {
  #session;
  #signal;
  /** One refused room fails a whole heartbeat, so later heartbeats leave these out. @type {Set<string>} */
  #refusedRooms = new Set();
  /** Stops each watch's stream. @type {Map<string, AbortController>} */
  #streams = new Map();
  /** Stops following the feed. @type {AbortController | undefined} */
  #feed;
  #sending = false;
  #heartbeatDue = false;
  /** Settles once the latest message has had its answer. @type {Promise<unknown>} */
  #lastMessage = Promise.resolve();

  /** @param {TransportHost} session @param {AbortSignal} signal */
  constructor(session, signal) {
    this.#session = session;
    this.#signal = signal;
    signal.onabort = () => [...this.#streams.values(), this.#feed].forEach((reader) => reader?.abort());
  }

  /** Heartbeats go one at a time, so that an older list of rooms cannot overtake a newer one. */
  async heartbeat() {
    this.#heartbeatDue = true;
    if (this.#sending) return;
    this.#sending = true;
    while (this.#heartbeatDue && !this.#signal.aborted) {
      this.#heartbeatDue = false;
      await this.#sendHeartbeat();
      if (this.#heartbeatDue && !this.#session.hidden) await sleep(BETWEEN_HEARTBEATS_MS);
    }
    this.#sending = false;
  }

  reportInput() {
    this.heartbeat();
  }

  /** @param {string} name */
  syncRoom(name) {
    this.#refusedRooms.delete(name);
    this.heartbeat();
  }

  /** Messages go one at a time, to keep their order. @param {string} room @param {unknown} data */
  send(room, data) {
    const { api } = this.#session;
    const sent = this.#lastMessage.then(() => {
      if (this.#signal.aborted) throw failure("The connection closed");
      return api.post("send", { connection: this.#session.ids.connection, room, data });
    });
    this.#lastMessage = sent.catch(() => {});
    return sent;
  }

  /** @param {string} id */
  syncWatch(id) {
    this.#streams.get(id)?.abort();
    this.#streams.delete(id);
    const watch = this.#session.watches.get(id);
    if (!watch) return;
    const stream = new AbortController();
    this.#streams.set(id, stream);
    followWatch(this.#session, watch, stream.signal);
  }

  syncAssignments() {
    const { assignments, options } = this.#session;
    this.#feed?.abort();
    if (!assignments.holders || options.observe) return;
    this.#feed = new AbortController();
    followFeed(this.#session, this.#feed.signal);
  }

  syncToken() {
    this.#refusedRooms.clear();
    this.heartbeat();
    this.#session.retryRefusedWatches();
  }

  bye() {
    this.#session.api.leave(this.#session.ids, { final: true });
  }

  async #sendHeartbeat() {
    const session = this.#session;
    const rooms = [...session.rooms.keys()].filter((name) => !this.#refusedRooms.has(name));
    // The first heartbeat of an attempt names no connection, and so gets a new one.
    const connection = session.link && session.ids.connection;
    try {
      const welcome = await this.#request(connection, rooms);
      const isNewConnection = welcome.connection !== connection;
      // The server hands a notice out only once, even if this attempt has ended meanwhile.
      welcome.notices?.forEach((notice) => session.notices.set(notice));
      if (this.#signal.aborted) {
        // Nobody will use this connection, and it would keep the user online until it timed out.
        if (isNewConnection) session.api.leave(welcome);
        return;
      }
      session.joinedRooms = new Set(rooms);
      const first = !session.link;
      if (first || isNewConnection) session.onWelcome(welcome, this, "http");
      // A listener may have closed the client.
      if (this.#signal.aborted) return;
      if (first && !session.options.transport && globalThis.WebSocket) this.#probeSocketLater();
      if (isNewConnection) this.syncAssignments();
      if (isNewConnection && !first) {
        // A stream names the connection whose own messages it leaves out.
        for (const [id, watch] of session.watches) if (watch.purpose === "messages") this.syncWatch(id);
      }
      session.assignments.replace(welcome.assignments);
    } catch (/** @type {any} */ error) {
      // A 422 that names no room means that there are too many, so the newest is given up.
      if (error.code === 422) error.room ??= rooms.at(-1);
      if (error.room) {
        this.#refusedRooms.add(error.room);
        this.#heartbeatDue = true;
        session.errors.set(error);
      } else if (!this.#signal.aborted) session.onLost(error);
    }
  }

  /** @param {string | undefined} connection @param {string[]} roomNames @returns {Promise<Welcome>} */
  async #request(connection, roomNames) {
    const { api, ids, input, options, rooms } = this.#session;
    // An observer has no session to keep, and only needs to know that the server still accepts its token.
    if (options.observe) return api.get("me");
    const joined = roomNames.map((name) => ({ name, ...rooms.get(name)?.current() }));
    const response = await api.post("heartbeat", {
      session: ids.session,
      connection,
      device: options.device,
      takes_work: options.takesWork,
      idle_ms: input.report(),
      rooms: Object.fromEntries(joined.map(({ name, meta }) => [name, meta])),
      expires_in_ms: Object.fromEntries(joined.map(({ name, expires_in_ms }) => [name, expires_in_ms])),
    });
    return response.json();
  }

  /** The session stays on HTTP until a spare socket has opened, so a failed probe costs it nothing. */
  #probeSocketLater() {
    const session = this.#session;
    const intervalMs = Math.min(session.heartbeatMs * 2 ** session.socketProbes++, MAX_PROBE_INTERVAL_MS);
    session.after(jitter(intervalMs), () => {
      this.#probeSocketLater();
      const probe = session.api.openSocket();
      probe.onopen = () => {
        probe.close();
        if (!this.#signal.aborted) session.attach();
      };
    });
  }
}
