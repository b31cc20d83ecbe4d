// What both pages share: the helpdesk's API, and a conversation.
/** @import { Chat } from "../backend.js" */

const POLL_MS = 1000;

/** @param {string} path @param {object} [body] makes it a POST */
export async function api(path, body) {
  const response = await fetch(`/api/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`The helpdesk answered ${response.status}.`);
  return response.json();
}

/** @param {ParentNode} parent @param {string} selector @returns {any} */
export const find = (parent, selector) => parent.querySelector(selector);

/** Runs what the user asked for, and says so if it fails. @param {Promise<unknown>} action */
export async function attempt(action) {
  const alert = find(document, "[role=alert]");
  alert.textContent = "";
  await action.catch((error) => (alert.textContent = error.message));
}

/**
 * Keeps a chat's messages in `node`, and sends those typed into its form, until the chat closes or `node` leaves the page.
 * @param {HTMLElement} node
 * @param {string} id
 * @param {(chat: Chat) => string} author
 * @param {(chat: Chat) => void} draw draws the rest
 */
export async function followChat(node, id, author, draw) {
  const [log, form, input] = ["[role=log]", "form", "input"].map((selector) => find(node, selector));
  /** @type {Chat | undefined} */
  let chat;

  /** @param {Chat} latest */
  function show(latest) {
    chat = latest;
    for (const { from, text } of chat.messages.slice(log.children.length)) {
      log.append(Object.assign(document.createElement("p"), { textContent: `${from}: ${text}` }));
    }
    draw(chat);
  }

  form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (!chat) return;
    attempt(api(`chats/${id}`, { from: author(chat), text: input.value }).then((sent) => (show(sent), form.reset())));
  };
  while (node.isConnected && chat?.state !== "closed") {
    // After a failure, the next round tries again.
    await api(`chats/${id}`).then(show, () => {});
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
