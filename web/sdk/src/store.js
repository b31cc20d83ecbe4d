/**
 * A value that tells listeners of each change. A listener that throws is reported as an uncaught error, and stops
 * neither the other listeners nor the SDK.
 * @template T
 * @param {T} value
 */
export function store(value) {
  /** @type {Set<() => void>} */
  const calls = new Set();
  return {
    getSnapshot: () => value,
    /** @param {(value: T) => void} listener */
    subscribe(listener) {
      const call = () => listener(value);
      calls.add(call);
      return () => void calls.delete(call);
    },
    /** @param {T} next */
    set(next) {
      value = next;
      for (const call of [...calls]) {
        try {
          if (calls.has(call)) call();
        } catch (error) {
          queueMicrotask(() => {
            throw error;
          });
        }
      }
    },
  };
}
