// Rollcall's browser client, in one module so that it costs one request. types.d.ts documents the API.
/** @import { Connection, Failure, Options, Presence, Roster, Scope, Transport } from "./types.js" */
/** @typedef {{ user?: string, session?: string, connection?: string }} Names */
/** @typedef {Record<"pulse" | "input" | "refresh" | "bye", () => void> & Record<"room" | "watch", (id: string) => void>} Link */

const PATIENCE_MS = 5000;
const { parse, stringify } = JSON;
const ignore = () => {};

/** @type {Map<string, Session>} */
const sessions = new Map();

/** @type {typeof import("./types.js").connect} */
export function connect(options) {
  const base = globalThis.document ? new URL(`${options.url}`.replace(/\/*$/, "/v1/"), location.href).href : "";
  const key = `rollcall ${base} ${!!options.observe} ${options.space ?? ""}`;
  const session = sessions.get(key) ?? new Session(key, base, options);
  session.getToken = options.getToken;

  /** @type {Set<() => void>} */
  const held = new Set();
  /** @param {() => void} release */
  function hold(release) {
    const once = () => void (held.delete(once) && release());
    held.add(once);
    return once;
  }
  /** Counts the holders of something shared. @param {{ holders: number }} shared @param {() => void} free */
  function share(shared, free) {
    shared.holders++;
    return hold(() => --shared.holders || free());
  }
  share(session, () => session.close());

  return {
    connection: session.connection,
    watch(scope, { counts = false } = {}) {
      const fresh = new Feed(scope, counts);
      const feed = [...session.feeds.values()].find(({ key }) => key === fresh.key) ?? fresh;
      if (!feed.holders) session.setFeed(feed.id, feed);
      return { ...feed.roster, close: share(feed, () => session.setFeed(feed.id)) };
    },
    join(name, meta) {
      const room = session.rooms.get(name) ?? { meta, holders: 0 };
      const leave = share(room, () => session.setRoom(name));
      const update = (/** @type {unknown} */ meta) => {
        if (held.has(leave)) session.setRoom(name, Object.assign(room, { meta }));
      };
      update(meta);
      return { update, leave };
    },
    async setStatus(status, { text, expiresInSeconds } = {}) {
      const body = stringify({ status, text, expires_in_seconds: expiresInSeconds });
      await session.request(`users/${encodeURIComponent(await session.user())}/status`, { method: "PUT", body });
    },
    activity: () => session.activity(),
    refresh: () => session.refresh(),
    onNotice: (listener) => hold(session.notices.subscribe(listener)),
    onError: (listener) => hold(session.errors.subscribe(listener)),
    close: () => held.forEach((release) => release()),
    logout: () => session.logout(),
  };
}

/** @param {string} message @param {Failure["code"]} [code] @param {string} [room] @returns {Failure} */
const failure = (message, code, room) => Object.assign(new Error(message), { code, room });

let [clock, skew, lastId] = [0, 0, 0];
/** Counts sleep, as `performance.now` may not, but never steps back. */
function now() {
  skew = Math.max(skew, clock - Date.now());
  return (clock = Date.now() + skew);
}

/** @template T @param {T} value */
function store(value) {
  const target = new EventTarget();
  return {
    getSnapshot: () => value,
    /** @param {(value: T) => void} listener */
    subscribe(listener) {
      const call = () => listener(value);
      target.addEventListener("change", call);
      return () => target.removeEventListener("change", call);
    },
    /** @param {T} next */
    set(next) {
      value = next;
      target.dispatchEvent(new Event("change"));
    },
  };
}

/** Folds a watch's frames into a roster. */
class Feed {
  id = `w${++lastId}`;
  holders = 0;
  partial = false;
  /** @type {Map<string, Presence>} */
  users = new Map();
  roster = store(/** @type {Roster} */ ({ users: [], stale: true }));

  /** @param {Scope} scope @param {boolean} counts */
  constructor(scope, counts) {
    this.key = stringify([scope, counts]);
    this.scope = scope;
    this.counts = counts;
  }

  /** @param {any} frame */
  take({ type, ...frame }) {
    const { roster, users } = this;
    if (type === "snapshot" && !this.partial) users.clear();
    this.partial = frame.more;
    if (type === "stale" && !roster.getSnapshot().stale) roster.set({ ...roster.getSnapshot(), stale: true });
    if (type === "error") roster.set({ users: [], stale: true, error: failure(frame.detail, frame.code) });
    if (type === "counts") roster.set({ users: [], stale: false, counts: frame });
    if (type !== "snapshot" && type !== "diff") return;
    for (const user of frame.users) {
      if (user.removed || (user.state === "offline" && !("users" in this.scope))) users.delete(user.user);
      else users.set(user.user, user);
    }
    if (!frame.more) roster.set({ users: [...users.values()], stale: false });
  }
}

/** This tab's session. It makes one attempt at a time, and has a `link` while that is welcomed. */
class Session {
  life = new AbortController();
  attempt = new AbortController();
  connection = store(
    /** @type {Connection} */ ({ state: "connecting", transport: null, user: null, session: null, error: null }),
  );
  notices = store(/** @type {any} */ (null));
  errors = store(/** @type {any} */ (null));
  /** @type {Map<string, Feed>} */
  feeds = new Map();
  /** @type {Map<string, { meta: unknown, holders: number }>} */
  rooms = new Map();
  /** The rooms that the server may think us in. @type {Set<string>} */
  joined = new Set();
  /** @type {Link | undefined} */
  link;
  /** @type {Names} */
  me = {};
  token = "";
  tokenAt = 0;
  bornAt = Date.now();
  inputAt = now();
  reportedAt = 0;
  onlineAt = 0;
  heartbeat = 15000;
  grace = 15000;
  holders = 0;
  failures = 0;
  upgrades = 0;
  waiting = false;

  /** @param {string} key @param {string} base @param {Options} options */
  constructor(key, base, options) {
    this.key = key;
    this.base = base;
    this.options = options;
    this.getToken = options.getToken;
    if (!base) {
      this.end();
      return;
    }
    sessions.set(key, this);
    this.channel = new BroadcastChannel(key);
    this.channel.onmessage = ({ data }) => (data ?? this.me.user) === (this.me.user ?? data) && this.quit();
    const how = { capture: true, signal: this.life.signal };
    addEventListener("pagehide", () => this.park(), how);
    for (const type of ["pageshow", "online", "resume", "visibilitychange"]) addEventListener(type, this.wake, how);
    this.listen();
    this.unpark();
    queueMicrotask(() => this.attach());
  }

  /** @param {Partial<Connection>} change */
  tell(change) {
    this.connection.set({ ...this.connection.getSnapshot(), ...change });
  }

  /** A timer that dies with the current attempt. @param {number} ms @param {() => void} action */
  after(ms, action) {
    const { signal } = this.attempt;
    return setTimeout(() => signal.aborted || action(), ms);
  }

  /** Reads a stored list and may replace it, unless storage is forbidden.
   * @param {"localStorage" | "sessionStorage"} area @param {(old: any[]) => any[]} [change] @returns {any[]} */
  swap(area, change) {
    try {
      const old = parse(window[area][this.key] ?? "[]");
      if (change) window[area][this.key] = stringify(change(old));
      return old;
    } catch {
      return [];
    }
  }

  /** @param {Names[]} tabs */
  others = (tabs) => tabs.filter((tab) => tab.session !== this.me.session);

  /** @param {string} id @param {Feed} [feed] */
  setFeed(id, feed) {
    if (feed) this.feeds.set(id, feed);
    else this.feeds.delete(id);
    this.link?.watch(id);
  }

  /** @param {string} name @param {{ meta: unknown, holders: number }} [room] */
  setRoom(name, room) {
    if (room) this.rooms.set(name, room);
    else this.rooms.delete(name);
    this.link?.room(name);
  }

  /** @returns {Promise<string>} */
  user() {
    return new Promise((resolve, reject) => {
      const check = () => {
        const { state, user, error } = this.connection.getSnapshot();
        if (state === "closed") reject(error ?? failure("Closed"));
        else if (user) resolve(user);
      };
      const stop = this.connection.subscribe(check);
      setTimeout(() => (stop(), reject(failure("Not connected"))), 2 * PATIENCE_MS);
      check();
    });
  }

  async renew() {
    const token = await this.getToken();
    if (token) [this.token, this.tokenAt] = [token, now()];
    else this.close();
  }

  async refresh() {
    const old = this.token;
    await this.renew();
    if (this.token !== old) this.link?.refresh();
  }

  rewatch() {
    this.feeds.forEach((feed, id) => feed.roster.getSnapshot().error && this.link?.watch(id));
  }

  /** @param {string} path @param {RequestInit} [init] @returns {Promise<Response>} */
  async request(path, init, retry = true) {
    const url = new URL(this.base + path);
    if (this.options.space) url.searchParams.set("space", this.options.space);
    const headers = { Authorization: `Bearer ${this.token}` };
    const response = await fetch(url, { signal: AbortSignal.timeout(2 * PATIENCE_MS), headers, ...init });
    if (response.ok) return response;
    if (response.status !== 401 || !retry) {
      const problem = await response.json().catch(ignore);
      throw failure(problem?.detail ?? response.statusText, response.status, problem?.room);
    }
    await this.renew();
    this.life.signal.throwIfAborted();
    return this.request(path, init, false);
  }

  /** The beacon: plain text needs no preflight. @param {Names} names */
  leave({ session, connection }, final = false) {
    const body = stringify({ token: this.token, session, connection, final });
    return connection && fetch(`${this.base}leave`, { method: "POST", body, keepalive: true }).catch(ignore);
  }

  detach() {
    this.attempt.abort();
    this.attempt = new AbortController();
    this.link = undefined;
    this.feeds.forEach((feed) => feed.take({ type: "stale" }));
  }

  async attach(http = this.options.transport === "http") {
    this.detach();
    this.waiting = false;
    const { signal } = this.attempt;
    const marks = this.swap("localStorage");
    if (marks.some(({ user, outAt }) => user === this.me.user && outAt > this.bornAt)) this.end();
    if (this.life.signal.aborted) return;
    // A run of retries shares a token, to spare the host's backend. If that is away too, the old token may do.
    if (now() - this.tokenAt > 30000) {
      const timer = this.after(2 * PATIENCE_MS, () => this.lost(failure("getToken does not answer")));
      await this.renew().catch((error) => this.token || signal.aborted || this.lost(failure(`${error}`)));
      clearTimeout(timer);
    }
    if (!signal.aborted) (http ? overHttp : overSocket)(this, signal);
  }

  /** @param {any} welcome @param {Link} link @param {Transport} transport */
  welcomed({ user, session, connection, heartbeat_ms = 15000, grace_ms = 15000 }, link, transport) {
    this.me = { user, session, connection };
    if (session) this.swap("localStorage", (tabs) => [this.me, ...this.others(tabs)].slice(0, 64));
    if (!this.link) {
      if (transport !== "http") this.upgrades = 0;
      [this.link, this.onlineAt, this.heartbeat, this.grace] = [link, now(), heartbeat_ms, grace_ms];
      this.feeds.forEach((_, id) => link.watch(id));
      const tick = () => this.after(heartbeat_ms, () => (tick(), this.listen(), link.pulse()));
      tick();
    }
    this.tell({ state: "online", transport, user, session: session ?? null, error: null });
  }

  /** @param {Failure} error */
  lost(error) {
    const status = Number(error.code) % 4000;
    if (status === 403) return this.end(error);
    if (status === 409) this.me.session = undefined;
    if (this.link && now() - this.onlineAt > this.heartbeat) this.failures = 0;
    if (this.link || status === 401) this.tokenAt = 0;
    this.detach();
    if (this.life.signal.aborted) return;
    this.waiting = true;
    // An outage is retried well within the grace, a refusal at leisure. A hidden tab's timer may take a minute.
    const ceiling = [400, 401, 429].includes(status) ? 30000 : Math.max(this.grace / 3, 250);
    const delay = Math.min(500 * 2 ** this.failures, ceiling) * (0.25 + 0.75 * Math.random());
    if (!this.failures++ && document.hidden) this.attach();
    else this.after(delay, () => this.attach());
    this.tell({ state: this.onlineAt ? "reconnecting" : "connecting", transport: null, error });
  }

  idle() {
    return Math.max(0, (this.reportedAt = now()) - this.inputAt);
  }

  activity() {
    this.inputAt = now();
    if (this.me.session && this.inputAt - this.reportedAt > Math.min(this.heartbeat, PATIENCE_MS)) this.link?.input();
  }

  /** @param {Event} event */
  onInput = (event) => event.isTrusted && this.activity();
  onFrame = () => this.listen();

  /** Hears input in a window and its frames. Repeating it is harmless. @param {Window} view */
  listen(view = window) {
    const how = { capture: true, passive: true, signal: this.life.signal };
    try {
      for (const type of ["pointerdown", "pointermove", "keydown", "wheel", "input"]) {
        view.addEventListener(type, this.onInput, how);
      }
      view.addEventListener("blur", this.onFrame, how);
      view.document.addEventListener("load", this.onFrame, how);
    } catch {
      // A cross-origin frame.
    }
    for (let index = 0; index < view.length; index++) this.listen(view[index]);
  }

  /** @param {Event} event */
  wake = ({ type }) => {
    if (this.link) this.link.pulse();
    else if (this.waiting && (type === "pageshow" || !document.hidden)) {
      this.tokenAt = 0;
      this.unpark();
      this.attach();
    }
  };

  /** Leaves the session for the next page. It is stored only in between, so a duplicated tab never gets it. */
  park() {
    if (this.connection.getSnapshot().transport === "http") this.leave(this.me);
    this.swap("sessionStorage", () => [this.me.session, this.inputAt - skew, [...this.joined]]);
    this.swap("localStorage", this.others);
    this.detach();
    this.waiting = true;
    if (this.holders) this.tell({ state: "reconnecting", transport: null });
  }

  unpark() {
    const [session, inputAt, joined] = this.swap("sessionStorage", () => []);
    if (session) [this.me.session, this.inputAt, this.joined] = [session, inputAt + skew, new Set(joined)];
  }

  close() {
    if (!this.life.signal.aborted) this.park();
    this.end();
  }

  /** @param {Failure | null} error */
  end(error = null) {
    if (this.life.signal.aborted) return;
    this.life.abort();
    this.channel?.close();
    sessions.delete(this.key);
    this.detach();
    this.tell({ state: "closed", transport: null, error });
  }

  quit() {
    this.link?.bye();
    this.end();
  }

  /** A frozen tab hears nothing yet answers pings, so its session is ended by name and a mark keeps it away. */
  async logout() {
    const { user } = this.me;
    if (!this.life.signal.aborted) this.channel?.postMessage(user);
    this.quit();
    const mark = { user, session: "", outAt: Date.now() };
    const tabs = this.swap("localStorage", (tabs) => [mark, ...tabs.filter((tab) => tab.user !== user)]);
    const mine = [this.me, ...this.others(tabs).filter((tab) => tab.user === user)];
    await Promise.all(mine.map((tab) => this.leave(tab, true)));
  }
}

/** @param {Session} session */
const openSocket = (session) => new WebSocket(`ws${session.base.slice(4)}socket`);

/** @param {Session} session @param {AbortSignal} signal */
function overSocket(session, signal) {
  const { device, observe, space, transport } = session.options;
  /** With no word from Rollcall itself, sockets may be blocked. @param {any} error */
  const drop = (error) => (session.link || transport || error.code > 1011 ? session.lost(error) : session.attach(true));
  /** @type {WebSocket} */
  let socket;
  try {
    socket = openSocket(session);
  } catch (error) {
    return drop(failure(`${error}`));
  }
  const expectAnswer = () => session.after(PATIENCE_MS, () => drop(failure("The server does not answer")));
  let deadline = expectAnswer();

  // Keeps under the server's 50 frames a second. A waiting frame is replaced by a later one on its subject.
  const queue = new Map();
  let sent = 0;
  function flush() {
    for (const [subject, frame] of queue) {
      if (sent === 8) return;
      if (!sent++) session.after(250, () => ((sent = 0), flush()));
      queue.delete(subject);
      socket.send(stringify(frame));
    }
  }
  /** @param {string} type @param {object} [fields] */
  function send(type, fields, subject = type) {
    queue.set(subject, { type, ...fields });
    flush();
  }
  const report = () => session.me.session && session.inputAt > session.reportedAt && link.input();

  /** @type {Link} */
  const link = {
    input: () => send("activity", { idle_ms: session.idle() }),
    pulse() {
      report();
      send("ping");
      if (!queue.size) deadline ||= expectAnswer();
    },
    room(room) {
      const held = session.rooms.get(room);
      if (held) session.joined.add(room);
      send(held ? "join" : "leave", { room, meta: held?.meta, ref: { room, left: !held } }, `room ${room}`);
    },
    watch(id) {
      const feed = session.feeds.get(id);
      send(feed ? "watch" : "unwatch", feed ? { id, ref: id, scope: feed.scope, counts: feed.counts } : { id }, id);
    },
    refresh: () => send("refresh", { token: session.token }),
    bye: () => socket.send('{"type":"bye"}'),
  };
  const rejoin = () => new Set([...session.joined, ...session.rooms.keys()]).forEach(link.room);

  socket.onopen = () => {
    send("hello", {
      token: session.token,
      session: session.me.session,
      device,
      observe,
      space,
      idle_ms: session.idle(),
    });
  };
  socket.onclose = ({ code, reason }) => drop(failure(reason || "The connection closed", code));
  socket.onmessage = ({ data }) => {
    clearTimeout(deadline);
    deadline = 0;
    const frame = parse(data);
    const { type } = frame;
    const feed = session.feeds.get(frame.id ?? frame.ref);
    if (type === "welcome" || type === "refreshed") rejoin();
    if (type === "welcome") session.welcomed(frame, link, "websocket");
    else if (type === "refreshed") session.rewatch();
    else if (type === "expiring") session.refresh().catch(session.errors.set);
    else if (type === "notice") session.notices.set({ text: frame.text, data: frame.data });
    else if (frame.ref?.left && !session.rooms.has(frame.ref.room)) session.joined.delete(frame.ref.room);
    else if (feed) feed.take(frame);
    else if (type === "error") session.errors.set(failure(frame.detail, frame.code, frame.ref?.room));
  };
  signal.onabort = () => {
    if (session.link && socket.readyState === 1) report();
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close(1000);
  };
}

/** @param {Session} session @param {AbortSignal} signal */
function overHttp(session, signal) {
  const { device, observe, transport } = session.options;
  const refused = new Set();
  let [busy, again] = [false, false];
  async function beat() {
    again = busy;
    if (busy) return;
    busy = true;
    const names = [...session.rooms.keys()].filter((name) => !refused.has(name));
    const rooms = Object.fromEntries(names.map((name) => [name, session.rooms.get(name)?.meta ?? null]));
    const connection = session.link && session.me.connection;
    try {
      const body = stringify({ session: session.me.session, connection, device, idle_ms: session.idle(), rooms });
      const answer = observe ? session.request("me") : session.request("heartbeat", { method: "POST", body });
      const welcome = await (await answer).json();
      const fresh = welcome.connection !== connection;
      if (signal.aborted) return void (fresh && session.leave(welcome));
      session.joined = new Set(names);
      const first = !session.link;
      if (first || fresh) session.welcomed(welcome, link, "http");
      if (first && !transport && !signal.aborted) upgrade();
    } catch (/** @type {any} */ error) {
      // One bad room, or one too many, refuses the whole beat.
      error.room ??= error.code === 422 ? names.at(-1) : undefined;
      if (error.room) {
        refused.add(error.room);
        session.errors.set(error);
        again = true;
      } else if (!signal.aborted) session.lost(error);
    }
    busy = false;
    if (again && !signal.aborted) beat();
  }

  /** @type {Map<string, AbortController>} */
  const streams = new Map();
  /** @type {Link} */
  const link = {
    input: beat,
    pulse: beat,
    room: (name) => (refused.delete(name), beat()),
    watch(id) {
      streams.get(id)?.abort();
      streams.delete(id);
      const [feed, stop] = [session.feeds.get(id), new AbortController()];
      if (feed) streams.set(id, stop);
      if (feed) follow(session, feed, stop.signal);
    },
    refresh: () => (refused.clear(), beat(), session.rewatch()),
    bye: () => session.leave(session.me, true),
  };
  signal.onabort = () => streams.forEach((stop) => stop.abort());
  beat();

  const upgrade = () =>
    session.after(Math.min(session.heartbeat * 2 ** session.upgrades++, 300000) * (0.5 + Math.random()), () => {
      upgrade();
      const probe = openSocket(session);
      probe.onopen = () => (probe.close(), signal.aborted || session.attach());
    });
}

/** HTTP/1.1 allows a browser six connections, so its visible tabs share three streams. Other watches poll.
 * @param {Session} session @param {Feed} feed @param {AbortSignal} signal */
async function follow(session, feed, signal) {
  while (!signal.aborted) {
    let turn;
    for (let slot = 0; slot < 3 && !turn && !document.hidden; slot++) {
      const use = (/** @type {unknown} */ lock) => lock && read(session, feed, signal, true).then(() => true);
      turn = await navigator.locks?.request(`rollcall ${slot}`, { ifAvailable: true }, use).catch(ignore);
    }
    if (!turn) await read(session, feed, signal, false);
    if (feed.roster.getSnapshot().error) return;
    await new Promise((resume) => setTimeout(resume, Math.min(session.heartbeat, 3000) * (0.5 + Math.random())));
  }
}

/** Reads a stream up to its first whole roster, or for as long as it is `live` and in view.
 * @param {Session} session @param {Feed} feed @param {AbortSignal} signal @param {boolean} live */
async function read(session, feed, signal, live) {
  const [[kind, value]] = Object.entries(feed.scope);
  const query = `watch=${encodeURIComponent(kind === "all" ? kind : `${kind}:${value}`)}&counts=${feed.counts}`;
  const stop = new AbortController();
  const abort = (signal.onabort = () => stop.abort());
  let [text, timer] = ["", setTimeout(abort, 2 * PATIENCE_MS)];
  try {
    signal.throwIfAborted();
    const { body } = await session.request(`stream?${query}`, { signal: stop.signal });
    const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done;) {
      clearTimeout(timer);
      timer = setTimeout(abort, session.heartbeat + 2 * PATIENCE_MS);
      const lines = (text + chunk.value).split("\n");
      text = lines.pop() ?? "";
      for (const line of lines) {
        const frame = line.startsWith("data:") && parse(line.slice(5));
        if (frame.users == null) continue;
        feed.take(frame);
        if (!frame.more && (!live || document.hidden)) return;
      }
    }
    feed.take({ type: "stale" });
  } catch (/** @type {any} */ { code, message }) {
    if (!signal.aborted) feed.take({ type: [400, 403, 422].includes(code) ? "error" : "stale", code, detail: message });
  } finally {
    clearTimeout(timer);
    abort();
  }
}
