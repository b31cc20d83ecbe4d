// Corrections, one below the other, each with what the reader may do about it.
/** @import { People } from "../names.js" */
/** @import { Correction } from "../types.js" */
import { href } from "../address.js";
import { me } from "../directory.js";
import { t } from "../i18n.js";
import { zoneIn } from "../names.js";
import { dateOf, formatMoment } from "../time.js";
import { button } from "../ui/controls.js";
import { fill, h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { statusBadge } from "../ui/presence.js";
import { decide, withdraw } from "./dialogs.js";
import { lockedBadge } from "./lock.js";
import { mayDecide, mayWithdraw, timesOf, touchesLock } from "./rules.js";
import { STATES, headline, lastStep, nameIn } from "./words.js";

/** @param {Correction} correction @param {People} people @param {boolean} named whether to say whose it is */
function description(correction, people, named) {
  const { user, state, action, status, reason, note, requested_at, decided_at } = correction;
  const { label, tone, mark } = STATES[state];
  const zone = zoneIn(people, user);
  const day = href("person", { id: user, date: dateOf(timesOf(correction).from, zone) });
  return h(
    "div",
    { class: "stack tight" },
    h(
      "div",
      { class: "row" },
      named && h("a", { href: day }, h("bdi", {}, nameIn(people, user))),
      h("strong", {}, headline(correction, zone)),
      action === "credit" && statusBadge(status),
      h("span", { class: `badge ${tone}` }, icon(mark), label),
      touchesLock(correction) && lockedBadge(),
    ),
    h("p", {}, h("bdi", {}, reason)),
    h("small", {}, `${lastStep(correction, people)} · ${formatMoment(Date.parse(decided_at ?? requested_at))}`),
    note && h("small", {}, t("{label}: {message}", { label: t("Note"), message: note })),
  );
}

/** @param {Correction} correction @param {People} people */
function actions(correction, people) {
  const { user, state } = correction;
  const [whose, locked] = [people.get(user), touchesLock(correction)];
  const waits = state === "requested";
  const decides = waits && mayDecide(user, whose);
  return h(
    "div",
    { class: "row" },
    waits && locked && h("small", {}, t("It cannot be approved while its day is locked.")),
    waits && !locked && user === me.user && h("small", {}, t("Someone else must decide on it.")),
    decides &&
      !locked &&
      button(t("Approve"), () => decide(correction, people, "approve"), { class: "button primary" }),
    decides && button(t("Reject"), () => decide(correction, people, "reject")),
    mayWithdraw(correction, whose) && button(t("Withdraw"), () => withdraw(correction, people)),
  );
}

/** Gives a function that shows corrections. Entries are kept from call to call, so a refresh does not move the focus.
 * @param {People} people @param {{ named: boolean }} how */
export function createCorrectionList(people, { named }) {
  const node = h("ul", { class: "entries", "aria-label": t("Corrections") });
  /** @type {Map<string, HTMLElement>} */
  let entries = new Map();

  /** @param {Correction[]} corrections @param {Map<string, HTMLElement>} [extras] shown under an entry, by its id */
  return (corrections, extras) => {
    entries = new Map(
      corrections.map((correction) => {
        const [entry, extra] = [entries.get(correction.id) ?? h("li"), extras?.get(correction.id)];
        patch(entry, [description(correction, people, named), actions(correction, people), ...(extra ? [extra] : [])]);
        return [correction.id, entry];
      }),
    );
    fill(node, [...entries.values()]);
    return node;
  };
}
