// The SDK's entry point. Each `connect` gives a client, which is one caller's share of the tab's session.
// ../rollcall.d.ts documents the API.
/** @import { Options, Status, Store } from "../rollcall.js" */
import { failure } from "./failure.js";
import { sendMessage } from "./messages.js";
import { Room, TOO_LARGE, checkedName, isObject } from "./room.js";
import { Session } from "./session.js";
import { waitFor } from "./waiting.js";
import { Watch } from "./watch.js";

/** The server's limit, a day. */
const LONGEST_TTL_MS = 86_400_000;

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

  /** The SDK does not read tokens, so it learns who the user is from the first welcome. */
  const waitForUser = () => waitFor(session.connection, ({ user }) => user);

  /** @param {(id: string) => Promise<void>} action @returns {(id: string) => Promise<void>} */
  const onceConnected = (action) => (id) => waitForUser().then(() => action(id));

  /** Starts a watch, or shares an equal one. @param {Watch} wanted */
  function holdWatch(wanted) {
    const watch = [...session.watches.values()].find(({ key }) => key === wanted.key) ?? wanted;
    if (!watch.holders) session.setWatch(watch.id, watch);
    return { ...watch.roster, close: share(watch, () => session.setWatch(watch.id)) };
  }

  /** `me` costs a watch, so it starts when this client first uses it. @type {(() => void) | undefined} */
  let releaseMe;
  function useMe() {
    const { own } = session;
    if (!releaseMe && held.has(releaseSession)) {
      releaseMe = share(own, () => own.sync());
      own.sync();
    }
    return own.me;
  }

  const releaseSession = share(session, () => session.close());

  return {
    connection: session.connection,
    me: {
      getSnapshot: () => useMe().getSnapshot(),
      subscribe: (listener) => followAssignments(useMe())(listener),
    },
    watch: (scope, { counts = false, fields } = {}) => /** @type {any} */ (holdWatch(new Watch(scope, counts, fields))),
    join(name, meta) {
      name = checkedName(name);
      const room = session.rooms.get(name) ?? new Room();
      /** Stop this caller's listeners. @type {Set<() => void>} */
      const stops = new Set();
      const release = share(room, () => session.setRoom(name));
      /** @param {() => boolean} change says whether the `meta` fits */
      function edit(change) {
        if (!held.has(release)) return;
        // The app can listen for errors straight after joining.
        if (!change()) queueMicrotask(() => session.errors.set(failure(TOO_LARGE, "limit", name)));
        session.setRoom(name, room);
      }
      // A caller who only wants to be there leaves another's `meta` alone.
      edit(() => meta === undefined || room.replace(meta));
      return {
        update: (next) => edit(() => room.replace(next)),
        patch(entries, { ttlMs } = {}) {
          if (!isObject(entries)) throw new TypeError("patch takes an object");
          if (ttlMs != null && !(typeof ttlMs === "number" && ttlMs > 0 && ttlMs <= LONGEST_TTL_MS)) {
            throw new RangeError("ttlMs must be a number above zero, and at most a day");
          }
          edit(() => room.patch(entries, ttlMs));
        },
        send: async (data) => held.has(release) && sendMessage(session, name, data),
        onMessage(listener) {
          if (!held.has(release)) return () => {};
          // Messages go to a room's watchers. With no fields, this watch hears only of who comes and goes.
          const watch = holdWatch(new Watch({ room: name }, false, [], "messages"));
          const unsubscribe = room.messages.subscribe(listener);
          const stop = hold(() => (stops.delete(stop), unsubscribe(), watch.close()));
          stops.add(stop);
          return stop;
        },
        leave: () => (stops.forEach((stop) => stop()), release()),
      };
    },
    async statuses() {
      await waitForUser();
      const { role } = await session.api.get("me");
      if (!["member", "supervisor", "admin"].includes(role)) return [];
      /** @type {{ items: Status[] }} A space has at most 100, which is one page. */
      const { items } = await session.api.get("statuses");
      return items.filter((status) => status.self_set || role !== "member");
    },
    async setStatus(status, { text, expiresInSeconds } = {}) {
      const user = await waitForUser();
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
  const base = baseOf(options);
  const key = `rollcall ${base} ${!!options.observe} ${options.space ?? ""}`;
  // One process may connect as many users, so a headless client shares nothing. Nor does one that is rendered on a
  // server, which starts closed.
  if (options.headless || !base) return new Session(key, base, options);
  let session = sessions.get(key);
  if (!session || session.closed) sessions.set(key, (session = new Session(key, base, options)));
  session.tokens.getToken = options.getToken;
  return session;
}

/** The address of `/v1/`, or "" where the client is to do nothing. @param {Options} options */
function baseOf({ url, headless }) {
  if (!headless && !globalThis.document) return "";
  const base = `${url}`.replace(/\/*$/, "/v1/");
  if (globalThis.location) return new URL(base, location.href).href;
  if (/^https?:\/\//.test(base)) return base;
  throw new TypeError("Without a page, `url` must begin with http:// or https://");
}
