import type { DefineComponent, MaybeRefOrGetter, Ref } from "vue";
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
 * Keeps the user online while it is mounted. Its props are the options of `connect`, and it connects anew if any but
 * `getToken` changes. To connect again after a logout or a kick, give it another `key`.
 */
export const RollcallProvider: DefineComponent<Options>;

/** For `setStatus`, `accept`, `onNotice` and the rest. Null until the component is mounted. */
export function useClient(): Readonly<Ref<Client | null>>;

export function useConnection(): Readonly<Ref<Connection>>;

/** The user's own presence and open assignments. Null until they are known. */
export function useMe(): Readonly<Ref<Me | null>>;

/** Who is online in a scope. With null it watches nothing. */
export function useWatch<S extends Scope, F extends Field = Field>(
  scope: MaybeRefOrGetter<S | null | undefined>,
  options?: MaybeRefOrGetter<WatchOptions<F> | undefined>,
): Readonly<Ref<Roster<Watched<S, F>>>>;

/**
 * Is in a room and watches it, while the component is mounted. With null it joins nothing. `meta` is read only on
 * joining; change it with `update` or `patch`.
 */
export function useRoom<F extends Field = Field>(
  name: MaybeRefOrGetter<string | null | undefined>,
  meta?: unknown,
  options?: RoomOptions<F>,
): Readonly<Ref<JoinedRoom<F>>>;
