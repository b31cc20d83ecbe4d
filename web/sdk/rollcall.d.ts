/**
 * Makes this tab a session of the token's user, and keeps it one until `close`.
 * Calls with the same `url`, `observe` and `space` share a connection, which ends when the last of them closes.
 * Without a browser the client is inert and its connection `closed`, unless it is `headless`.
 */
export function connect(options: Options): Client;

export interface Options {
  /** Where Rollcall is, path prefix included. May be relative to the page. */
  url: string | URL;
  /**
   * A fresh token. Asked for on connecting and at expiry. Give null to close the client.
   * If it throws, or gives anything else that is not a good token, the last good one is kept and it is asked again.
   */
  getToken(): string | null | Promise<string | null>;
  /** A label for this device, shown in rosters and history. */
  device?: string;
  /** Only watch: the user is not put online. Needed for the `viewer` role and the API key. */
  observe?: boolean;
  /** With `false` this tab is present and credited, but never makes its user available for work. */
  takesWork?: boolean;
  /** The space that an API key acts in. A token names its own. */
  space?: string;
  /** Use this transport only. By default a WebSocket is used where one gets through, and HTTP elsewhere. */
  transport?: Transport;
  /**
   * Connect without a page, as from Node, a worker or React Native. The client then has a session of its own, uses no
   * storage, and sees no input: call `activity`, or the user turns idle.
   */
  headless?: boolean;
}

export interface Client {
  connection: Store<Connection>;
  /** The user's own presence, true even while they are invisible. Null until it is known, and once the client has closed. */
  me: Store<Me | null>;
  /** Follows who is online in a scope. Equal watches share one on the server. */
  watch<S extends Scope, F extends Field = Field>(scope: S, options?: WatchOptions<F>): Watch<Watched<S, F>>;
  /** Puts this session in a room that the token grants. Without `meta`, a room that the tab is in already keeps its own. */
  join(room: string, meta?: unknown): Room;
  /** The statuses that this user may choose, in the space's order. Waits and rejects as `setStatus` does. */
  statuses(): Promise<Status[]>;
  /** Sets the user's status. Waits up to 10 s for a connection, and rejects with a {@link Failure}. */
  setStatus(status: string, options?: { text?: string; expiresInSeconds?: number }): Promise<void>;
  /** The user's open assignments. Over HTTP they are only as fresh as the last heartbeat, unless someone listens. */
  assignments: Store<Assignment[]>;
  /** Listens for the steps of the user's assignments, each of which it hears at most once. Returns the way to stop. */
  onAssignment(listener: (assignment: Assignment) => void): () => void;
  /** Accepts an offer. Like `decline` and `complete`, it rejects with `code` 409 if it is too late. */
  accept(id: string): Promise<void>;
  decline(id: string): Promise<void>;
  /** Ends an assignment whose work is done, which frees its place. */
  complete(id: string): Promise<void>;
  /** Reports input that the SDK cannot see, such as speech or typing in a cross-origin frame. */
  activity(): void;
  /** Gets a new token now, for example one that grants another room. Rejects if it gets no good one, and keeps trying. */
  refresh(): Promise<void>;
  /** Listens for notices. Over HTTP they come with the next heartbeat. Returns the way to stop. */
  onNotice(listener: (notice: Notice) => void): () => void;
  /** Listens for refusals that no call can return, such as that of a room, a message or a token. Returns the way to stop. */
  onError(listener: (error: Failure) => void): () => void;
  /** Gives up this client with its watches, rooms and listeners. The user stays online for the grace. */
  close(): void;
  /** Ends this user's sessions in every tab of this browser at once. Other devices stay. */
  logout(): Promise<void>;
}

/** A value that changes. Both functions work unbound, as React's `useSyncExternalStore` needs. */
export interface Store<T> {
  /** The same object until something changes. */
  getSnapshot(): T;
  /** Calls the listener on every later change. Returns the way to stop. */
  subscribe(listener: (value: T) => void): () => void;
}

export type Transport = "websocket" | "http";

export interface Connection {
  state: "connecting" | "online" | "reconnecting" | "closed";
  /** Null unless online. */
  transport: Transport | null;
  /** Null until first online. */
  user: string | null;
  session: string | null;
  /** Why the last connection or attempt ended. */
  error: Failure | null;
}

export interface Failure extends Error {
  /** A WebSocket close code, an HTTP status, or the `code` of an `error` frame. Absent if the server said nothing. */
  code?: number | string;
  /** The room that was refused, or that a message was for. A room is tried again on `update`, `patch` and `refresh`. */
  room?: string;
}

export type Scope = { all: true } | { users: string[] } | { department: string } | { room: string };

export interface WatchOptions<F extends Field = Field> {
  /** Follow only how many are online. */
  counts?: boolean;
  /** Each presence has only these fields and `user`, and a change in the others sends nothing. By default it has all. */
  fields?: readonly F[];
}

export type Field = keyof Presence;

/** A presence as a watch with these `fields` gives it. */
export type PresenceWith<F extends Field> = Pick<Presence, F | "user">;

