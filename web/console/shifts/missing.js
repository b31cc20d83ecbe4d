// "Missing now": who is on a shift and not doing what it plans.
/** @import { OnShift, Page } from "../types.js" */
import { href } from "../address.js";
import { get, list, now } from "../api.js";
import { collator, me } from "../directory.js";
import { formatNumber, t } from "../i18n.js";
import { formatStopwatch } from "../time.js";
import { legend } from "../ui/charts.js";
import { button } from "../ui/controls.js";
import { fill, h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, note } from "../ui/layout.js";
import { DEVIATIONS, deviationOf } from "./deviation.js";
import { formatClocks } from "./plan.js";

const REFRESH_MS = 5000;
/** How many Live shows until it is asked for all. */
const FIRST_SHOWN = 8;
/** One row of a wide screen, which leaves the rest to those who are online. */
const ON_THE_WALL = 4;

/** @typedef {Pick<OnShift, "user" | "name" | "shift"> & import("./deviation.js").Deviation} Missing */

/** Null if no shift is running. @param {Page} page @returns {Promise<OnShift[] | null>} */
async function fetchMissing(page) {
  const department = page.get("department");
  // A planned break is kept by being offline, but whoever has never come is still missing.
  const wanted = [{ adherent: false }, { adherent: true, arrived: false }];
  const lists = await Promise.all(wanted.map((filter) => list("roster", { department, ...filter }, page.signal)));
  const users = [...new Map(lists.flat().map((user) => [user.user, user])).values()];
  if (users.length) return users;
  return (await get("roster", { department, adherent: true, limit: 1 }, page.signal)).items.length ? [] : null;
}

/** By kind, then the longest first. @param {OnShift[]} users @returns {Missing[]} */
function rank(users) {
  const kinds = Object.keys(DEVIATIONS);
  return users
    .map((user) => ({ ...user, ...deviationOf(user, now()) }))
    .sort(
      (a, b) =>
        kinds.indexOf(a.kind) - kinds.indexOf(b.kind) ||
        a.since - b.since ||
        collator.compare(a.name || a.user, b.name || b.user),
    );
}

/** @param {Missing} missing @param {boolean} links */
function lineParts({ user, name, shift, kind, since, detail }, links) {
  const { label, mark } = DEVIATIONS[kind];
  return [
    h(links ? "a" : "strong", { class: "clip", href: links && href("person", { id: user }) }, name || user),
    h("time", {}, formatStopwatch(Math.floor((now() - since) / 1000))),
    h("span", { class: "seat-status" }, icon(mark), h("span", { class: "clip" }, `${label} · ${detail}`)),
    h("small", { class: "digits" }, formatClocks(shift, shift.timezone)),
  ];
}

/** @param {Missing[]} all */
const counts = (all) =>
  legend(
    Object.entries(DEVIATIONS).flatMap(([kind, look]) => {
      const count = all.filter((missing) => missing.kind === kind).length;
      return count ? { ...look, text: formatNumber(count) } : [];
    }),
  );

/**
 * A card that is hidden while no shift is running, and from the roles that may not see shifts.
 * @param {Page} page
 * @param {{ links: boolean, choose(all: Missing[]): Missing[], footer?: HTMLElement }} how `choose` gives those to show
 */
function createCard(page, { links, choose, footer }) {
  const [summary, notice, lines] = [h("div"), h("div"), h("ul", { "aria-label": t("Missing now") })];
  const node = card({ title: t("Missing now"), aside: summary }, notice, lines, footer);
  node.classList.add("missing");
  node.hidden = true;
  /** @type {Missing[]} */
  let all = [];
  let [latest, pending] = [0, false];

  /** A line is patched in place, so that its timer does not take the focus from its link. */
  function draw() {
    const shown = choose(all);
    shown.forEach((missing, index) => {
      const line = lines.children[index] ?? lines.appendChild(h("li"));
      line.className = DEVIATIONS[missing.kind].tone;
      patch(line, lineParts(missing, links));
    });
    while (lines.children.length > shown.length) lines.lastElementChild?.remove();
    patch(summary, [counts(all)]);
  }

  async function refresh() {
    const number = ++latest;
    pending = true;
    const found = await fetchMissing(page).catch((/** @type {Error} */ error) => error);
    if (number !== latest) return;
    pending = false;
    if (found instanceof Error) {
      all = [];
      patch(notice, [note("danger", found.message)]);
    } else {
      [all, node.hidden] = [rank(found ?? []), !found];
      patch(notice, found?.length === 0 ? [note("good", t("Everyone on a shift is keeping to the plan."))] : []);
    }
    draw();
  }

  if (me.role !== "member" && me.role !== "viewer") {
    refresh();
    page.on(["department"], refresh);
    page.poll(REFRESH_MS, () => pending || refresh());
    page.every(1000, draw);
  }
  return { node, draw };
}

/** @param {Page} page */
export function missingCard(page) {
  let expanded = false;
  const footer = h("div");
  const more = button("", () => ((expanded = !expanded), draw()), { class: "button more" });
  /** @param {Missing[]} all */
  function choose(all) {
    fill(footer, all.length > FIRST_SHOWN && more);
    more.textContent = expanded ? t("Show fewer") : t("Show all {count}", { count: all.length });
    return expanded ? all : all.slice(0, FIRST_SHOWN);
  }
  const { node, draw } = createCard(page, { links: true, choose, footer });
  return node;
}

/** For the wallboard, where nobody presses a button. @param {Page} page @param {() => number} turn counts its pages */
export function missingStrip(page, turn) {
  /** @param {Missing[]} all */
  function choose(all) {
    const first = (turn() % Math.max(1, Math.ceil(all.length / ON_THE_WALL))) * ON_THE_WALL;
    return all.slice(first, first + ON_THE_WALL);
  }
  return createCard(page, { links: false, choose }).node;
}
