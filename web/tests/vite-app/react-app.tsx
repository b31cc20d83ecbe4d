import { StrictMode, useEffect, useState } from "react";
import { RollcallProvider, useClient, useConnection, useMe, useRoom, useWatch } from "rollcall-sdk/react";
import type { Settings } from "./settings";

function Room({ name }: { name: string }) {
  const [heard, setHeard] = useState("");
  const { users, patch, send } = useRoom(
    name,
    { from: "react" },
    { fields: ["sessions"], onMessage: ({ from, data }) => setHeard(`${from} says ${data}`) },
  );
  useEffect(() => patch({ mounted: true }), [patch]);
  const tabs = users.flatMap(({ sessions }) => sessions.map(({ meta }) => `${meta?.from}/${meta?.mounted}`));
  return (
    <>
      <output id="room">{tabs.sort().join()}</output>
      <output id="heard">{heard}</output>
      <button onClick={() => send("hi")}>Send</button>
    </>
  );
}

function Page() {
  const [room, setRoom] = useState("a");
  const [client, { state }, me] = [useClient(), useConnection(), useMe()];
  const { users } = useWatch({ all: true }, { fields: ["name"] });
  // @ts-expect-error: not among the fields named
  users.map(({ status }) => status);
  return (
    <>
      <output id="me">{`${state} ${me?.status}`}</output>
      <output id="all">{`${users.map(({ user }) => user).sort()}`}</output>
      <Room name={room} />
      <button onClick={() => setRoom("b")}>Move</button>
      <button onClick={() => client?.setStatus("invisible")}>Hide</button>
    </>
  );
}

function App({ url, token }: Settings) {
  const [shown, setShown] = useState(true);
  const [device, setDevice] = useState("Laptop");
  const [, setRenders] = useState(0);
  return (
    <main onClick={() => setRenders((renders) => renders + 1)}>
      <button onClick={() => setShown(false)}>Unmount</button>
      <button onClick={() => setDevice("Desk")}>Dock</button>
      {shown && (
        <RollcallProvider url={url} getToken={() => token} device={device}>
          <Page />
        </RollcallProvider>
      )}
    </main>
  );
}

export const reactApp = (settings: Settings) => (
  <StrictMode>
    <App {...settings} />
  </StrictMode>
);
