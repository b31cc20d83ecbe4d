// How a person, their state and their status look. Each has a shape and a word as well as a colour.
/** @import { Presence, PresenceWith, Query } from "../types.js" */
import { href } from "../address.js";
import { statusLabel, statuses } from "../directory.js";
import { t } from "../i18n.js";
import { isAnonymised, personName } from "../names.js";
import { formatNearby } from "../time.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { share, tile } from "./layout.js";

export const STATES = { active: t("Active"), idle: t("Idle"), offline: t("Offline") };

const STOCK_LOOKS = new Map([
  ["available", { tone: "green", mark: "check" }],
  ["busy", { tone: "red", mark: "busy" }],
  ["break", { tone: "amber", mark: "cup" }],
  ["on_call", { tone: "blue", mark: "phone" }],
  ["meeting", { tone: "violet", mark: "people" }],
  ["invisible", { tone: "grey", mark: "hidden" }],
]);

/** One of `tones`, always the same for a text. @param {string} text @param {string[]} tones */
const toneFor = (text, tones) =>
  tones[[...text].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) % 1009, 7) % tones.length];

/** @param {string} id */
export const statusLook = (id) =>
  STOCK_LOOKS.get(id) ?? {
    tone: toneFor(id, ["cyan", "pink", "olive"]),
    mark: statuses.get(id)?.takes_work ? "check" : "dot",
  };

/** @param {string | null} id */
export function statusBadge(id) {
  if (id == null) return null;
  const { tone, mark } = statusLook(id);
  return h("span", { class: `badge ${tone}` }, icon(mark), h("span", { class: "clip" }, statusLabel(id)));
}

/** A status, and under it when it ends, the one that waits to follow it, and its note.
 * @param {PresenceWith<"status" | "status_text" | "status_until" | "next_status">} user */
export function statusLines({ status, status_text, status_until, next_status }) {
  const until = status_until && t("until {time}", { time: formatNearby(Date.parse(status_until)) });
  const next = next_status && t("then {status}", { status: statusLabel(next_status) });
  const detail = [until, next, status_text].filter(Boolean).join(" · ");
  return h("div", { class: "status-lines" }, statusBadge(status), detail && h("small", { class: "clip" }, detail));
}

/** A disc for active, half of one for idle, a ring for offline. @param {Presence["state"]} state */
const stateMark = (state) => h("i", { class: `state-mark ${state}` });

/** @param {Presence["state"]} state */
export const stateBadge = (state) => h("span", { class: "state" }, stateMark(state), STATES[state]);

/** @param {string} name */
export function avatar(name) {
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const initials = [words[0], ...words.slice(1).slice(-1)].map((word) => [...word][0]).join("");
  const tone = toneFor(name, ["green", "blue", "violet", "cyan", "pink", "olive", "amber"]);
  return h("span", { class: `avatar ${tone}`, "aria-hidden": "true", "data-initials": initials.toUpperCase() });
}

/**
 * @param {string} id
 * @param {string | null} name
 * @param {{ link?: boolean, detail?: string, filters?: Query }} [how] `filters` are those of the page that it links to
 */
export function person(id, name, { link, detail, filters } = {}) {
  const [shown, links] = [personName(id, name), link && !isAnonymised(id)];
  return h(
    "div",
    { class: "person" },
    avatar(shown),
    h(
      "div",
      { class: "two-lines" },
      h(
        links ? "a" : "strong",
        { class: "clip", href: links && href("person", { id, ...filters }) },
        h("bdi", {}, shown),
      ),
      detail && h("span", { class: "clip" }, detail),
    ),
  );
}

/** Amounts by status as parts of a chart, in the directory's order.
 * @param {Iterable<[string, number]>} amounts @returns {import("./charts.js").Part[]} */
export function statusParts(amounts) {
  const order = [...statuses.keys()];
  return [...amounts]
    .filter(([, value]) => value > 0)
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([id, value]) => ({ label: statusLabel(id), value, ...statusLook(id) }));
}

/** @param {ReturnType<typeof import("../feed.js").tally> | null} counts null while unknown */
export function countTiles(counts) {
  /** @param {string} label @param {"available" | "active" | "idle"} name @param {Element} mark */
  const part = (label, name, mark) =>
    tile(
      label,
      counts?.[name] ?? "–",
      counts && t("{share} of online", { share: share(counts[name], counts.online) }),
      mark,
    );
  return [
    tile(t("Online"), counts?.online ?? "–", counts && t("right now"), icon("people")),
    part(t("Can take work"), "available", icon("bolt")),
    part(STATES.active, "active", stateMark("active")),
    part(STATES.idle, "idle", stateMark("idle")),
  ];
}
