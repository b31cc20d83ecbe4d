// Presence on Bun's built-in WebSocket server.

import { HEARTBEAT_MS, add, remove, snapshot, verify } from "./roster.js";

/** @typedef {{presence?: import("./roster.js").Presence}} Data */

// Bun has no ping interval. As measured on Bun 1.5, it pings a socket that has been quiet in both directions for 12 s
// less than `idleTimeout`, on a clock that ticks every 4 s, and closes it 16 s later if no answer comes. So the nearest
// to HEARTBEAT_MS is a ping every 24 s, from an `idleTimeout` of 36.
const PING_LEAD_SECONDS = 12;
const TICK_SECONDS = 4;
const PING_SECONDS = Math.floor(HEARTBEAT_MS / 1000 / TICK_SECONDS) * TICK_SECONDS;

/** @param {import("./roster.js").Presence} presence */
function broadcast(presence) {
  server.publish("watchers", JSON.stringify({ type: "diff", users: [presence] }));
}

/**
 * @param {Bun.ServerWebSocket<Data>} socket
 * @param {{type: string, token: string}} frame
 */
function receive(socket, frame) {
  const { data } = socket;
  if (!data.presence) {
    data.presence = verify(frame.token);
    socket.send(JSON.stringify({ type: "welcome", user: data.presence.user }));
    if (add(data.presence, socket)) broadcast(data.presence);
  } else if (frame.type === "watch") {
    socket.subscribe("watchers");
    socket.send(JSON.stringify(snapshot()));
  }
}

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch(request, server) {
    if (!server.upgrade(request, { data: {} })) return new Response("Upgrade Required", { status: 426 });
  },
  websocket: {
    data: /** @type {Data} */ ({}),
    idleTimeout: PING_SECONDS + PING_LEAD_SECONDS,
    sendPings: true,
    message(socket, message) {
      try {
        receive(socket, JSON.parse(message.toString()));
      } catch {
        socket.close(4400);
      }
    },
    close(socket) {
      const { presence } = socket.data;
      if (presence && remove(presence, socket)) broadcast({ ...presence, state: "offline" });
    },
  },
});

console.log(server.url.href);
