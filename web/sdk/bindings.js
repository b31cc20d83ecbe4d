// What the React and Vue bindings share: one client for a provider, and the sources that their hooks show.
//
// A source does nothing until it is opened, which the bindings do only once a component is mounted. So rendering has no
// effects: on a server, during hydration, and in a render that React throws away, a source has its initial value.
/** @import { Client, Connection, Me, Message, Options, Room, Roster, Scope, Store, WatchOptions } from "./rollcall.js" */
import { connect } from "./rollcall.js";

/** @typedef {ReturnType<typeof sharedClient>} SharedClient */
/**
 * @template T
 * @typedef {object} Source
 * @property {() => T} getSnapshot
 * @property {() => T} getInitial
 * @property {(onChange: () => void) => () => void} open gives the way to close it. It can then be opened again.
 */

/** @type {Roster<any>} */
const NO_ROSTER = { users: [], stale: true };
/** @type {Connection} */
const NO_CONNECTION = { state: "connecting", transport: null, user: null, session: null, error: null };

/**
 * A client that is connected while anyone holds it. Components mount before their provider, so the first of them connects.
 * @param {Options} options
 */
export function sharedClient(options) {
  /** @type {Client | undefined} */
  let client;
  let holders = 0;
  function close() {
    client?.close();
    client = undefined;
  }
  return {
    /** Closes it at once, whoever holds it. */
    close,
    hold() {
      client ??= connect(options);
      holders++;
      return client;
    },
    release() {
      if (--holders === 0) close();
    },
  };
}

/**
 * @template T
 * @param {SharedClient} shared
 * @param {T} initial
 * @param {(client: Client) => (Store<T> & { close?(): void }) | undefined} start
 * @returns {Source<T>}
 */
function source(shared, initial, start) {
  /** @type {ReturnType<typeof start>} */
  let store;
  return {
    getSnapshot: () => (store ? store.getSnapshot() : initial),
    getInitial: () => initial,
    open(onChange) {
      const opened = (store = start(shared.hold()));
      const unsubscribe = opened?.subscribe(onChange);
      return () => {
        store = undefined;
        unsubscribe?.();
        opened?.close?.();
        shared.release();
      };
    },
  };
}

/** @param {SharedClient} shared @returns {Source<Client | null>} */
export const clientSource = (shared) =>
  source(shared, /** @type {Client | null} */ (null), (client) => ({
    getSnapshot: () => client,
    subscribe: () => () => {},
  }));

/** @param {SharedClient} shared */
export const connectionSource = (shared) => source(shared, NO_CONNECTION, (client) => client.connection);

/** @param {SharedClient} shared */
export const meSource = (shared) => source(shared, /** @type {Me | null} */ (null), (client) => client.me);

/** @param {SharedClient} shared @param {Scope | null | undefined} scope @param {WatchOptions<any>} [options] */
export const watchSource = (shared, scope, options) =>
  source(shared, NO_ROSTER, (client) => (scope ? client.watch(scope, options) : undefined));

/**
 * Joins a room and watches it. Its `actions` do nothing while it is not open.
 * @param {SharedClient} shared
 * @param {string | null | undefined} name
 * @param {() => unknown} getMeta asked each time that the room is joined
 * @param {WatchOptions<any>["fields"]} fields
 * @param {((message: Message) => void) | undefined} onMessage
 */
export function roomSource(shared, name, getMeta, fields, onMessage) {
  /** @type {Room | undefined} */
  let room;
  /** @type {Pick<Room, "update" | "patch" | "send">} */
  const actions = {
    update: (meta) => room?.update(meta),
    patch: (entries, options) => room?.patch(entries, options),
    send: async (data) => (await room?.send(data)) ?? false,
  };
  const roster = source(shared, NO_ROSTER, (client) => {
    if (name == null || name === "") return undefined;
    const joined = (room = client.join(name, getMeta()));
    const watch = client.watch({ room: name }, { fields });
    if (onMessage) joined.onMessage(onMessage);
    return { ...watch, close: () => ((room = undefined), watch.close(), joined.leave()) };
  });
  return { ...roster, actions };
}

/** @param {SharedClient | null | undefined} shared what the nearest provider gives */
export function required(shared) {
  if (!shared) throw new Error("Rollcall's hooks need a RollcallProvider above their component");
  return shared;
}
