import { fromWallClock, toWallClock } from "./time.js";

/** @typedef {{ user?: string, session?: string, connection?: string }} Ids what the server last called a tab */
/** @typedef {{ session?: string, inputAt: number, rooms: Iterable<string> }} Handover */

/** Tabs that crash never remove their entries, so the list needs a bound. */
const MAX_TABS = 64;

/**
 * What a session keeps in the browser's storage.
 *
 * `sessionStorage` hands the session to the tab's next page. It holds the session only between two pages, because a
 * duplicated tab starts with a copy of it and must not take the session over.
 *
 * `localStorage` lists the sessions of all tabs, and each user's latest logout. A frozen tab hears no message but its
 * socket still answers pings, so the tab that logs out ends that session for it.
 */
export class TabStorage {
  #key;

  /** @param {string} key "" to keep nothing */
  constructor(key) {
    this.#key = key;
  }

  /** @param {Handover} handover */
  saveHandover({ session, inputAt, rooms }) {
    this.#update("sessionStorage", () => [session, toWallClock(inputAt), [...rooms]]);
  }

  /** @returns {Handover | undefined} */
  takeHandover() {
    const [session, inputAt, rooms] = this.#update("sessionStorage", () => []);
    return session ? { session, inputAt: fromWallClock(inputAt), rooms } : undefined;
  }

  /** @param {Ids} ids */
  addTab(ids) {
    this.#update("localStorage", (tabs) => [ids, ...without(tabs, ids)].slice(0, MAX_TABS));
  }

  /** @param {Ids} ids */
  removeTab(ids) {
    this.#update("localStorage", (tabs) => without(tabs, ids));
  }

  /** Replaces the user's tabs with the time of this logout. @param {Ids} ids @returns {Ids[]} their other tabs */
  recordLogout(ids) {
    const { user } = ids;
    const logout = { user, session: "", outAt: Date.now() };
    const before = this.#update("localStorage", (tabs) => [logout, ...tabs.filter((tab) => tab.user !== user)]);
    return without(before, ids).filter((tab) => tab.user === user);
  }

  /** @param {string | undefined} user @param {number} time on the wall clock */
  loggedOutSince(user, time) {
    return this.#update("localStorage").some((entry) => entry.user === user && entry.outAt > time);
  }

  /**
   * Returns a stored list, after storing what `change` makes of it. Where storage is forbidden, every list is empty.
   * @param {"localStorage" | "sessionStorage"} area
   * @param {(old: any[]) => any[]} [change]
   * @returns {any[]}
   */
  #update(area, change) {
    if (!this.#key) return [];
    try {
      const old = JSON.parse(window[area][this.#key] ?? "[]");
      if (change) window[area][this.#key] = JSON.stringify(change(old));
      return old;
    } catch {
      return [];
    }
  }
}

/** @param {Ids[]} tabs @param {Ids} ids */
const without = (tabs, { session }) => tabs.filter((tab) => tab.session !== session);
