// The Vue bindings. vue.d.ts documents them.
/** @import { InjectionKey, Ref } from "vue" */
/** @import { SharedClient, Source } from "./bindings.js" */
import { computed, defineComponent, inject, onMounted, provide, shallowRef, toValue, watch } from "vue";
import {
  clientSource,
  connectionSource,
  meSource,
  required,
  roomSource,
  sharedClient,
  watchSource,
} from "./bindings.js";

/** @type {InjectionKey<Readonly<Ref<SharedClient>>>} */
const KEY = Symbol("rollcall");

/** Vue would make an absent flag false, which for `takesWork` is not the default. */
const FLAG = { type: Boolean, default: undefined };
const PROPS = {
  url: { type: [String, Object], required: true },
  getToken: { type: Function, required: true },
  device: String,
  space: String,
  transport: String,
  observe: FLAG,
  takesWork: FLAG,
  headless: FLAG,
};

export const RollcallProvider = defineComponent(
  (/** @type {any} */ props, { slots }) => {
    const options = asJson(() => ({ ...props, getToken: undefined }));
    const shared = computed(() => sharedClient({ ...JSON.parse(options.value), getToken: () => props.getToken() }));
    // Components move to a new client one by one. While the old one is open, it would share its session and its options.
    watch(shared, (_, before) => before.close(), { flush: "sync" });
    provide(KEY, shared);
    useSnapshot(computed(() => clientSource(shared.value)));
    return () => slots.default?.();
  },
  { name: "RollcallProvider", props: PROPS },
);

/** @type {typeof import("./vue.js").useClient} */
export const useClient = () => useSnapshot(useSource(clientSource));

/** @type {typeof import("./vue.js").useConnection} */
export const useConnection = () => useSnapshot(useSource(connectionSource));

/** @type {typeof import("./vue.js").useMe} */
export const useMe = () => useSnapshot(useSource(meSource));

/** @type {typeof import("./vue.js").useWatch} */
export function useWatch(scope, options) {
  const inputs = asJson(() => ({ scope: toValue(scope), options: toValue(options) }));
  const source = useSource((shared) => {
    const { scope, options } = JSON.parse(inputs.value);
    return watchSource(shared, scope, options);
  });
  return useSnapshot(source);
}

/** @type {typeof import("./vue.js").useRoom} */
export function useRoom(name, meta, { fields, onMessage } = {}) {
  const current = computed(() => toValue(name));
  const source = useSource((shared) => roomSource(shared, current.value, () => toValue(meta), fields, onMessage));
  const roster = useSnapshot(source);
  return computed(() => ({ ...roster.value, ...source.value.actions }));
}

/** What depends on this runs again only if the value differs, and not for each new object. @param {() => unknown} get */
const asJson = (get) => computed(() => JSON.stringify(get()));

/** @template S @param {(shared: SharedClient) => S} make */
function useSource(make) {
  const shared = inject(KEY, null);
  required(shared?.value);
  return computed(() => make(required(shared?.value)));
}

/**
 * Opens each source in turn, from mounting until unmounting. A server never mounts a component.
 * @template T
 * @param {Readonly<Ref<Source<T>>>} source
 * @returns {Readonly<Ref<T>>}
 */
function useSnapshot(source) {
  const snapshot = shallowRef(source.value.getInitial());
  onMounted(() =>
    watch(
      source,
      (opened, _, onCleanup) => {
        const show = () => (snapshot.value = opened.getSnapshot());
        onCleanup(opened.open(show));
        show();
      },
      { immediate: true },
    ),
  );
  return snapshot;
}
