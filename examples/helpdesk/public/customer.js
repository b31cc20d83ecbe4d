// The customer's page. It talks only to the helpdesk, and knows nothing of Rollcall.
/** @import { Chat } from "../backend.js" */
import { api, attempt, find, followChat } from "./chat.js";

const [start, conversation, status] = ["#start", "#chat", "[role=status]"].map((selector) => find(document, selector));

/** @param {Chat} chat */
function draw({ state, agent }) {
  const words = {
    waiting: "Waiting for an agent…",
    open: `You are talking to ${agent}.`,
    closed: "This chat has ended.",
  }[state];
  if (status.textContent !== words) status.textContent = words;
  find(conversation, "form").hidden = state === "closed";
}

/** @param {Chat} chat */
function open(chat) {
  // The address holds the chat, so a reload returns to it.
  history.replaceState(null, "", `#${chat.id}`);
  [start.hidden, conversation.hidden] = [true, false];
  find(conversation, "input").focus();
  followChat(conversation, chat.id, ({ customer }) => customer, draw);
}

start.onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  attempt(api("chats", { customer: find(start, "input").value }).then(open));
};
if (location.hash) attempt(api(`chats/${location.hash.slice(1)}`).then(open));
