// The agent's page. Having it open makes the agent available, and Rollcall tells it of their chats.
/** @import { Assignment } from "rollcall-sdk" */
import { connect } from "rollcall-sdk";
import { api, attempt, find, followChat } from "./chat.js";

const agent = new URLSearchParams(location.search).get("name") || "Ada";
const { url } = await api("rollcall");
const client = connect({ url, device: "Helpdesk", getToken: async () => (await api("token", { agent })).token });

/** By the id of their chat. @type {Map<string, HTMLElement>} */
const cards = new Map();

/** @param {string} id */
function addCard(id) {
  const card = find(document, "template").content.firstElementChild.cloneNode(true);
  for (const action of /** @type {const} */ (["accept", "decline", "complete"])) {
    find(card, `.${action}`).onclick = () => attempt(client[action](id));
  }
  find(document, "#chats").append(card);
  cards.set(id, card);
  followChat(
    card,
    id,
    () => agent,
    ({ customer }) => (find(card, "h2").textContent = customer),
  );
  return card;
}

/** @param {Assignment[]} assignments */
function draw(assignments) {
  for (const [id, card] of cards) {
    if (assignments.some((open) => open.id === id)) continue;
    card.remove();
    cards.delete(id);
  }
  for (const { id, state, accept_by } of assignments) {
    const card = cards.get(id) ?? addCard(id);
    find(card, ".offer").hidden = state !== "offered";
    find(card, "form").hidden = state !== "accepted";
    if (accept_by) find(card, "time").textContent = new Date(accept_by).toLocaleTimeString();
  }
  document.title = assignments.some(({ state }) => state === "offered") ? "New chat!" : `${agent} · Helpdesk`;
}

find(document, "h1").textContent = agent;
client.assignments.subscribe(draw);
client.onAssignment(({ end_reason }) => {
  if (end_reason === "expired") find(document, "[role=alert]").textContent = "You missed a chat.";
});
client.connection.subscribe(({ state }) => (find(document, "[role=status]").textContent = `Connection: ${state}`));

const onBreak = find(document, "#break");
onBreak.onchange = () => attempt(client.setStatus(onBreak.checked ? "break" : "available"));
// The status may also be changed in another tab, or by a supervisor.
client
  .watch({ users: [agent] }, { fields: ["status"] })
  .subscribe(({ users }) => (onBreak.checked = users[0]?.status === "break"));
