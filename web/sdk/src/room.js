/** @import { Message } from "../rollcall.js" */
import { store } from "./store.js";
import { now } from "./time.js";

// The server's limits.
const NAME_BYTES = 128;
const META_BYTES = 1024;
export const TOO_LARGE = `\`meta\` would be over ${META_BYTES} bytes of JSON`;

/**
 * What this tab wants its `meta` in one room to be.
 *
 * Patches are merged here, and the transports always send the whole. So rapid patches cost one frame, and a reconnect or
 * a heartbeat needs no history. The server is told each timed key's remaining time, and removes it even if this tab dies.
 */
export class Room {
  /** How many callers have joined it. */
  holders = 0;
  messages = store(/** @type {Message} */ (/** @type {unknown} */ (null)));
  /** @type {any} */
  #meta;
  /** When each timed key goes. @type {Map<string, number>} */
  #until = new Map();

  /** @param {unknown} meta @returns {boolean} whether it fits */
  replace(meta) {
    if (!this.#take(meta)) return false;
    this.#until.clear();
    return true;
  }

  /**
   * @param {Record<string, unknown>} entries
   * @param {number} [ttlMs]
   * @returns {boolean} whether the result fits
   */
  patch(entries, ttlMs) {
    this.expire(now());
    const given = Object.entries(entries).filter(([, value]) => value !== undefined);
    const meta = { ...(isObject(this.#meta) && this.#meta), ...Object.fromEntries(given) };
    for (const [key, value] of given) if (value === null) delete meta[key];
    if (!this.#take(meta)) return false;
    for (const [key, value] of given) {
      if (ttlMs && value !== null) this.#until.set(key, now() + ttlMs);
      else this.#until.delete(key);
    }
    return true;
  }

  /** What the server would refuse is not taken, or it would be sent again with every patch and reconnect. @param {unknown} meta */
  #take(meta) {
    if (bytesOf(JSON.stringify(meta)) > META_BYTES) return false;
    this.#meta = meta;
    return true;
  }

  /** Removes the timed keys that are due by then. @param {number} time */
  expire(time) {
    for (const [key, until] of this.#until) {
      if (until > time) continue;
      this.#until.delete(key);
      delete this.#meta[key];
    }
  }

  /** The fields of a `join` that give the server this `meta`, as of now. */
  current() {
    const time = now();
    this.expire(time);
    const ttls = [...this.#until].map(([key, until]) => [key, until - time]);
    return { meta: this.#meta ?? null, expires_in_ms: ttls.length ? Object.fromEntries(ttls) : undefined };
  }
}

/** @param {unknown} value */
export const isObject = (value) => !!value && typeof value === "object" && !Array.isArray(value);

/** @param {string} text */
const bytesOf = (text) => new Blob([text]).size;

/**
 * A room's name as the server writes it, which for a number is text. A heartbeat with a bad name is refused whole, and
 * the answer cannot say for which room.
 * @param {unknown} given
 */
export function checkedName(given) {
  const name = `${given ?? ""}`;
  if (name && bytesOf(name) <= NAME_BYTES && !name.includes("\0")) return name;
  throw new RangeError(`A room's name is 1 to ${NAME_BYTES} bytes, without NUL`);
}
