// How fast a socket's frames go out. The tests own the clock, and need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Outbox } from "../sdk/src/outbox.js";

const SERVER_FRAMES_PER_SECOND = 50;

/**
 * Moves a cursor every `stepMs` for ten seconds. Gives each frame sent, with when it was made, went and arrived.
 * Nothing arrives between `stall.fromMs` and `stall.toMs`, and with `stall.buffered` the socket shows that.
 */
function moveCursor(stepMs, stall = {}) {
  const [frames, underWay, timers] = [[], [], new Map()];
  let nowMs = 0;
  const send = (text) => underWay.push({ ...JSON.parse(text), sentMs: nowMs });
  const socket = { send, bufferedAmount: 0 };
  const outbox = new Outbox(socket, (ms, action) => timers.set(nowMs + ms, action));
  for (; nowMs < 10_000; nowMs++) {
    timers.get(nowMs)?.();
    if (nowMs % 1000 === 0) outbox.send({ type: "ping", madeMs: nowMs });
    if (nowMs % stepMs === 0) outbox.send({ type: "join", room: "board", madeMs: nowMs });
    for (const frame of nowMs >= stall.fromMs && nowMs < stall.toMs ? [] : underWay.splice(0)) {
      frames.push({ ...frame, arrivedMs: nowMs });
      if (frame.room) outbox.noteRoomAnswer();
    }
    socket.bufferedAmount = stall.buffered ? underWay.length : 0;
  }
  return frames;
}

/** The server's token bucket. */
function fitsTheServersRate(frames) {
  let fullAtMs = 0;
  return frames.every(({ arrivedMs }) => {
    fullAtMs = Math.max(fullAtMs, arrivedMs) + 1000 / SERVER_FRAMES_PER_SECOND;
    return fullAtMs - arrivedMs <= 1000;
  });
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

for (const buffered of [false, true]) {
  test(`after a stall that the socket ${buffered ? "shows" : "hides"}, the frames fit the server's rate`, () => {
    const frames = moveCursor(1, { fromMs: 2000, toMs: 6000, buffered });
    assert.ok(fitsTheServersRate(frames));
    assert.ok(frames.filter(({ sentMs }) => sentMs >= 2000 && sentMs < 6000).length <= (buffered ? 8 : 25));
    assert.ok(frames.at(-1).madeMs > 9500, "it goes on afterwards");
  });
}
