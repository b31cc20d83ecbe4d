/** The shapes of the REST API that the console reads, and the contract between the shell and a page. */

import type { Presence } from "../sdk/rollcall.js";

export type { Assignment, Field, Presence, PresenceWith, Roster, Scope, Watch } from "../sdk/rollcall.js";

export type Role = "guest" | "member" | "viewer" | "auditor" | "supervisor" | "admin";

export interface Me {
  space: string;
  user: string | null;
  role: Role;
  name: string | null;
  department: string | null;
  /** Those that a supervisor oversees, each with the departments below it. */
  departments: string[];
  api_key?: boolean;
}

export interface Key {
  id: string;
  name: string;
  scopes: string[];
  created_at: string;
  expires_at: string | null;
  last_used_at: string | null;
}

export interface AuditEntry {
  id: string;
  at: string;
  /** The API key has no id. */
  actor: { kind: "user" | "key" | "api_key" | "command"; id: string | null };
  actor_name: string | null;
  action: string;
  target: string;
  before: Record<string, any> | null;
  after: Record<string, any> | null;
  ip: string | null;
}

/** A department or a position. */
export interface Unit {
  id: string;
  name: string | null;
  parent?: string | null;
  /** A department's own zone, and the one that applies to it. */
  timezone?: string | null;
  effective_timezone?: string;
}

export interface Status {
  id: string;
  label: string | null;
  takes_work: boolean;
  holds_active: boolean;
  is_work: boolean;
  self_set: boolean;
}

export interface Space {
  id: string;
  name: string | null;
  timezone: string;
  locked_through: string | null;
  public_availability: boolean;
  visitors: { enabled: boolean; origins: string[]; public_counts: boolean; ignored_addresses: string[] };
  /** By channel, for those who have no capacity of their own in it. */
  capacity: Record<string, number>;
  history: boolean;
  /** Each duration here and in `retention` is text such as "5m", or null for the server's setting. */
  presence: Record<"idle_after" | "unattended_after" | "overlong_after", string | null> & { idle_takes_work: boolean };
  retention: Record<"sessions" | "spans" | "days", string | null>;
}

export interface Bucket {
  at: string;
  peak: number;
  peak_at: string | null;
  average: number;
}

/** A page of a site. `page` is the site's own name for it. */
export interface SitePage {
  url: string;
  title: string | null;
  page: string | null;
}

export interface SiteNow {
  online: number;
  views_15m: number;
  peak_today: { count: number; at: string | null };
  pages: (SitePage & { online: number })[];
}

export interface SiteSums {
  date?: string;
  views: number;
  visits: number;
  visitors: number;
  bots: number;
  total_seconds: number;
  average_seconds: number;
  views_per_day: number;
  approximate: boolean;
}

export interface User {
  id: string;
  name: string | null;
  department: string | null;
  position: string | null;
  enabled: boolean;
  skills: string[];
  capacity: Record<string, number>;
}

export interface Hours {
  days: string[];
  from: string;
  to: string;
}

/** Which of the optional fields it has depends on its kind. */
export interface Alert {
  id: string;
  name: string | null;
  kind: "coverage" | "drop" | "spike" | "absence" | "overrun";
  department: string | null;
  hours: Hours[] | null;
  firing: boolean;
  fired_at: string | null;
  /** The users whom it is firing about. */
  about: string[];
  below?: number;
  for_seconds?: number;
  channel?: string | null;
  skills?: string[] | null;
  of?: "users" | "visitors";
  percent?: number;
  within_seconds?: number;
  minimum?: number;
  after_seconds?: number;
  status?: string;
}

/** A row of a grouped report. `key` is an id or a date, and null for what has no department or position. */
export interface Group {
  key: string | null;
  name: string | null;
}

export interface Totals {
  online_seconds: number;
  /** Online time in statuses that are work. */
  worked_seconds: number;
  active_seconds: number;
  idle_seconds: number;
  excluded_seconds: number;
  /** What corrections add to `online_seconds`. It is negative if they take away. */
  corrected_seconds: number;
  status_seconds: Record<string, number>;
}

export interface Summary extends Group, Totals {
  users: number;
  days_online: number;
  average_daily_seconds: number | null;
}

export interface AssignmentTotals extends Group {
  assignments: number;
  completed: number;
  declined: number;
  expired: number;
  lost: number;
  handling_seconds: number;
  worked_seconds: number;
  /** `handling_seconds` over `worked_seconds`. */
  occupancy: number | null;
}

/** A part of a shift that is to be spent in a status. */
export interface Activity {
  status: string;
  start: string;
  end: string;
}

export interface Shift {
  id: string;
  user: string;
  name: string | null;
  department: string | null;
  timezone: string;
  start: string;
  end: string;
  activities: Activity[];
}

