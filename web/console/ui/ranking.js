// A card that ranks things by a count: the first few, and the rest on request.
import { formatNumber, t } from "../i18n.js";
import { meter } from "./charts.js";
import { button } from "./controls.js";
import { h, patch } from "./dom.js";
import { card } from "./layout.js";

const FIRST_ROWS = 10;
/** The most that the server ranks. */
const MOST_ROWS = 100;

/** @typedef {{ name: string, detail?: string, count: number }} Ranked */

/** Names come from the public, so they are never links. @param {Ranked} row @param {number} highest */
const line = ({ name, detail, count }, highest) =>
  h(
    "li",
    {},
    h("span", { class: "clip" }, h("bdi", {}, name), detail && h("bdi", { class: "muted" }, detail)),
    h("strong", {}, formatNumber(count)),
    meter([{ label: name, tone: "time-active", value: count }], highest),
  );

/** @param {string} title @param {string} unit what is counted
 * @param {HTMLElement} vacancy shown if there are no rows */
export function createRanking(title, unit, vacancy) {
  /** @type {Ranked[]} */
  let rows = [];
  let expanded = false;
  const list = h("ol", { class: "ranking" });
  const more = button("", () => ((expanded = !expanded), draw()), { class: "button more" });
  const node = card({ title, aside: h("span", { class: "muted" }, unit) }, list, vacancy, more);

  function draw() {
    const count = rows.length;
    const shown = expanded ? rows : rows.slice(0, FIRST_ROWS);
    patch(
      list,
      shown.map((row) => line(row, rows[0].count)),
    );
    vacancy.hidden = count > 0;
    more.hidden = count <= FIRST_ROWS;
    const showAll = count < MOST_ROWS ? t("Show all {count}", { count }) : t("Show the top {count}", { count });
    more.textContent = expanded ? t("Show fewer") : showAll;
  }

  return {
    /** @param {Ranked[]} next highest first */
    show(next) {
      rows = next;
      draw();
      return node;
    },
  };
}
