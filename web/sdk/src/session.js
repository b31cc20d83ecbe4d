/** @import { Connection, Failure, Message, Options, Transport } from "../rollcall.js" */
/** @import { Ids } from "./storage.js" */
/** @import { Room } from "./room.js" */
/** @import { Link, TransportHost, Welcome } from "./transport.js" */
/** @import { Watch } from "./watch.js" */
import { Api } from "./api.js";
import { Assignments } from "./assignments.js";
import { statusOf } from "./failure.js";
import { connectHttp } from "./http.js";
import { Input } from "./input.js";
import { OwnPresence } from "./me.js";
import { connectSocket } from "./socket.js";
import { TabStorage } from "./storage.js";
import { store } from "./store.js";
import { REQUEST_TIMEOUT_MS, backoff, now } from "./time.js";
import { Tokens } from "./tokens.js";

/** The server's default heartbeat and grace, which apply until it has told us its own. */
const DEFAULT_TIMING_MS = 15_000;
const INPUT_REPORT_MS = 5000;
/** After these statuses the server is up, and a quick retry would only be refused again. */
const SLOW_RETRY_STATUSES = [400, 401, 429];
const SLOW_RETRY_MS = 30_000;
/** The server warns a minute before a token expires, which leaves time for at least six retries. */
const REFRESH_RETRY_MS = 10_000;
/** After any of these events the network may be back, or timers may have been standing still. */
const WAKE_EVENTS = ["pageshow", "online", "resume", "visibilitychange"];

/**
 * Keeps this tab's session on the server, across lost connections and page loads.
 *
 * It makes one attempt to connect at a time. `attach` starts an attempt on a transport, which then calls `onWelcome`
 * and in the end `onLost`. `onLost` holds the rules for retrying.
 * @implements {TransportHost}
 */
export class Session {
  connection = store(
    /** @type {Connection} */ ({ state: "connecting", transport: null, user: null, session: null, error: null }),
  );
  notices = store(/** @type {any} */ (null));
  errors = store(/** @type {any} */ (null));
  /** How many clients share this session. */
  holders = 0;

  // transport.d.ts describes these.
  /** @type {Map<string, Watch>} */
  watches = new Map();
  /** @type {Map<string, Room>} */
  rooms = new Map();
  /** @type {Set<string>} */
  joinedRooms = new Set();
  /** @type {Link | undefined} */
  link;
  /** @type {Ids} */
  ids = {};
  heartbeatMs = DEFAULT_TIMING_MS;
  socketProbes = 0;
  /** How many messages are waiting for a connection or an answer. */
  unsentMessages = 0;

  #lifetime = new AbortController();
  #attempt = new AbortController();
  /** The attempt's timers, which would keep a Node process alive. @type {Set<number>} */
  #timers = new Set();
  #storage;
  /** Carries a logout to the other tabs. @type {BroadcastChannel | undefined} */
  #logouts;
  #graceMs = DEFAULT_TIMING_MS;
  #createdAt = Date.now();
  #welcomedAt = 0;
  #retries = 0;
  #betweenAttempts = false;
  /** Whether `ids.session` comes from an earlier page or client, and the server has yet to welcome this one. */
  #inherited = false;
  #refreshRetries = 0;
  #refreshTimer = 0;

  /**
   * @param {string} key names this session in storage and to other tabs
   * @param {string} base the address of `/v1/`, or "" for a session that does nothing
   * @param {Options} options
   */
  constructor(key, base, options) {
    const { signal } = this.#lifetime;
    this.key = key;
    this.options = options;
    this.tokens = new Tokens(options, () => this.close());
    this.api = new Api(base, options.space, this.tokens, signal);
    this.assignments = new Assignments(this.api);
    this.input = new Input(() => this.noteInput(), signal);
    this.own = new OwnPresence(this);
    this.#storage = new TabStorage(options.headless ? "" : key);
    if (!base) this.#end();
    else if (!options.headless) this.#followPage(key);
    // React's strict mode closes its first client at once. Waiting lets that happen before anything is sent.
    queueMicrotask(() => this.attach());
  }

  get hidden() {
    return !this.options.headless && document.hidden;
  }

  get closed() {
    return this.#lifetime.signal.aborted;
  }

  /** Several retries must fit into the grace, so that the session can be resumed after a short outage. */
  get #outageRetryMs() {
    return Math.max(this.#graceMs / 3, 250);
  }

