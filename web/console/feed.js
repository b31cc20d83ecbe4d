// The console's live connection. It only observes, so having it open adds to nobody's hours.
/** @import { Field, Page, Presence, PresenceWith, Roster, Scope, Watch } from "./types.js" */
import { connect } from "../sdk/rollcall.js";
import { authority, credential } from "./credential.js";
import { departments, positions, refreshDirectory, statuses } from "./directory.js";
import { problemOf } from "./problem.js";

const REDRAW_MS = 250;
/** What the feed tells is in the database within about a second. */
export const STORED_WITHIN_MS = 1500;

/** @type {ReturnType<typeof connect>} */
export let client;

/** @param {AbortSignal} signal closes it */
export function openFeed(signal) {
  client = connect({ url: ".", observe: true, space: credential?.space, getToken: () => credential?.secret ?? null });
  client.connection.subscribe(({ error }) => {
    if ([401, 403, 4401, 4403].includes(Number(error?.code))) authority.dispatchEvent(new Event("refused"));
  });
  signal.addEventListener("abort", client.close);
}

/** Why the server refused a watch. Its close codes are 4000 plus a status.
 * @param {NonNullable<Roster["error"]>} error */
export const watchProblem = (error) => problemOf(Number(error.code) % 4000 || 503, {});

/** The ids that users have and the directory lacks, such as a department that a token has just brought.
 * @param {Partial<Presence>[]} users */
function unknownIds(users) {
  const ids = new Set();
  for (const { department, position, status } of users) {
    if (department && !departments.has(department)) ids.add(department);
    if (position && !positions.has(position)) ids.add(position);
    if (status && !statuses.has(status)) ids.add(status);
  }
  return [...ids].sort().join();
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
  let [changed, drawnAt, unknown] = [false, 0, ""];

  function redraw() {
    [changed, drawnAt] = [false, performance.now()];
    if (watch) draw(watch.getSnapshot());
  }
  function learnNames() {
    const before = unknown;
    unknown = unknownIds(watch?.getSnapshot().users ?? []);
    if (unknown && unknown !== before) setTimeout(refreshDirectory, STORED_WITHIN_MS);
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
  page.every(1000, learnNames);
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