/** Someone on the roster whose shift is running. `expected` is "work" or a status. */
export interface OnShift extends Presence {
  shift: Shift;
  expected: string;
}

export interface ShiftFigures {
  scheduled_seconds: number;
  worked_seconds: number;
  late_seconds: number;
  left_early_seconds: number;
  extra_seconds: number;
  adherent_seconds: number;
  adherence: number | null;
  conformance: number | null;
}

/** How one shift went. */
export interface ShiftResult extends ShiftFigures, Omit<Shift, "timezone" | "activities"> {
  date: string;
  absent: boolean;
}

/** `absent` and `late` count shifts. */
export interface ShiftTotals extends Group, ShiftFigures {
  shifts: number;
  absent: number;
  late: number;
}

/** Mean numbers of people in one interval. */
export interface Staffing {
  start: string;
  online: number;
  working: number;
  scheduled: number;
  by_status: Record<string, number>;
}

/** A report that is sent at set times. */
export interface Schedule {
  id: string;
  report: "summary" | "shifts" | "assignments";
  /** The report's parameters, as an object or as they stand in a URL. */
  query: Record<string, any> | string;
  every: "day" | "week" | "month";
  at: string;
  format: string;
  to: { emails: string[]; webhook: string | null };
  next_at: string;
  last: { at: string; ok: boolean; error: string | null } | null;
  retry_at: string | null;
}

/** `ended_at` is null while it is open. */
export interface Stretch {
  started_at: string;
  ended_at: string | null;
}

export interface Session extends Stretch {
  id: string;
  device: string | null;
  transport: string | null;
  ip?: string | null;
  user_agent?: string | null;
  end_reason: string | null;
}

/** The page and referrer are those of its first view. */
export interface Visit extends Stretch, Partial<SitePage> {
  id: string;
  views: number;
  total_seconds: number;
  referrer?: string | null;
}

export interface Span extends Stretch {
  /** Null for credited time that was not recorded. */
  period: string | null;
  state: "active" | "idle";
  status: string | null;
  department: string | null;
  excluded: boolean;
  /** The correction that credits this time. */
  correction: string | null;
}

export interface Correction {
  id: string;
  state: "requested" | "approved" | "rejected" | "withdrawn";
  user: string;
  from: string;
  to: string;
  action: "credit" | "void";
  status: string | null;
  reason: string;
  /** Null for the API key, and for a user who has been erased. So is `decided_by`. */
  requested_by: string | null;
  requested_at: string;
  decided_by: string | null;
  decided_at: string | null;
  note: string | null;
}

export type ImportKind = "users" | "sessions" | "shifts";

/** A file's headers, and the one that each field is read from. */
export interface Layout {
  headers: string[];
  columns: Record<string, string>;
}

export interface ImportWarning {
  row: number;
  code: string;
  text: string;
  value?: string;
  known?: string;
}

/** How many ids are new, and the first of them. */
export interface NewIds {
  count: number;
  sample: string[];
}

export interface Imported extends Layout {
  /** Null in a dry run. */
  id: string | null;
  rows: number;
  unchanged_rows: number;
  added_seconds: number;
  new_users: NewIds;
  new_departments: NewIds;
  new_positions: NewIds;
  warnings: ImportWarning[];
  more_warnings: number;
}

export interface PastImport {
  id: string;
  kind: ImportKind;
  at: string;
  actor: AuditEntry["actor"];
  rows: number;
  added_seconds: number;
  state: "importing" | "done" | "undoing" | "undone";
  /** From 0 to 1 while it runs. */
  progress: number | null;
}

export type Query = Record<string, string | number | boolean | null | undefined>;

/** What a page is given. */
export interface Page {
  /** A filter from the address, or "" if absent. */
  get(name: string): string;
  /** Changes filters in the address without leaving the page. An empty value removes one. */
  set(change: Query): void;
  /** Calls `listener` after each `set` that changes one of `names`. */
  on(names: string[], listener: () => void): void;
  /** Runs `action` every `ms` until the page is left. */
  every(ms: number, action: () => void): void;
  /** As `every`, for asking the server: it pauses while the tab is hidden, and runs when it is shown again. */
  poll(ms: number, action: () => void): void;
  /** Aborts when the page is left. */
  signal: AbortSignal;
}

export interface Route {
  path: string;
  title: string;
  roles: Role[];
  /** The role that starts here, and not on the first page that it may open. */
  homeOf?: Role;
  /** The heading and icon of its entry in the navigation; without them it has none. */
  group?: string;
  icon?: string;
  /** Shown at the end of that entry, until `signal` aborts. */
  badge?(signal: AbortSignal): Node;
  /** Fills the window, without the navigation. */
  bare?: boolean;
  load(): Promise<{ default(page: Page): Node | Node[] }>;
}