/** As `PresenceWith`, in a room. There, naming `sessions` lists the user's tabs. A guest never gets that list. */
export type RoomPresenceWith<F extends Field> = Omit<PresenceWith<F>, "sessions"> &
  ("sessions" extends F ? { sessions: RoomSession[] } : unknown);

/** A presence as a watch of this scope gives it. `F` is every field where none were named. */
export type Watched<S extends Scope, F extends Field> = [S] extends [{ room: string }]
  ? Field extends F
    ? Presence
    : RoomPresenceWith<F>
  : PresenceWith<F>;

/** One of a user's tabs in a room. */
export interface RoomSession {
  /** This tab's own is its connection's `session`. */
  id: string;
  meta: any;
}

export interface Me extends Presence {
  /** The open ones. */
  assignments: Assignment[];
}

export interface Status {
  id: string;
  label: string;
  /** Whether a user with this status can be `available`. */
  takes_work: boolean;
  /** Whether it keeps a user active without input. */
  holds_active: boolean;
  /** Whether time in it counts as worked. */
  is_work: boolean;
  /** False for a status that a member cannot set for themselves. */
  self_set: boolean;
}

export interface Watch<User = Presence> extends Store<Roster<User>> {
  close(): void;
}

export interface Roster<User = Presence> {
  /** The scope's online users; for a `users` scope, all that were named. A presence is replaced, never changed. */
  users: User[];
  /** True until the first answer, and while what is shown may be out of date. */
  stale: boolean;
  /** For a watch with `counts`. */
  counts?: Counts;
  /** Why the server refused or ended the watch. It is tried again with each new token. */
  error?: Failure;
}

export interface Room {
  /** Replaces this tab's `meta` in the room. */
  update(meta: unknown): void;
  /**
   * Merges keys into this tab's `meta`, and removes those that are null. With `ttlMs`, of up to a day, the keys go when
   * it runs out or the connection drops.
   */
  patch(entries: Record<string, unknown>, options?: { ttlMs?: number }): void;
  /**
   * Sends up to 4,096 bytes of JSON to the room's other watchers, at most once. Waits up to 10 s for a connection.
   * Resolves to whether the server has passed it on. If it has not, `onError` hears why.
   */
  send(data: unknown): Promise<boolean>;
  /** Listens for what others send, the user's other tabs included, until `leave`. Returns the way to stop sooner. */
  onMessage(listener: (message: Message) => void): () => void;
  leave(): void;
}

/** For `useRoom`. */
export interface RoomOptions<F extends Field = Field> {
  /** As a watch's. Name `sessions` to get each tab's `meta`. */
  fields?: readonly F[];
  onMessage?: (message: Message) => void;
}

/** What `useRoom` gives: who is in the room, and the ways to act in it. */
export type JoinedRoom<F extends Field = Field> = Roster<Watched<{ room: string }, F>> &
  Pick<Room, "update" | "patch" | "send">;

export interface Message {
  room: string;
  /** The sender's user id. */
  from: string;
  data: any;
}

/** Times are RFC 3339. `department` and `position` are ids. A guest gets only `user`, `name`, `state` and `meta`. */
export interface Presence {
  user: string;
  name: string | null;
  department: string | null;
  position: string | null;
  state: "active" | "idle" | "offline";
  state_since: string | null;
  status: string | null;
  status_text: string | null;
  status_since: string | null;
  /** The status chosen while a backend's session sets another. It takes effect when that session ends. */
  next_status: string | null;
  /** When a timed status ends. */
  status_until: string | null;
  /** Whether work may be routed to this user now, whatever their load. */
  available: boolean;
  available_since: string | null;
  /** How many assignments are open, in each channel that has any. */
  load: Record<string, number>;
  /** The user's own capacities. Other channels have the space's, or else 1. */
  capacity: Record<string, number>;
  /** When this stretch online began. */
  since: string | null;
  /** Null while online. */
  last_seen: string | null;
  sessions: number;
  devices: string[];
  /** In a room. */
  meta?: any;
}

/** A guest gets only `users`, `active` and `idle`. */
export interface Counts {
  users: number;
  active: number;
  idle: number;
  available: number;
  by_status: Record<string, number>;
  sessions: number;
  connections: number;
  recent: number;
  visitors: number;
}

/** A piece of work that is held for a user. Times are RFC 3339. */
export interface Assignment {
  /** The app's name for the work. Once it has ended, the same `id` can be assigned again. */
  id: string;
  user: string;
  channel: string;
  state: "offered" | "accepted" | "ended";
  offered_at: string;
  /** When an offer expires. */
  accept_by: string | null;
  accepted_at: string | null;
  ended_at: string | null;
  /** Null until it ends. It stays null, like `ended_at`, if the tab missed the end and could not look it up. */
  end_reason: "completed" | "declined" | "expired" | "lost" | null;
  department: string | null;
  position: string | null;
}

export interface Notice {
  text: string;
  data: any;
}
