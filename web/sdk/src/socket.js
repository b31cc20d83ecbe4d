// The WebSocket transport. docs/socket.md describes its frames.
/** @import { Assignment, Failure } from "../rollcall.js" */
/** @import { Link, TransportHost, Welcome } from "./transport.js" */
import { failure } from "./failure.js";
import { Outbox } from "./outbox.js";
import { SOCKET_TIMEOUT_MS } from "./time.js";

/** Close codes from here up come from Rollcall itself, and so prove that sockets get through. */
const FIRST_SERVER_CODE = 1012;
const BAD_TOKEN = 4401;

/**
 * Makes one attempt to connect, which lasts until `signal` aborts.
 * @param {TransportHost} session
 * @param {AbortSignal} signal
 */
export function connectSocket(session, signal) {
  let socket;
  try {
    socket = session.api.openSocket();
  } catch (error) {
    return giveUp(session, failure(`${error}`));
  }
  new SocketLink(session, socket, signal);
}

/**
 * Falls back to HTTP if something in between may be blocking sockets.
 * @param {TransportHost} session
 * @param {Failure} error
 */
function giveUp(session, error) {
  const gotThrough = session.link || Number(error.code) >= FIRST_SERVER_CODE;
  if (gotThrough || session.options.transport) session.onLost(error);
  else session.attach("http");
}

/** @implements {Link} */
class SocketLink {
  #session;
  #socket;
  #outbox;
  /** Runs while the server owes us an answer, and is 0 otherwise. */
  #answerTimer = 0;
  /** The last token that this socket sent. */
  #token = "";
  /** A `welcome` whose open assignments are still arriving. @type {Welcome & { assignments: Assignment[] } | undefined} */
  #welcome;
  /** Settles each message that has had no answer, by its number. @type {Map<number, (error?: Failure) => void>} */
  #messages = new Map();
  #lastMessage = 0;

  /** @param {TransportHost} session @param {WebSocket} socket @param {AbortSignal} signal */
  constructor(session, socket, signal) {
    this.#session = session;
    this.#socket = socket;
    this.#outbox = new Outbox(socket, (ms, action) => session.after(ms, action));
    socket.onopen = () => this.#hello();
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code, reason }) => this.#onClose(failure(reason || "The connection closed", code));
    signal.onabort = () => this.#close();
    this.#expectAnswer();
  }

  heartbeat() {
    this.#reportNewInput();
    // A page cannot see the protocol's own pings, so it needs these to notice a dead socket.
    this.#outbox.send({ type: "ping" });
    if (this.#outbox.empty || this.#outbox.stalled) this.#expectAnswer();
  }

  reportInput() {
    this.#outbox.send({ type: "activity", idle_ms: this.#session.input.report() });
  }

  /** @param {string} name */
  syncRoom(name) {
    const room = this.#session.rooms.get(name);
    if (room) this.#session.joinedRooms.add(name);
    const ref = { room: name, left: !room };
    this.#outbox.send({ type: room ? "join" : "leave", room: name, ...room?.current(), ref }, `room ${name}`);
  }

  /** @param {string} room @param {unknown} data @returns {Promise<void>} */
  send(room, data) {
    const message = ++this.#lastMessage;
    return new Promise((resolve, reject) => {
      this.#messages.set(message, (error) => (error ? reject(error) : resolve()));
      this.#outbox.send({ type: "send", room, data, ref: { room, message } }, `message ${message}`);
    });
  }

  /** @param {string} id */
  syncWatch(id) {
    const watch = this.#session.watches.get(id);
    if (!watch) return this.#outbox.send({ type: "unwatch", id }, id);
    const { scope, counts, fields } = watch;
    this.#outbox.send({ type: "watch", id, ref: id, scope, counts, fields }, id);
  }

  syncToken() {
    const token = this.#session.tokens.current;
    if (token === this.#token) return;
    this.#token = token;
    this.#outbox.send({ type: "refresh", token });
  }

  bye() {
    // The socket is about to close, so this frame cannot wait in the outbox.
    this.#socket.send(JSON.stringify({ type: "bye" }));
  }

  #hello() {
    const { options, tokens, ids, input } = this.#session;
    const { device, observe, space, takesWork } = options;
    const token = (this.#token = tokens.current);
    const hello = { token, session: ids.session, device, observe, space, takes_work: takesWork };
    this.#outbox.send({ type: "hello", ...hello, idle_ms: input.report() });
  }

  /** @param {any} frame */
  #receive(frame) {
    const session = this.#session;
    session.cancel(this.#answerTimer);
    this.#answerTimer = 0;
    switch (frame.type) {
      case "welcome":
        this.#welcome = { ...frame, assignments: [] };
        return this.#finishWelcome();
      case "assignment":
        delete frame.type;
        if (!this.#welcome) return session.assignments.receive(frame);
        this.#welcome.assignments.push(frame);
        return this.#finishWelcome();
      case "message":
        return session.onMessage(frame);
      case "refreshed":
        session.tokens.accepted = this.#token;
        this.#syncRooms();
        return session.retryRefusedWatches();
      case "expiring":
        session.tokens.expiring = this.#token;
        return void session.refresh().catch(session.errors.set);
      case "notice":
        return session.notices.set({ text: frame.text, data: frame.data });
    }
    const { ref } = frame;
    if (ref?.room != null) this.#outbox.noteRoomAnswer();
    const watch = session.watches.get(frame.id ?? ref);
    const error = frame.type === "error" ? failure(frame.detail, frame.code, ref?.room) : undefined;
    if (ref?.message) {
      this.#messages.get(ref.message)?.(error);
      this.#messages.delete(ref.message);
    } else if (ref?.left && !session.rooms.has(ref.room)) session.joinedRooms.delete(ref.room);
    else if (watch) watch.receive(frame);
    else if (error) session.errors.set(error);
  }

  /** Waits for all the open assignments, because any other that the app knows has ended meanwhile. */
  #finishWelcome() {
    const [session, welcome] = [this.#session, this.#welcome];
    if (!welcome || welcome.assignments.length < Number(welcome.open_assignments)) return this.#expectAnswer();
    this.#welcome = undefined;
    session.tokens.accepted = this.#token;
    this.#syncRooms();
    session.onWelcome(welcome, this, "websocket");
    // A listener may have closed the client.
    if (session.link) session.assignments.replace(welcome.assignments);
  }

  /** @param {Failure} error */
  #onClose(error) {
    const session = this.#session;
    // Only a refused `hello` shows that a token is bad. A `refresh` is also refused for the good token of another user.
    const helloRefused = error.code === BAD_TOKEN && !session.link;
    if (helloRefused && session.tokens.fallBack(this.#token)) session.attach();
    else giveUp(session, error);
  }

  /** Joins even the rooms that a resumed session is still in, because a server that restarted has lost their `meta`. */
  #syncRooms() {
    const { joinedRooms, rooms } = this.#session;
    for (const name of new Set([...joinedRooms, ...rooms.keys()])) this.syncRoom(name);
  }

  #reportNewInput() {
    const { ids, input } = this.#session;
    if (ids.session && input.unreported) this.reportInput();
  }

  #expectAnswer() {
    const session = this.#session;
    this.#answerTimer ||= session.after(SOCKET_TIMEOUT_MS, () =>
      giveUp(session, failure("The server does not answer")),
    );
  }

  #close() {
    const socket = this.#socket;
    if (this.#session.link && socket.readyState === WebSocket.OPEN) this.#reportNewInput();
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close(1000);
    for (const settle of this.#messages.values()) settle(failure("The connection closed"));
  }
}
