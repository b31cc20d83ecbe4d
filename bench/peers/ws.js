// Presence on `ws`.

import { WebSocketServer } from "ws";
import { listen } from "./listen.js";
import { HEARTBEAT_MS, add, remove, snapshot, verify } from "./roster.js";

/** @typedef {import("ws").WebSocket & {silent?: boolean, presence?: import("./roster.js").Presence}} Socket */

const server = new WebSocketServer({ server: listen() });
/** @type {Set<Socket>} */
const watchers = new Set();

/** @param {import("./roster.js").Presence} presence */
function broadcast(presence) {
  const frame = JSON.stringify({ type: "diff", users: [presence] });
  for (const watcher of watchers) watcher.send(frame);
}

/**
 * @param {Socket} socket
 * @param {{type: string, token: string}} frame
 */
function receive(socket, frame) {
  if (!socket.presence) {
    socket.presence = verify(frame.token);
    socket.send(JSON.stringify({ type: "welcome", user: socket.presence.user }));
    if (add(socket.presence, socket)) broadcast(socket.presence);
  } else if (frame.type === "watch") {
    watchers.add(socket);
    socket.send(JSON.stringify(snapshot()));
  }
}

server.on("connection", (/** @type {Socket} */ socket) => {
  socket.on("error", console.error);
  socket.on("pong", () => (socket.silent = false));
  socket.on("message", (data) => {
    try {
      receive(socket, JSON.parse(data.toString()));
    } catch {
      socket.close(4400);
    }
  });
  socket.on("close", () => {
    watchers.delete(socket);
    if (socket.presence && remove(socket.presence, socket)) broadcast({ ...socket.presence, state: "offline" });
  });
});

setInterval(() => {
  for (const socket of /** @type {Set<Socket>} */ (server.clients)) {
    if (socket.silent) socket.terminate();
    else socket.ping();
    socket.silent = true;
  }
}, HEARTBEAT_MS);
