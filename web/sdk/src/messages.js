// Sends a message to a room: once, as soon as there is a connection.
/** @import { Session } from "./session.js" */
import { failure } from "./failure.js";
import { waitFor } from "./waiting.js";

/** A socket takes two seconds to send this many. */
const MOST_UNSENT = 64;
/** The server's limit is on bytes, and so is never looser. A frame far over it would close the socket. */
const MOST_CHARACTERS = 4096;

/**
 * It never rejects, because most callers do not wait for it.
 * @param {Session} session
 * @param {string} room
 * @param {unknown} data
 * @returns {Promise<boolean>} whether the server has passed it on
 */
export async function sendMessage(session, room, data) {
  try {
    if (++session.unsentMessages > MOST_UNSENT) throw failure(`${MOST_UNSENT} messages are waiting already`, "limit");
    // It may have to wait, and the app may change `data` meanwhile.
    const json = JSON.stringify(data ?? null);
    if (json.length > MOST_CHARACTERS) throw failure(`A message may have ${MOST_CHARACTERS} bytes of JSON`, "limit");
    const link = await waitFor(session.connection, () => session.link);
    await link.send(room, JSON.parse(json));
    return true;
  } catch (/** @type {any} */ { message, code }) {
    session.errors.set(failure(message, code, room));
    return false;
  } finally {
    session.unsentMessages--;
  }
}
