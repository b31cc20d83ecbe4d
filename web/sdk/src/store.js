/**
 * A value that tells listeners of each change. It is built on events so that a listener which throws is reported by
 * the browser, and stops neither the other listeners nor the SDK.
 * @template T
 * @param {T} value
 */
export function store(value) {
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
