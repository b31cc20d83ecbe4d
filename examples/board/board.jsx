import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import { RollcallProvider, useConnection, useRoom } from "rollcall-sdk/react";

const name = new URLSearchParams(location.search).get("name")?.trim().slice(0, 30) || "Ada";
const getToken = async () => (await fetch(`/token?${new URLSearchParams({ name })}`)).text();

/** @param {string} user */
function colour(user) {
  const hue = [...user].reduce((sum, letter) => (sum * 131 + letter.charCodeAt(0)) % 360, 0);
  return `oklch(50% 0.15 ${hue})`;
}

function Board() {
  const { state, session, user: me } = useConnection();
  const [wave, setWave] = useState("");
  const { users, patch, send } = useRoom("board", null, {
    fields: ["name", "state", "sessions"],
    onMessage: ({ from }) => setWave(`${from} waved 👋`),
  });
  // One person may have several tabs, and each has a cursor of its own.
  const tabs = users.flatMap((user) => user.sessions.map((tab) => ({ ...user, ...tab })));
  const cursors = tabs.filter(({ id, meta }) => id !== session && meta?.cursor);
  const typists = new Set(tabs.filter(({ user, meta }) => user !== me && meta?.typing).map(({ name }) => name));

  /** @param {import("react").PointerEvent} event */
  function move({ clientX, clientY }) {
    const cursor = { left: `${(100 * clientX) / innerWidth}%`, top: `${(100 * clientY) / innerHeight}%` };
    // The cursor goes after half a minute of rest, and at once if this tab is closed.
    patch({ cursor }, { ttlMs: 30_000 });
  }

  return (
    <main onPointerMove={move} onPointerLeave={() => patch({ cursor: null })}>
      <ul aria-label="People here">
        {users.map(({ user, name, state }) => (
          <li key={user} className={state} title={`${name}, ${state}`} style={{ background: colour(user) }}>
            {[...(name ?? user)][0]}
          </li>
        ))}
      </ul>
      <p>
        {state === "online" ? `You are ${name}.` : "Connecting…"}{" "}
        <a href={name === "Bob" ? "?name=Ada" : "?name=Bob"} target="_blank">
          Open the board as someone else
        </a>
      </p>
      <textarea aria-label="Note" placeholder="Type here" onInput={() => patch({ typing: true }, { ttlMs: 2000 })} />
      <p role="status">{typists.size > 0 && `Typing: ${[...typists].join(", ")}`}</p>
      <button onClick={() => send("wave")}>Wave</button> <span role="log">{wave}</span>
      {cursors.map(({ id, user, name, meta: { cursor } }) => (
        <span key={id} className="cursor" style={{ left: cursor.left, top: cursor.top, background: colour(user) }}>
          {name}
        </span>
      ))}
    </main>
  );
}

createRoot(/** @type {Element} */ (document.querySelector("#app"))).render(
  <StrictMode>
    <RollcallProvider url="/presence" getToken={getToken}>
      <Board />
    </RollcallProvider>
  </StrictMode>,
);
