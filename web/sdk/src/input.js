import { now } from "./time.js";

const INPUT_EVENTS = ["pointerdown", "pointermove", "keydown", "wheel", "input"];

/** Notices the user's input, and remembers how much of it the server has been told. */
export class Input {
  lastAt = now();
  reportedAt = 0;
  #signal;
  #onEvent;
  #onFrameChange = () => this.listen();

  /** @param {() => void} onInput @param {AbortSignal} signal removes the listeners */
  constructor(onInput, signal) {
    this.#signal = signal;
    // An event that a script dispatched does not show that anybody is there.
    this.#onEvent = (/** @type {Event} */ event) => event.isTrusted && onInput();
  }

  get unreported() {
    return this.lastAt > this.reportedAt;
  }

  /** Gives the `idle_ms` for a message that is about to be sent, and counts the input as reported. */
  report() {
    this.reportedAt = now();
    return Math.max(0, this.reportedAt - this.lastAt);
  }

  /**
   * Listens in a window and all its frames, whose events do not reach their parent. Frames come and go, so this is
   * called again and again; the browser ignores a listener that it already has.
   * @param {Window} view
   */
  listen(view = window) {
    const options = { capture: true, passive: true, signal: this.#signal };
    try {
      for (const type of INPUT_EVENTS) view.addEventListener(type, this.#onEvent, options);
      view.addEventListener("blur", this.#onFrameChange, options);
      view.document.addEventListener("load", this.#onFrameChange, options);
    } catch {
      // A cross-origin frame is closed to us, but the frames inside it may not be.
    }
    for (let index = 0; index < view.length; index++) this.listen(view[index]);
  }
}
