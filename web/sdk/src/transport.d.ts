// What a session and a transport know of each other. The session imports the transports, and they import only this.
import type { Assignment, Failure, Message, Notice, Options, Transport } from "../rollcall.js";
import type { Api } from "./api.js";
import type { Assignments } from "./assignments.js";
import type { Input } from "./input.js";
import type { Room } from "./room.js";
import type { Ids } from "./storage.js";
import type { Tokens } from "./tokens.js";
import type { Watch } from "./watch.js";

/** A connection that the server has welcomed. */
export interface Link {
  /** Proves that the tab is alive, and checks that the connection is. */
  heartbeat(): void;
  reportInput(): void;
  /** Joins, updates or leaves a room, so that the server agrees with the session's `rooms`. */
  syncRoom(name: string): void;
  /** Sends a message to a room, once. It resolves when the server has passed it on. */
  send(room: string, data: unknown): Promise<unknown>;
  /** Starts or stops a watch, so that the server agrees with the session's `watches`. */
  syncWatch(id: string): void;
  /** Starts or stops asking for assignments, as the app listens or not. A socket gets them without asking. */
  syncAssignments?(): void;
  /** Shows the server the current token, and tries again what the old one did not allow. */
  syncToken(): void;
  /** Ends the session with no grace. */
  bye(): void;
}

/** The server's answer to a `hello` or a heartbeat. */
export interface Welcome extends Ids {
  heartbeat_ms?: number;
  grace_ms?: number;
  /** The open ones, in a heartbeat's answer. An observer gets none. */
  assignments?: Assignment[];
  /** On a socket, how many `assignment` frames follow. */
  open_assignments?: number;
  /** In a heartbeat's answer. */
  notices?: Notice[];
}

/** The part of a session that a transport may use. */
export interface TransportHost {
  /** Names this session to other tabs. */
  readonly key: string;
  readonly options: Options;
  readonly api: Api;
  readonly tokens: Tokens;
  readonly assignments: Assignments;
  readonly input: Input;
  readonly ids: Ids;
  readonly heartbeatMs: number;
  /** Whether this is a tab that is not being shown. */
  readonly hidden: boolean;
  /** Set from the welcome until the connection is lost. */
  readonly link: Link | undefined;
  readonly watches: ReadonlyMap<string, Watch>;
  /** The rooms that the app wants to be in. */
  readonly rooms: ReadonlyMap<string, Room>;
  /** The rooms that the server may have the session in. Those that the app no longer wants must be left. */
  joinedRooms: Set<string>;
  /** How often a socket has been tried since one last worked. */
  socketProbes: number;
  readonly notices: { set(notice: Notice): void };
  readonly errors: { set(error: Failure): void };

  /** Gives up the current attempt and starts another at once. */
  attach(transport?: Transport): void;
  onWelcome(welcome: Welcome, link: Link, transport: Transport): void;
  /** The attempt has failed or the connection has ended. The session decides whether and when to try again. */
  onLost(error: Failure): void;
  onMessage(message: Message): void;
  refresh(): Promise<void>;
  retryRefusedWatches(): void;
  /** Sets a timer that does nothing if the current attempt has ended by then. */
  after(ms: number, action: () => void): number;
  cancel(timer: number): void;
}
