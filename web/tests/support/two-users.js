// A program that is two users at once. It takes Rollcall's address and their tokens, and prints what the first one saw.
import { connect } from "../../sdk/rollcall.js";

const [url, ...tokens] = process.argv.slice(2);
const [ada, bot] = tokens.map((token) => connect({ url, getToken: () => token, headless: true }));

/** A store's first value for which `isReady` holds. */
const first = (store, isReady) =>
  new Promise((resolve) => {
    store.subscribe((value) => isReady(value) && resolve(value));
    if (isReady(store.getSnapshot())) resolve(store.getSnapshot());
  });

const [listening, speaking] = [ada.join("board"), bot.join("board")];
let message;
listening.onMessage((heard) => (message = heard));
const { users } = await first(ada.watch({ room: "board" }), ({ users }) => users.length === 2);
// A message that is sent before its listener's watch has started is missed.
while (!message) await speaking.send("Hello");
await ada.setStatus("busy");
const { status } = await first(ada.me, (me) => me?.status === "busy");

const { transport } = ada.connection.getSnapshot();
console.log(JSON.stringify({ transport, here: users.map(({ user }) => user).sort(), message, status }));
ada.close();
await bot.logout();
