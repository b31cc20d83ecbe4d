// How fast a socket's frames go out. The tests own the clock, and need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Outbox } from "../sdk/src/outbox.js";

const SERVER_FRAMES_PER_SECOND = 50;

/** Moves a cursor every `stepMs` for ten seconds. Gives each frame sent, with when it was made and when it went. */
function moveCursor(stepMs) {
  const frames = [];
  const timers = new Map();
  let nowMs = 0;
  const socket = { send: (text) => frames.push({ ...JSON.parse(text), sentMs: nowMs }) };
  const outbox = new Outbox(socket, (ms, action) => timers.set(nowMs + ms, action));
  for (; nowMs < 10_000; nowMs++) {
    timers.get(nowMs)?.();
    if (nowMs % 1000 === 0) outbox.send({ type: "ping", madeMs: nowMs });
    if (nowMs % stepMs === 0) outbox.send({ type: "join", madeMs: nowMs });
  }
  return frames;
}

test("twenty updates a second are neither merged nor delayed", () => {
  const updates = moveCursor(50).filter(({ type }) => type === "join");
  assert.equal(updates.length, 200);
  assert.ok(updates.every(({ madeMs, sentMs }) => sentMs === madeMs));
});

test("faster updates are merged to fit the server's frame rate", () => {
  const times = moveCursor(1).map(({ sentMs }) => sentMs);
  assert.ok(times.length > 200);
  assert.ok(times.slice(SERVER_FRAMES_PER_SECOND).every((sentMs, index) => sentMs - times[index] > 1000));
});
