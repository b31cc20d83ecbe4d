// Eight frames in 250 ms are 32 a second, which leaves room under the server's default limit of 50.
const BATCH_FRAMES = 8;
const BATCH_MS = 250;
/** Frames that pile up in a stalled network arrive at once, and must then fit the server's burst of 50. */
const MOST_UNANSWERED = 24;
/** A socket does not say when its buffer has drained. */
const BUFFER_CHECK_MS = 50;

/** @typedef {{ type: string, [field: string]: unknown }} Frame */

/**
 * Sends a socket's frames slowly enough that the server does not close it, even after the network has stalled.
 *
 * `bufferedAmount` shows a stall only once the system's own buffer is full, which small frames take minutes to do. So
 * this also counts the `join`, `leave` and `send` frames that have had no answer. Only those are sent at a high rate.
 */
export class Outbox {
  /** @type {Map<string, Frame>} */
  #waiting = new Map();
  #sentInBatch = 0;
  #unanswered = 0;
  #socket;
  #after;

  /** @param {WebSocket} socket @param {(ms: number, action: () => void) => void} after sets a timer */
  constructor(socket, after) {
    this.#socket = socket;
    this.#after = after;
  }

  get empty() {
    return !this.#waiting.size;
  }

  /** Whether frames may be waiting for the network, and not just for their turn. */
  get stalled() {
    return this.#unanswered >= MOST_UNANSWERED || this.#socket.bufferedAmount > 0;
  }

  /**
   * A frame replaces a waiting one with the same subject, so many updates of one room cost one frame.
   * @param {Frame} frame
   */
  send(frame, subject = frame.type) {
    this.#waiting.set(subject, frame);
    this.#flush();
  }

  /** The server has answered a `join`, a `leave` or a `send`. */
  noteRoomAnswer() {
    this.#unanswered--;
    this.#flush();
  }

  #flush() {
    for (const [subject, frame] of this.#waiting) {
      if (this.#sentInBatch === BATCH_FRAMES || this.#unanswered >= MOST_UNANSWERED) return;
      if (this.#sentInBatch++ === 0) this.#after(BATCH_MS, () => this.#startBatch());
      if (frame.room != null) this.#unanswered++;
      this.#waiting.delete(subject);
      this.#socket.send(JSON.stringify(frame));
    }
  }

  #startBatch() {
    if (this.#socket.bufferedAmount > 0) return this.#after(BUFFER_CHECK_MS, () => this.#startBatch());
    this.#sentInBatch = 0;
    this.#flush();
  }
}
