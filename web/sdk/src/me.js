/** @import { Connection, Me, Store } from "../rollcall.js" */
/** @import { Assignments } from "./assignments.js" */
import { store } from "./store.js";
import { Watch } from "./watch.js";

/** The user's own presence with their open assignments. While anyone wants it, it watches the session's user. */
export class OwnPresence {
  me = store(/** @type {Me | null} */ (null));
  /** How many clients use it. */
  holders = 0;
  /** @type {Watch | undefined} */
  #watch;
  /** Whom `#watch` names. @type {string | null} */
  #user = null;
  #session;

  /** @param {{ assignments: Assignments, connection: Store<Connection>, setWatch(id: string, watch?: Watch): void }} session */
  constructor(session) {
    this.#session = session;
    session.connection.subscribe(() => this.sync());
    session.assignments.open.subscribe(() => this.#publish());
  }

  /** Starts, moves or stops the watch. A new token can move a tab to another user. */
  sync() {
    const session = this.#session;
    const { state, user } = session.connection.getSnapshot();
    const wanted = this.holders && state !== "closed" ? user : null;
    if (wanted === this.#user) return;
    this.#user = wanted;
    if (this.#watch) session.setWatch(this.#watch.id);
    this.#watch = wanted == null ? undefined : new Watch({ users: [wanted] }, false, undefined, "me");
    if (this.#watch) {
      this.#watch.roster.subscribe(() => this.#publish());
      session.setWatch(this.#watch.id, this.#watch);
    }
    this.#publish();
  }

  #publish() {
    const presence = this.#watch?.roster.getSnapshot().users[0];
    const me = presence ? { ...presence, assignments: this.#session.assignments.open.getSnapshot() } : null;
    // Over HTTP a watch may poll, and each answer is a new object.
    if (JSON.stringify(me) !== JSON.stringify(this.me.getSnapshot())) this.me.set(me);
  }
}
