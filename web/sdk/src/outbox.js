// Eight frames in 250 ms are 32 a second, which leaves room under the server's default limit of 50.
const BATCH_FRAMES = 8;
const BATCH_MS = 250;

/** Sends a socket's frames slowly enough that the server does not close it. */
export class Outbox {
  /** @type {Map<string, object>} */
  #waiting = new Map();
  #sentInBatch = 0;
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

  /**
   * A frame replaces a waiting one with the same subject, so many updates of one room cost one frame.
   * @param {{ type: string, [field: string]: unknown }} frame
   */
  send(frame, subject = frame.type) {
    this.#waiting.set(subject, frame);
    this.#flush();
  }

  #flush() {
    for (const [subject, frame] of this.#waiting) {
      if (this.#sentInBatch === BATCH_FRAMES) return;
      if (this.#sentInBatch++ === 0) this.#after(BATCH_MS, () => this.#startBatch());
      this.#waiting.delete(subject);
      this.#socket.send(JSON.stringify(frame));
    }
  }

  #startBatch() {
    this.#sentInBatch = 0;
    this.#flush();
  }
}
