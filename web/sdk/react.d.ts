import type { ReactElement, ReactNode } from "react";
import type {
  Client,
  Connection,
  Field,
  JoinedRoom,
  Me,
  Options,
  RoomOptions,
  Roster,
  Scope,
  WatchOptions,
  Watched,
} from "./rollcall.js";

/**
 * Keeps the user online while it is mounted. It takes the options of `connect`, and connects anew if any but `getToken`
 * changes. To connect again after a logout or a kick, give it another `key`.
 */
export function RollcallProvider(props: Options & { children?: ReactNode }): ReactElement;

/** For `setStatus`, `accept`, `onNotice` and the rest. Null on a server and in a component's first render. */
export function useClient(): Client | null;

export function useConnection(): Connection;

/** The user's own presence and open assignments. Null until they are known. */
export function useMe(): Me | null;

/** Who is online in a scope. With null it watches nothing. The arguments may be written inline. */
export function useWatch<S extends Scope, F extends Field = Field>(
  scope: S | null | undefined,
  options?: WatchOptions<F>,
): Roster<Watched<S, F>>;

/**
 * Is in a room and watches it, while the component is mounted. With null it joins nothing. `meta` is read only on
 * joining; change it with `update` or `patch`, which like `send` stay the same functions for as long as the room does.
 */
export function useRoom<F extends Field = Field>(
  name: string | null | undefined,
  meta?: unknown,
  options?: RoomOptions<F>,
): JoinedRoom<F>;
