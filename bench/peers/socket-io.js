// Presence on Socket.IO. Clients go straight to the WebSocket transport, its cheapest.

import { Server } from "socket.io";
import { listen } from "./listen.js";
import { HEARTBEAT_MS, add, remove, snapshot, verify } from "./roster.js";

const server = new Server(listen(), { pingInterval: HEARTBEAT_MS, transports: ["websocket"] });

/** @param {import("./roster.js").Presence} presence */
function broadcast(presence) {
  server.to("watchers").emit("diff", { type: "diff", users: [presence] });
}

server.use((socket, next) => {
  try {
    socket.data = verify(socket.handshake.auth.token);
  } catch {
    return next(new Error("bad token"));
  }
  next();
});

server.on("connection", (socket) => {
  socket.emit("welcome", { type: "welcome", user: socket.data.user });
  if (add(socket.data, socket)) broadcast(socket.data);
  socket.on("watch", () => {
    socket.join("watchers");
    socket.emit("snapshot", snapshot());
  });
  socket.on("disconnect", () => {
    if (remove(socket.data, socket)) broadcast({ ...socket.data, state: "offline" });
  });
});
