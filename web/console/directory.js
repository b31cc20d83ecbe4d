// Who is signed in, and the names that ids stand for in their space, kept fresh.
/** @import { Me, Space, Status, Unit } from "./types.js" */
import { exists, get, item, list } from "./api.js";
import { locale, t } from "./i18n.js";
import { poll } from "./poll.js";

const REFRESH_MS = 30_000;

/** @type {Me} */
export let me;
/** @type {Space} */
export let space;
/** @type {Map<string, Unit>} */
export let departments = new Map();
/** @type {Map<string, Unit>} */
export let positions = new Map();
/** @type {Map<string, Status>} */
export let statuses = new Map();

export const collator = new Intl.Collator(locale, { numeric: true });

const news = new EventTarget();
/** Loads are numbered as they start, so that a slow one cannot undo a later one. */
let [lastStarted, lastApplied] = [0, 0];
/** What was last read, as JSON. */
let known = "";
/** Aborts when the sign-in ends. @type {AbortSignal | undefined} */
let following;

/** @param {AbortSignal} [signal] */
export async function loadDirectory(signal) {
  const number = ++lastStarted;
  const caller = await get("me", {}, signal);
  if (caller.role === "guest") throw new Error(t("A guest's token does not open the console."));
  if (caller.role === null) {
    throw new Error(t("A key with scopes is for integrations, and does not open the console."));
  }
  const [settings, ...lists] = await Promise.all([
    get(item("spaces", caller.space), {}, signal),
    ...["departments", "positions", "statuses"].map((path) => list(path, {}, signal)),
  ]);
  signal?.throwIfAborted();
  if (number < lastApplied) return;
  lastApplied = number;

  const read = JSON.stringify([caller, settings, lists]);
  if (read === known) return;
  [known, me, space] = [read, caller, settings];
  [departments, positions, statuses] = lists.map((entries) => new Map(entries.map((entry) => [entry.id, entry])));
  news.dispatchEvent(new Event("change"));
}

/** A failure shows as the connection's state, and the old names serve until the next try. */
export const refreshDirectory = () => loadDirectory(following).catch(() => {});

/** @param {AbortSignal} signal */
export function followDirectory(signal) {
  following = signal;
  poll(REFRESH_MS, refreshDirectory, signal);
}

/** @param {AbortSignal} signal @param {() => void} listener */
export const onDirectoryChange = (signal, listener) => news.addEventListener("change", listener, { signal });

/** A presence calls any id "offline", so only the directory knows. @param {string} user @param {AbortSignal} signal */
export const userExists = async (user, signal) => user === me.user || exists(item("users", user), signal);

/** @param {string | null | undefined} id */
export const departmentName = (id) => (id == null ? "" : departments.get(id)?.name || id);

/** @param {string | null | undefined} id */
export const positionName = (id) => (id == null ? "" : positions.get(id)?.name || id);

/** The zone of a department's days and shifts. @param {string | null | undefined} id */
export const zoneOf = (id) => (id != null && departments.get(id)?.effective_timezone) || space.timezone;

/** The zone of a page's days: that of its department, or else the one that all of a supervisor's departments share.
 * @param {string} department "" if none is chosen */
export function viewedZone(department) {
  if (department || me.role !== "supervisor") return zoneOf(department);
  const zones = new Set([...departments.keys()].filter((id) => manages({ department: id })).map(zoneOf));
  return zones.size === 1 ? [...zones][0] : space.timezone;
}

/** Whether every department keeps the space's clock. */
export const hasOneZone = () => [...departments.keys()].every((id) => zoneOf(id) === space.timezone);

/** The labels that a new space starts with are translated; those that people wrote are not. */
const STOCK_LABELS = new Map([
  ["Available", t("Available")],
  ["Busy", t("Busy")],
  ["On a break", t("On a break")],
  ["On a call", t("On a call")],
  ["In a meeting", t("In a meeting")],
  ["Invisible", t("Invisible")],
]);

/** @param {string | null} id */
export function statusLabel(id) {
  const label = id == null ? "" : statuses.get(id)?.label || id;
  return STOCK_LABELS.get(label) ?? label;
}

/** A status that has been deleted counts as work. @param {string | null} id */
export const isWork = (id) => id == null || (statuses.get(id)?.is_work ?? true);

/** Whether a department is `ancestor` or below it. @param {string | null | undefined} id @param {string | null} ancestor */
export function isWithin(id, ancestor) {
  for (let at = id; at != null; at = departments.get(at)?.parent) if (at === ancestor) return true;
  return false;
}

/** Whether the signed-in user may set this one's status and disconnect them.
 * @param {{ department: string | null }} user */
export const manages = (user) =>
  me.role === "admin" || (me.role === "supervisor" && me.departments.some((top) => isWithin(user.department, top)));

/** Whether the signed-in user may read this one's hours. @param {{ department: string | null }} user */
export const oversees = (user) => me.role === "auditor" || manages(user);

/** Departments in reading order, each after its parent. @returns {(Unit & { depth: number })[]} */
export function departmentTree() {
  const sorted = [...departments.values()].sort((a, b) => collator.compare(a.name || a.id, b.name || b.id));
  /** @type {(parent: string | null, depth: number) => (Unit & { depth: number })[]} */
  const below = (parent, depth) =>
    sorted
      .filter((unit) => (unit.parent ?? null) === parent)
      .flatMap((unit) => [{ ...unit, depth }, ...below(unit.id, depth + 1)]);
  return below(null, 0);
}

/** Choices for a select. @param {(unit: Unit) => boolean} [keep] @returns {[string, string][]} */
export const departmentChoices = (keep = () => true) =>
  departmentTree()
    .filter(keep)
    .map((unit) => [unit.id, "\u2003".repeat(unit.depth) + departmentName(unit.id)]);

export const overseenDepartmentChoices = () => departmentChoices((unit) => oversees({ department: unit.id }));

/** @returns {[string, string][]} */
export const positionChoices = () =>
  [...positions.keys()]
    .map((id) => /** @type {[string, string]} */ ([id, positionName(id)]))
    .sort((a, b) => collator.compare(a[1], b[1]));

/** @param {(status: Status) => boolean} [keep] @returns {[string, string][]} */
export const statusChoices = (keep = () => true) =>
  [...statuses.values()].filter(keep).map(({ id }) => [id, statusLabel(id)]);
