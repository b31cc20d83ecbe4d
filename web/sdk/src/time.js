// The SDK's clock, and how long it waits.

/** How long an open or opening socket may leave us without an answer. */
export const SOCKET_TIMEOUT_MS = 5000;

/** How long an HTTP request or a call of `getToken` may take. */
export const REQUEST_TIMEOUT_MS = 10_000;

let latest = 0;
let skewMs = 0;

/**
 * The time in milliseconds. It follows the wall clock, because `performance.now` may stand still while the computer
 * sleeps, but it never steps back when the wall clock does.
 */
export function now() {
  skewMs = Math.max(skewMs, latest - Date.now());
  latest = Date.now() + skewMs;
  return latest;
}

/** Converts a time from `now` to one that another page can read. @param {number} time */
export const toWallClock = (time) => time - skewMs;

/** @param {number} time */
export const fromWallClock = (time) => time + skewMs;

/**
 * The delay before a retry. It is random so that tabs which failed together do not return together.
 * @param {number} retries how many came before this one
 * @param {number} ceilingMs
 */
export const backoff = (retries, ceilingMs) => Math.min(500 * 2 ** retries, ceilingMs) * (0.25 + 0.75 * Math.random());

/** A random delay whose mean is `ms`. @param {number} ms */
export const jitter = (ms) => ms * (0.5 + Math.random());

/** A timer that does not keep a Node process alive once its client has closed.
 * @param {number} ms @param {() => void} action @returns {number} */
export function later(ms, action) {
  /** @type {any} */
  const timer = setTimeout(action, ms);
  timer.unref?.();
  return timer;
}

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => later(ms, resolve));
