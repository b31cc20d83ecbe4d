// The address after "#": a page's path and its filters. It works under any prefix, and never reaches a server's log.
/** @import { Page, Query } from "./types.js" */
import { poll } from "./poll.js";

/** @param {string} path @param {Query} [filters] */
export function href(path, filters = {}) {
  const given = Object.entries(filters).filter(([, value]) => value != null && value !== "" && value !== false);
  const query = new URLSearchParams(given.map(([name, value]) => [name, `${value}`]));
  return `#/${path}${given.length ? `?${query}` : ""}`;
}

export function readAddress() {
  const url = new URL(`http://console/${location.hash.replace(/^#\/*/, "")}`);
  return { path: url.pathname.slice(1), filters: Object.fromEntries(url.searchParams) };
}

/** @param {string} path @param {Query} filters */
export const replaceAddress = (path, filters) => history.replaceState(history.state, "", href(path, filters));

/**
 * Reads the address, and marks it as one of `space`. Filters hold ids, which mean nothing in another space, so an
 * address of another space loses them, whether it is the current one at a switch or one that Back returns to.
 * @param {string} space
 */
export function claimAddress(space) {
  const { path, filters } = readAddress();
  const foreign = (history.state?.space ?? space) !== space;
  history.replaceState({ space }, "");
  return foreign ? { path: path === "person" ? "" : path, filters: {} } : { path, filters };
}

/** @param {string} path @param {AbortSignal} signal @returns {Page} */
export function openPage(path, signal) {
  /** @type {{ names: string[], listener: () => void }[]} */
  const listeners = [];
  let { filters } = readAddress();
  return {
    signal,
    get: (name) => filters[name] ?? "",
    set(change) {
      const old = filters;
      replaceAddress(path, { ...old, ...change });
      ({ filters } = readAddress());
      for (const { names, listener } of listeners) if (names.some((name) => old[name] !== filters[name])) listener();
    },
    on: (names, listener) => void listeners.push({ names, listener }),
    poll: (ms, action) => poll(ms, action, signal),
    every(ms, action) {
      const timer = setInterval(action, ms);
      signal.addEventListener("abort", () => clearInterval(timer));
    },
  };
}
