// What all peers share: a JWT for each socket, and a map of users to their sockets.

import { createSecretKey } from "node:crypto";
import jwt from "jsonwebtoken";

export const HEARTBEAT_MS = 25_000;

// Given a string, jsonwebtoken would make a key of it at every call, which costs more than the check itself.
const key = createSecretKey(process.env.TOKEN_SECRET ?? "", "utf8");

/** @typedef {{user: string, name: string, department: string, position: string, state: string, since: number}} Presence */

/** @type {Map<string, {presence: Presence, sockets: Set<unknown>}>} */
const users = new Map();

/**
 * Throws if the token is bad.
 * @param {string} token
 * @returns {Presence}
 */
export function verify(token) {
  const claims = /** @type {jwt.JwtPayload} */ (jwt.verify(token, key, { algorithms: ["HS256"] }));
  const { sub, name, department, position } = claims;
  return { user: String(sub), name, department, position, state: "active", since: Date.now() };
}

/**
 * Returns whether this is the user's first socket.
 * @param {Presence} presence
 * @param {unknown} socket
 */
export function add(presence, socket) {
  const entry = users.get(presence.user) ?? { presence, sockets: new Set() };
  users.set(presence.user, entry);
  return entry.sockets.add(socket).size === 1;
}

/**
 * Returns whether this was the user's last socket.
 * @param {Presence} presence
 * @param {unknown} socket
 */
export function remove({ user }, socket) {
  const sockets = users.get(user)?.sockets;
  sockets?.delete(socket);
  return sockets?.size === 0 && users.delete(user);
}

export function snapshot() {
  return { type: "snapshot", users: Array.from(users.values(), (entry) => entry.presence) };
}
