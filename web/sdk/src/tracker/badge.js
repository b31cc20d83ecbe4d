// Writes the number online into the page.
import { jitter } from "../time.js";
import { base, space } from "./site.js";

const ANIMATION_MS = 600;
/** A page that changes all the time is searched for new badges only this often. */
const LOOK_MS = 100;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;

let [shown, target, frame] = [0, 0, 0];
/** @type {EventSource | undefined} */
let stream;
let [retryTimer, retryMs] = [0, FIRST_RETRY_MS];

export const badges = () =>
  /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-rollcall-online]"));

function write() {
  const count = Math.round(shown);
  for (const badge of badges()) {
    const { floor = "0", text = "{n} online", few = "fewer than {n} online" } = badge.dataset;
    badge.textContent = count < +floor ? few.replace("{n}", floor) : text.replace("{n}", count.toLocaleString());
  }
}

/** Fills in the badges that the page adds later. @param {() => void} onAdded */
export function watchForBadges(onAdded) {
  const known = new WeakSet();
  let timer = 0;
  function look() {
    timer = 0;
    const added = [...badges()].filter((badge) => !known.has(badge));
    if (!added.length) return;
    for (const badge of added) known.add(badge);
    if (frame) write();
    onAdded();
  }
  new MutationObserver(() => (timer ||= setTimeout(look, LOOK_MS))).observe(document, {
    childList: true,
    subtree: true,
  });
}

/** Rises are shown in full and falls by halves, so the badge does not flicker. @param {number} online */
export function show(online) {
  const [from, began] = [shown, performance.now()];
  const still = !frame || matchMedia("(prefers-reduced-motion)").matches;
  target = Math.max(online, Math.floor((target + online) / 2));
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(function draw() {
    const done = still ? 1 : Math.min(1, (performance.now() - began) / ANIMATION_MS);
    shown = from + (target - from) * done;
    write();
    if (done < 1) frame = requestAnimationFrame(draw);
  });
}

/** A visitor who is not counted sends no beats, and so gets the number from a stream. @param {boolean} wanted */
export function followCount(wanted) {
  // Hidden tabs let go, or six of them would take every HTTP/1.1 connection.
  if (!wanted || document.hidden || !badges().length) return stopFollowing();
  if (stream) return;
  stream = new EventSource(`${base}/stream?space=${encodeURIComponent(space)}`);
  stream.onmessage = ({ data }) => {
    retryMs = FIRST_RETRY_MS;
    show((target = JSON.parse(data).online));
  };
  // A browser gives a stream up for good after an answer such as 502.
  stream.onerror = () => {
    stopFollowing();
    retryTimer = setTimeout(followCount, jitter(retryMs), true);
    retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
  };
}

function stopFollowing() {
  clearTimeout(retryTimer);
  stream?.close();
  stream = undefined;
}
