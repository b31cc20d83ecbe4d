/** @import { Assignment } from "../rollcall.js" */
/** @import { Api } from "./api.js" */
import { store } from "./store.js";
import { sleep } from "./time.js";

/** Only an answer that was already on its way can still list an ended assignment, so few need remembering. */
const REMEMBERED_ENDS = 256;
/** An end reaches the server's database within about a second. */
const LOOKUPS = 3;
const LOOKUP_RETRY_MS = 1000;

/** An `id` can be assigned again once it has ended, so it alone does not name an assignment.
 * @param {Assignment} assignment */
const keyOf = ({ id, offered_at }) => `${offered_at} ${id}`;

/**
 * The user's open assignments, and each step that they take.
 *
 * One step can arrive several times and in any order: as a socket's frame, in the list of a welcome or a heartbeat, from
 * the feed, and as the answer to `accept`. An assignment only moves forward, from offered to accepted to ended, so
 * whatever does not move it forward is dropped.
 */
export class Assignments {
  open = store(/** @type {Assignment[]} */ ([]));
  steps = store(/** @type {any} */ (null));
  /** How many listeners the app has, on either of those. */
  holders = 0;

  /** Those whose end the app has not been told, by key. @type {Map<string, Assignment>} */
  #known = new Map();
  /** The keys of those among them that are no longer open, while the reason is looked up. @type {Set<string>} */
  #missing = new Set();
  /** The keys of those that the server has said are over. @type {Set<string>} */
  #ended = new Set();
  #api;

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
  }

  /** Takes one step. The end of an assignment that the app never knew is not told. @param {Assignment} assignment */
  receive(assignment) {
    const key = keyOf(assignment);
    if (assignment.state === "ended") {
      this.#rememberEnd(key);
      return this.#tellEnd(assignment);
    }
    const before = this.#known.get(key)?.state;
    if (this.#ended.has(key) || before === "accepted" || before === assignment.state) return;
    // An app that goes by `id` must hear of the earlier assignment's end first, even without its reason.
    for (const [otherKey, other] of this.#known) {
      if (other.id === assignment.id && otherKey !== key) this.#tellEnd({ ...other, state: "ended" });
    }
    this.#known.set(key, assignment);
    this.#publish();
    this.steps.set(assignment);
  }

  /** Takes the server's list of all that are open. Any other has ended meanwhile. @param {Assignment[]} open */
  replace(open = []) {
    const keys = new Set(open.map(keyOf));
    for (const [key, assignment] of this.#known) if (!keys.has(key)) this.#findEnd(assignment);
    for (const assignment of open) this.receive(assignment);
  }

  /** Forgets them without a step, because they are no longer this tab's business. */
  clear() {
    this.#known.clear();
    this.#missing.clear();
    this.#publish();
  }

  /** @param {string} id @param {"accept" | "decline"} verb */
  async answer(id, verb) {
    const response = await this.#api.request(`assignments/${encodeURIComponent(id)}/${verb}`, { method: "POST" });
    const assignment = await response.json();
    // A new one is left to the transport: a list that is already on its way would lack it, and so seem to end it.
    if (this.#known.has(keyOf(assignment))) this.receive(assignment);
  }

  /** @param {string} id */
  async complete(id) {
    const assignment = this.open.getSnapshot().find((open) => open.id === id);
    await this.#api.request(`assignments/${encodeURIComponent(id)}`, { method: "DELETE" });
    if (!assignment) return;
    this.#rememberEnd(keyOf(assignment));
    this.#findEnd({ ...assignment, end_reason: "completed" });
  }

  /**
   * Takes an assignment off the list at once, and tells its end when the server has said how it ended.
   * @param {Assignment} assignment
   */
  async #findEnd(assignment) {
    const key = keyOf(assignment);
    if (!this.#known.has(key) || this.#missing.has(key)) return;
    this.#missing.add(key);
    this.#publish();
    // By now its `id` may name another user's assignment, so it is looked up by the millisecond of its offer.
    const { user, offered_at: from } = assignment;
    const query = new URLSearchParams({ user, from, to: new Date(Date.parse(from) + 1).toJSON(), state: "ended" });
    for (let lookup = 0; lookup < LOOKUPS && this.holders && this.#missing.has(key); lookup++) {
      try {
        const { items } = await this.#api.get(`assignments?${query}`);
        for (const ended of items) this.receive(ended);
      } catch {
        // The app is told of the end all the same.
      }
      if (this.#missing.has(key)) await sleep(LOOKUP_RETRY_MS);
    }
    if (this.#missing.has(key)) this.#tellEnd({ ...assignment, state: "ended" });
  }

  /** @param {Assignment} assignment */
  #tellEnd(assignment) {
    const key = keyOf(assignment);
    if (!this.#known.delete(key)) return;
    this.#missing.delete(key);
    this.#publish();
    this.steps.set(assignment);
  }

  /** @param {string} key */
  #rememberEnd(key) {
    const [oldest] = this.#ended.add(key);
    if (this.#ended.size > REMEMBERED_ENDS) this.#ended.delete(oldest);
  }

  #publish() {
    const before = this.open.getSnapshot();
    const open = [...this.#known.values()].filter((assignment) => !this.#missing.has(keyOf(assignment)));
    if (open.length !== before.length || open.some((each, index) => each !== before[index])) this.open.set(open);
  }
}
