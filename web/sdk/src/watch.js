/** @import { Field, Presence, Roster, Scope } from "../rollcall.js" */
import { failure } from "./failure.js";
import { store } from "./store.js";

let lastId = 0;

/** One watch on the server. It builds a roster from the frames that either transport receives. */
export class Watch {
  id = `w${++lastId}`;
  /** How many callers share this watch. */
  holders = 0;
  roster = store(/** @type {Roster} */ ({ users: [], stale: true }));
  /** @type {Map<string, Presence>} */
  #users = new Map();
  /** A large snapshot comes in several frames, and only the first of them replaces the old users. */
  #midSnapshot = false;

  /**
   * @param {Scope} scope
   * @param {boolean} counts
   * @param {readonly Field[]} [fields] left out for all of them
   * @param {"me" | "messages"} [purpose] set for the SDK's own watches
   */
  constructor(scope, counts, fields, purpose) {
    /** The server always sends `user`, so naming it, like order and repeats, must not make a different key. */
    this.fields = fields && [...new Set(["user", ...fields])].sort();
    /** Watches with the same key are interchangeable. */
    this.key = JSON.stringify([scope, counts, this.fields, purpose]);
    this.scope = scope;
    this.counts = counts;
    this.purpose = purpose;
  }

  get refused() {
    return !!this.roster.getSnapshot().error;
  }

  /** @param {any} frame */
  receive({ type, ...body }) {
    if (type === "snapshot" && !this.#midSnapshot) this.#users.clear();
    this.#midSnapshot = body.more;
    if (type === "error") this.roster.set({ users: [], stale: true, error: failure(body.detail, body.code) });
    if (type === "counts") this.roster.set({ users: [], stale: false, counts: body });
    if (type !== "snapshot" && type !== "diff") return;

    for (const presence of body.users) {
      if (presence.removed) this.#users.delete(presence.user);
      else this.#users.set(presence.user, presence);
    }
    if (!body.more) this.roster.set({ users: [...this.#users.values()], stale: false });
  }

  /** The roster keeps its users, so that a short outage does not empty the page. */
  markStale() {
    this.#midSnapshot = false;
    const roster = this.roster.getSnapshot();
    if (!roster.stale) this.roster.set({ ...roster, stale: true });
  }
}
