import { createSSRApp, defineComponent, h, onMounted, ref } from "vue";
import { RollcallProvider, useClient, useConnection, useMe, useRoom, useWatch } from "rollcall-sdk/vue";
import type { Settings } from "./settings";

const button = (text: string, onClick: () => unknown) => h("button", { onClick }, text);

const Page = defineComponent(() => {
  const [name, heard] = [ref("a"), ref("")];
  const [client, connection, me] = [useClient(), useConnection(), useMe()];
  const all = useWatch(() => ({ all: true as const }), { fields: ["name"] });
  // @ts-expect-error: not among the fields named
  all.value.users.map(({ status }) => status);
  const room = useRoom(
    name,
    { from: "vue" },
    { fields: ["sessions"], onMessage: ({ from, data }) => (heard.value = `${from} says ${data}`) },
  );
  onMounted(() => room.value.patch({ mounted: true }));
  const tabs = () =>
    room.value.users.flatMap(({ sessions }) => sessions.map(({ meta }) => `${meta?.from}/${meta?.mounted}`));
  return () => [
    h("output", { id: "me" }, `${connection.value.state} ${me.value?.status}`),
    h("output", { id: "all" }, `${all.value.users.map(({ user }) => user).sort()}`),
    h("output", { id: "room" }, tabs().sort().join()),
    h("output", { id: "heard" }, heard.value),
    button("Send", () => room.value.send("hi")),
    button("Move", () => (name.value = "b")),
    button("Hide", () => client.value?.setStatus("invisible")),
  ];
});

export function vueApp({ url, token }: Settings) {
  const [shown, device, renders] = [ref(true), ref("Laptop"), ref(0)];
  const render = () =>
    h("main", { onClick: () => renders.value++, title: `${renders.value}` }, [
      button("Unmount", () => (shown.value = false)),
      button("Dock", () => (device.value = "Desk")),
      shown.value && h(RollcallProvider, { url, getToken: () => token, device: device.value }, () => h(Page)),
    ]);
  return createSSRApp({ render });
}
