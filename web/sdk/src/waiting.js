/** @import { Connection, Store } from "../rollcall.js" */
import { failure } from "./failure.js";
import { REQUEST_TIMEOUT_MS, later } from "./time.js";

/**
 * Gives what `find` gives, as soon as that is anything. It rejects if the client closes, or takes too long to connect.
 * @template T
 * @param {Store<Connection>} connection
 * @param {(connection: Connection) => T} find
 * @returns {Promise<NonNullable<T>>}
 */
export function waitFor(connection, find) {
  let stop = () => {};
  return new Promise((resolve, reject) => {
    function check() {
      const now = connection.getSnapshot();
      const found = find(now);
      if (now.state === "closed") reject(now.error ?? failure("Closed"));
      else if (found) resolve(found);
    }
    const unsubscribe = connection.subscribe(check);
    const timer = later(REQUEST_TIMEOUT_MS, () => reject(failure("Not connected")));
    stop = () => (unsubscribe(), clearTimeout(timer));
    check();
  }).finally(() => stop());
}
