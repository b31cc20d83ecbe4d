// The SDK's entry point. Each `connect` gives a client, which is one caller's share of the tab's session.
// ../rollcall.d.ts documents the API.
/** @import { Connection, Options, Store } from "../rollcall.js" */
import { failure } from "./failure.js";
import { Session } from "./session.js";
import { REQUEST_TIMEOUT_MS } from "./time.js";
import { Watch } from "./watch.js";

/** The latest session for each server, space and value of `observe`. @type {Map<string, Session>} */
const sessions = new Map();

/** @type {typeof import("../rollcall.js").connect} */
export function connect(options) {
  const session = sessionFor(options);

  /** What `close` has yet to release. @type {Set<() => void>} */
  const held = new Set();

  /** Returns a function that calls `release` at most once. `close` calls it too. @param {() => void} release */
  function hold(release) {
    function releaseOnce() {
      if (held.delete(releaseOnce)) release();
    }
    held.add(releaseOnce);
    return releaseOnce;
  }

  /**
   * Holds something that clients share. The last to let go frees it.
   * @param {{ holders: number }} shared
   * @param {() => void} free
   */
  function share(shared, free) {
    shared.holders++;
    return hold(() => {
      if (--shared.holders === 0) free();
    });
  }

  /**
   * Over HTTP, hearing of assignments promptly costs a request that waits, so it is made only while someone listens.
   * @template T
   * @param {Store<T>} source
   * @returns {Store<T>["subscribe"]}
   */
  const followAssignments = (source) => (listener) => {
    const { assignments } = session;
    const sync = () => session.link?.syncAssignments?.();
    const [unsubscribe, release] = [hold(source.subscribe(listener)), share(assignments, sync)];
    if (assignments.holders === 1) sync();
    return () => (unsubscribe(), release());
  };

  /** @param {(id: string) => Promise<void>} action @returns {(id: string) => Promise<void>} */
  const onceConnected = (action) => (id) => waitForUser(session.connection).then(() => action(id));

  share(session, () => session.close());

  return {
    connection: session.connection,
    watch(scope, { counts = false, fields } = {}) {
      const wanted = new Watch(scope, counts, fields);
      const watch = [...session.watches.values()].find(({ key }) => key === wanted.key) ?? wanted;
      if (!watch.holders) session.setWatch(watch.id, watch);
      return { ...watch.roster, close: share(watch, () => session.setWatch(watch.id)) };
    },
    join(name, meta) {
      const room = session.rooms.get(name) ?? { meta, holders: 0 };
      const leave = share(room, () => session.setRoom(name));
      /** @param {unknown} next */
      function update(next) {
        if (!held.has(leave)) return;
        room.meta = next;
        session.setRoom(name, room);
      }
      update(meta);
      return { update, leave };
    },
    async setStatus(status, { text, expiresInSeconds } = {}) {
      const user = await waitForUser(session.connection);
      const body = JSON.stringify({ status, text, expires_in_seconds: expiresInSeconds });
      await session.api.request(`users/${encodeURIComponent(user)}/status`, { method: "PUT", body });
    },
    assignments: {
      getSnapshot: session.assignments.open.getSnapshot,
      subscribe: followAssignments(session.assignments.open),
    },
    onAssignment: followAssignments(session.assignments.steps),
    accept: onceConnected((id) => session.assignments.answer(id, "accept")),
    decline: onceConnected((id) => session.assignments.answer(id, "decline")),
    complete: onceConnected((id) => session.assignments.complete(id)),
    activity: () => session.noteInput(),
    refresh: () => session.refresh(),
    onNotice: (listener) => hold(session.notices.subscribe(listener)),
    onError: (listener) => hold(session.errors.subscribe(listener)),
    close: () => held.forEach((release) => release()),
    logout: () => session.logout(),
  };
}

/** @param {Options} options */
function sessionFor(options) {
  const base = globalThis.document ? new URL(`${options.url}`.replace(/\/*$/, "/v1/"), location.href).href : "";
  const key = `rollcall ${base} ${!!options.observe} ${options.space ?? ""}`;
  let session = sessions.get(key);
  if (!session || session.closed) {
    session = new Session(key, base, options);
    // Without a browser a session starts closed. Keeping it would only leak memory in a rendering server.
    if (!session.closed) sessions.set(key, session);
  }
  session.tokens.getToken = options.getToken;
  return session;
}

/**
 * The SDK does not read tokens, so it learns who the user is from the first welcome.
 * @param {Store<Connection>} connection
 * @returns {Promise<string>}
 */
function waitForUser(connection) {
  return new Promise((resolve, reject) => {
    function check() {
      const { state, user, error } = connection.getSnapshot();
      if (state === "closed") reject(error ?? failure("Closed"));
      else if (user) resolve(user);
    }
    const unsubscribe = connection.subscribe(check);
    setTimeout(() => {
      unsubscribe();
      reject(failure("Not connected"));
    }, REQUEST_TIMEOUT_MS);
    check();
  });
}
