"use client";
// The React bindings. react.d.ts documents them.
/** @import { SharedClient, Source } from "./bindings.js" */
import {
  createContext,
  createElement,
  useContext,
  useEffect,
  useInsertionEffect,
  useMemo,
  useRef,
  useSyncExternalStore,
} from "react";
import {
  clientSource,
  connectionSource,
  meSource,
  required,
  roomSource,
  sharedClient,
  watchSource,
} from "./bindings.js";

const Context = createContext(/** @type {SharedClient | null} */ (null));

/** @type {typeof import("./react.js").RollcallProvider} */
export function RollcallProvider({ children, getToken, ...options }) {
  const latest = useLatest(getToken);
  const shared = useMemo(
    () => sharedClient({ ...options, getToken: () => latest.current() }),
    [JSON.stringify(options)],
  );
  useEffect(() => {
    shared.hold();
    return shared.release;
  }, [shared]);
  return createElement(Context.Provider, { value: shared }, children);
}

/** @type {typeof import("./react.js").useClient} */
export const useClient = () => useSnapshot(useSource(clientSource));

/** @type {typeof import("./react.js").useConnection} */
export const useConnection = () => useSnapshot(useSource(connectionSource));

/** @type {typeof import("./react.js").useMe} */
export const useMe = () => useSnapshot(useSource(meSource));

/** @type {typeof import("./react.js").useWatch} */
export const useWatch = (scope, options) =>
  useSnapshot(useSource((shared) => watchSource(shared, scope, options), [scope, options]));

/** @type {typeof import("./react.js").useRoom} */
export function useRoom(name, meta, { fields, onMessage } = {}) {
  const latest = useLatest({ meta, onMessage });
  const source = useSource(
    (shared) => {
      /** @type {typeof onMessage} */
      const listener = onMessage && ((message) => latest.current.onMessage?.(message));
      return roomSource(shared, name, () => latest.current.meta, fields, listener);
    },
    [name, fields, !!onMessage],
  );
  const roster = useSnapshot(source);
  return useMemo(() => ({ ...roster, ...source.actions }), [roster, source]);
}

/**
 * Arguments are compared as JSON, so a component may write them inline.
 * @template S
 * @param {(shared: SharedClient) => S} make
 * @param {unknown[]} [inputs]
 */
function useSource(make, inputs) {
  const shared = required(useContext(Context));
  return useMemo(() => make(shared), [shared, JSON.stringify(inputs)]);
}

/** @template T @param {Source<T>} source */
const useSnapshot = (source) => useSyncExternalStore(source.open, source.getSnapshot, source.getInitial);

/**
 * A ref to the value of the latest render that was committed. Insertion effects run before all others.
 * @template T
 * @param {T} value
 */
function useLatest(value) {
  const ref = useRef(value);
  useInsertionEffect(() => void (ref.current = value));
  return ref;
}