  /** @param {string} key */
  #followPage(key) {
    this.#logouts = new BroadcastChannel(key);
    this.#logouts.onmessage = ({ data: user }) => {
      // If either tab does not know its user yet, it is most likely the same person.
      if (user == null || this.ids.user == null || user === this.ids.user) this.#quit();
    };
    const options = { capture: true, signal: this.#lifetime.signal };
    addEventListener("pagehide", () => this.#suspend(), options);
    for (const type of WAKE_EVENTS) addEventListener(type, () => this.#wake(type), options);
    this.input.listen();
    this.#takeHandover();
    this.#inherited = !!this.ids.session;
  }

  /** @param {string} id @param {Watch} [watch] left out to stop watching */
  setWatch(id, watch) {
    // The app has no roster in which to see that one of the SDK's own watches was refused.
    if (watch?.purpose) watch.roster.subscribe(({ error }) => error && this.errors.set(error));
    if (watch) this.watches.set(id, watch);
    else this.watches.delete(id);
    this.link?.syncWatch(id);
  }

  retryRefusedWatches() {
    for (const [id, watch] of this.watches) if (watch.refused) this.link?.syncWatch(id);
  }

  /** @param {string} name @param {Room} [room] left out to leave */
  setRoom(name, room) {
    if (room) this.rooms.set(name, room);
    else this.rooms.delete(name);
    this.link?.syncRoom(name);
  }

  /** @param {Message} message */
  onMessage({ room, from, data }) {
    this.rooms.get(room)?.messages.set({ room, from, data });
  }

  noteInput() {
    const { input } = this;
    input.lastAt = now();
    const due = input.lastAt - input.reportedAt > Math.min(this.heartbeatMs, INPUT_REPORT_MS);
    if (due && this.ids.session) this.link?.reportInput();
  }

  /** Moves to a new token. If that fails, the session keeps the old one and tries again by itself. */
  async refresh() {
    if (this.closed) return;
    try {
      await this.tokens.renew();
      if (this.closed) return;
      await this.api.checkToken();
      this.link?.syncToken();
    } finally {
      this.#scheduleRefresh();
    }
  }

  /** @param {number} ms @param {() => void} action */
  after(ms, action) {
    const timer = setTimeout(() => (this.#timers.delete(timer), action()), ms);
    this.#timers.add(timer);
    return timer;
  }

  /** @param {number} timer from `after` */
  cancel(timer) {
    clearTimeout(timer);
    this.#timers.delete(timer);
  }

  async attach(transport = this.options.transport) {
    this.#detach();
    this.#betweenAttempts = false;
    const { signal } = this.#attempt;
    // A tab that was frozen during a logout has missed the message.
    if (this.#storage.loggedOutSince(this.ids.user, this.#createdAt)) this.#end();
    if (this.closed) return;
    if (this.tokens.stale) {
      // With a token in hand, waiting for a slow backend must not use up the grace.
      const timeoutMs = this.tokens.current ? Math.min(this.#outageRetryMs, REQUEST_TIMEOUT_MS) : REQUEST_TIMEOUT_MS;
      await this.tokens.renew(timeoutMs).catch((error) => {
        if (!this.tokens.current && !signal.aborted) this.onLost(error);
      });
    }
    if (!signal.aborted) (transport === "http" ? connectHttp : connectSocket)(this, signal);
  }

  /**
   * Over HTTP this is called again, with the same link, whenever a heartbeat gets a new connection.
   * @param {Welcome} welcome
   * @param {Link} link
   * @param {Transport} transport
   */
  onWelcome({ user, session, connection, heartbeat_ms, grace_ms }, link, transport) {
    const isOtherUser = user !== this.ids.user;
    this.ids = { user, session, connection };
    this.#inherited = false;
    if (session) this.#storage.addTab(this.ids);
    if (!this.link) {
      this.link = link;
      this.#welcomedAt = now();
      this.heartbeatMs = heartbeat_ms ?? DEFAULT_TIMING_MS;
      this.#graceMs = grace_ms ?? DEFAULT_TIMING_MS;
      if (transport === "websocket") this.socketProbes = 0;
      for (const id of this.watches.keys()) link.syncWatch(id);
      this.#scheduleHeartbeat(link);
      this.#scheduleRefresh();
    }
    this.#publish({ state: "online", transport, user, session: session ?? null, error: null });
    if (isOtherUser) this.assignments.clear();
  }

  /** @param {Failure} error */
  onLost(error) {
    const status = statusOf(error);
    if (status === 403) return this.#inherited ? this.#startAfresh() : this.#end(error);
    // Another connection has the session now. Naming it again would take it back, and the two would never stop.
    if (status === 409) this.ids.session = undefined;
    // Only a connection that lasted resets the backoff, or a server that welcomes and then closes would be flooded.
    if (this.link && now() - this.#welcomedAt > this.heartbeatMs) this.#retries = 0;
    if (this.link || status === 401) this.tokens.markStale();
    this.#detach();
    if (this.closed) return;

    this.#betweenAttempts = true;
    const ceilingMs = SLOW_RETRY_STATUSES.includes(status) ? SLOW_RETRY_MS : this.#outageRetryMs;
    const retries = this.#retries++;
    // A hidden tab's timer may take a minute to fire, so its first retry uses none.
    if (retries === 0 && this.hidden) this.attach();
    else this.after(backoff(retries, ceilingMs), () => this.attach());
    this.#publish({ state: this.#welcomedAt ? "reconnecting" : "connecting", transport: null, error });
  }

  /** Stops for good, but leaves the session in its grace for a later `connect` to resume. */
  close() {
    if (!this.closed) this.#suspend();
    this.#end();
  }

  /** Ends the user's sessions in every tab. Each is also ended by name, because a frozen tab cannot end its own. */
  async logout() {
    if (!this.closed) this.#logouts?.postMessage(this.ids.user);
    this.#quit();
    const tabs = [this.ids, ...this.#storage.recordLogout(this.ids)];
    await Promise.all(tabs.map((ids) => this.api.leave(ids, { final: true })));
  }

  /** @param {Link} link */
  #scheduleHeartbeat(link) {
    this.after(this.heartbeatMs, () => {
      this.#scheduleHeartbeat(link);
      if (!this.options.headless) this.input.listen();
      link.heartbeat();
    });
  }

  /** Sets the next retry of a renewal that is still needed. Without a link, reconnecting does the asking. */
  #scheduleRefresh() {
    this.cancel(this.#refreshTimer);
    if (!this.tokens.needsRenewal) this.#refreshRetries = 0;
    else if (this.link) {
      const delayMs = backoff(this.#refreshRetries++, REFRESH_RETRY_MS);
      this.#refreshTimer = this.after(delayMs, () => this.refresh().catch(this.errors.set));
    }
  }

  /** @param {string} eventType */
  #wake(eventType) {
    if (this.link) this.link.heartbeat();
    else if (this.#betweenAttempts && (eventType === "pageshow" || !document.hidden)) {
      this.tokens.markStale();
      this.#takeHandover();
      this.attach();
    }
  }

  /** Drops the connection and hands the session to the tab's next page, which the back button can make this one. */
  #suspend() {
    if (this.connection.getSnapshot().transport === "http") this.api.leave(this.ids);
    this.#storage.saveHandover({ session: this.ids.session, inputAt: this.input.lastAt, rooms: this.joinedRooms });
    this.#storage.removeTab(this.ids);
    this.#detach();
    this.#betweenAttempts = true;
    if (this.holders) this.#publish({ state: "reconnecting", transport: null });
  }

  #takeHandover() {
    const handover = this.#storage.takeHandover();
    if (!handover) return;
    this.ids.session = handover.session;
    this.input.lastAt = handover.inputAt;
    this.joinedRooms = new Set(handover.rooms);
  }

  /**
   * The server refuses a session from before a kick, and lets in a client that names none. A reload or a new `connect`
   * is a deliberate return, so it may forget the session that it inherited. A reconnect must never do that.
   */
  #startAfresh() {
    this.#inherited = false;
    this.ids = {};
    this.joinedRooms.clear();
    this.attach();
  }

  /** Ends the current attempt, with its connection and its timers. */
  #detach() {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    for (const timer of this.#timers) this.cancel(timer);
    // The server takes a lost connection's timed keys away, so the next one must not bring them back.
    if (this.link) for (const room of this.rooms.values()) room.expire(Infinity);
    this.link = undefined;
    for (const watch of this.watches.values()) watch.markStale();
  }

  /** Stops for good, and ends the session with no grace. */
  #quit() {
    this.link?.bye();
    this.#end();
  }

  /** @param {Failure | null} error */
  #end(error = null) {
    if (this.closed) return;
    this.#lifetime.abort();
    this.#logouts?.close();
    this.#detach();
    this.#publish({ state: "closed", transport: null, error });
    this.assignments.clear();
  }

  /** @param {Partial<Connection>} change */
  #publish(change) {
    this.connection.set({ ...this.connection.getSnapshot(), ...change });
  }
}
