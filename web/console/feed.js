// The console's live connection. It only observes, so having it open adds to nobody's hours.
/** @import { Field, Page, PresenceWith, Roster, Scope, Watch } from "./types.js" */
import { connect } from "../sdk/rollcall.js";
import { authority, credential } from "./api.js";
import { loadDirectory } from "./directory.js";

const REDRAW_MS = 250;

/** @type {ReturnType<typeof connect>} */
export let client;

export function openFeed() {
  client = connect({ url: ".", observe: true, space: credential?.space, getToken: () => credential?.secret ?? null });
  client.connection.subscribe(({ error }) => {
    if ([401, 403, 4401, 4403].includes(Number(error?.code))) authority.dispatchEvent(new Event("refused"));
  });
}

/**
 * Draws a scope's roster until the page is left: soon after each change, and every second for its timers.
 * @template {Field} F
 * @param {Page} page
 * @param {() => Scope} scope asked again when the `department` filter changes
 * @param {readonly F[]} fields those that `draw` reads, besides `user`
 * @param {(roster: Roster<PresenceWith<F>>) => void} draw
 * @returns {() => void} draws now
 */
export function followRoster(page, scope, fields, draw) {
  /** @type {Watch<PresenceWith<F>> | undefined} */
  let watch;
  let [changed, drawnAt] = [false, 0];

  function redraw() {
    [changed, drawnAt] = [false, performance.now()];
    if (watch) draw(watch.getSnapshot());
  }
  function open() {
    watch?.close();
    watch = client.watch(scope(), { fields });
    watch.subscribe(() => (performance.now() - drawnAt < REDRAW_MS ? (changed = true) : redraw()));
    redraw();
  }

  open();
  page.on(["department"], open);
  page.every(REDRAW_MS, () => changed && redraw());
  page.every(1000, redraw);
  // A failure shows as the connection's state; until the next try the old names serve.
  page.every(60_000, () => loadDirectory().catch(() => {}));
  page.signal.addEventListener("abort", () => watch?.close());
  return redraw;
}

/** @param {Page} page @returns {Scope} */
export const departmentScope = (page) =>
  page.get("department") ? { department: page.get("department") } : { all: true };

/** @param {PresenceWith<"available" | "state" | "status">[]} users */
export function tally(users) {
  /** @type {Map<string, number>} */
  const byStatus = new Map();
  let [available, idle] = [0, 0];
  for (const user of users) {
    if (user.available) available++;
    if (user.state === "idle") idle++;
    if (user.status) byStatus.set(user.status, (byStatus.get(user.status) ?? 0) + 1);
  }
  return { online: users.length, available, active: users.length - idle, idle, byStatus };
}

/**
 * A status can be older than the stretch online, and the night in between is not time in it.
 * @param {PresenceWith<"status_since" | "since">} user
 */
export const inStatusSince = ({ status_since, since }) =>
  status_since && since && status_since > since ? status_since : since;
