/** @import { Presence, Roster, Scope } from "../rollcall.js" */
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

  /** @param {Scope} scope @param {boolean} counts */
  constructor(scope, counts) {
    /** Watches with the same key are interchangeable. */
    this.key = JSON.stringify([scope, counts]);
    this.scope = scope;
    this.counts = counts;
  }

  get refused() {
    return !!this.roster.getSnapshot().error;
  }

  /** @param {any} frame */
  receive({ type, ...fields }) {
    if (type === "snapshot" && !this.#midSnapshot) this.#users.clear();
    this.#midSnapshot = fields.more;
    if (type === "error") this.roster.set({ users: [], stale: true, error: failure(fields.detail, fields.code) });
    if (type === "counts") this.roster.set({ users: [], stale: false, counts: fields });
    if (type !== "snapshot" && type !== "diff") return;

    // A scope that names its users shows them even while they are offline.
    const keepsOffline = "users" in this.scope;
    for (const presence of fields.users) {
      if (presence.removed || (presence.state === "offline" && !keepsOffline)) this.#users.delete(presence.user);
      else this.#users.set(presence.user, presence);
    }
    if (!fields.more) this.roster.set({ users: [...this.#users.values()], stale: false });
  }

  /** The roster keeps its users, so that a short outage does not empty the page. */
  markStale() {
    this.#midSnapshot = false;
    const roster = this.roster.getSnapshot();
    if (!roster.stale) this.roster.set({ ...roster, stale: true });
  }
}
