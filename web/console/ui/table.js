// A sortable table that builds only the rows in view, so 10,000 cost what 30 do.
/** @import { Page } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { collator } from "../directory.js";
import { fill, h, patch } from "./dom.js";

const ROW_PX = 45;
const SPARE_ROWS = 10;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Child} cell A cell that looks unchanged is kept, so its listeners should hold only an id.
 * @property {string} [id] Its name in the `sort` filter.
 * @property {(row: Row) => string | number} [by] What it sorts by.
 * @property {string} [width]
 * @property {string} [class] "number" or "actions"; "wide" hides it on phones, "wider" on tablets too, and
 *   "widest" on small laptops too.
 */

/**
 * @template Row
 * @param {{ label: string, columns: Column<Row>[], key(row: Row): string, page?: Page, sort?: string }} options
 *   With a `page` it sorts, by the `sort` filter or else by `sort`: a column's id, after "-" for descending.
 */
export function createTable({ label, columns, key, page, sort = "" }) {
  const [head, body] = [h("tr", { "aria-rowindex": 1 }), h("tbody")];
  const table = h("table", { "aria-label": label }, h("thead", {}, head), body);
  const extent = h("div", {}, table);
  const scroller = h(
    "div",
    { class: "table", tabindex: 0, role: "group", "aria-label": label, onscroll: draw },
    extent,
  );
  const vacancy = h("div");

  /** @type {Row[]} */
  let rows = [];
  /** @type {Map<string, HTMLTableRowElement>} */
  let drawn = new Map();

  function order() {
    const wanted = [page?.get("sort") ?? "", sort].find((name) =>
      columns.some(({ id }) => id === name.replace(/^-/, "")),
    );
    return {
      column: columns.find(({ id }) => id && id === wanted?.replace(/^-/, "")),
      descending: wanted?.[0] === "-",
    };
  }

  function drawHead() {
    const { column: sorted, descending } = order();
    columns.forEach((column, index) => {
      const direction = descending ? "descending" : "ascending";
      head.children[index].ariaSort = column === sorted ? direction : null;
    });
  }

  /** @param {Column<Row>} column */
  function heading(column) {
    function resort() {
      const { column: sorted, descending } = order();
      const reverse = column === sorted ? !descending : column.class?.includes("number");
      page?.set({ sort: `${reverse ? "-" : ""}${column.id}` });
    }
    const title = page && column.by ? h("button", { type: "button", onclick: resort }, column.label) : column.label;
    return h("th", { scope: "col", class: column.class, style: { width: column.width ?? "" } }, h("span", {}, title));
  }

  /** Starts from the last order: the sort is adaptive, so a roster that barely changed costs one pass.
   * @param {Row[]} next */
  function arrange(next) {
    const { column, descending } = order();
    const by = column?.by;
    if (!by) return next;
    const fresh = new Map(next.map((row) => [key(row), row]));
    const entries = [...new Set([...rows.map(key), ...fresh.keys()])].flatMap((id) => {
      const row = fresh.get(id);
      return row ? [{ id, row, value: by(row) }] : [];
    });
    entries.sort((a, b) => {
      const difference =
        typeof a.value === "number" ? a.value - Number(b.value) : collator.compare(a.value, `${b.value}`);
      return (descending ? -difference : difference) || (a.id < b.id ? -1 : 1);
    });
    return entries.map(({ row }) => row);
  }

  function draw() {
    const fit = Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS;
    const first = Math.max(0, Math.min(Math.floor(scroller.scrollTop / ROW_PX) - SPARE_ROWS, rows.length - fit));
    const shown = rows.slice(first, first + fit);
    const focused = document.activeElement;

    const old = drawn;
    drawn = new Map(shown.map((row) => [key(row), old.get(key(row)) ?? h("tr")]));
    for (const [id, line] of old) if (!drawn.has(id)) line.remove();
    [...drawn.values()].forEach((line, index) => {
      line.ariaRowIndex = `${first + index + 2}`;
      patch(
        line,
        columns.map((column) => h("td", { class: column.class }, column.cell(shown[index]))),
      );
      if (body.children[index] !== line) body.insertBefore(line, body.children[index]);
    });
    extent.style.paddingBlock = `${first * ROW_PX}px ${(rows.length - first - shown.length) * ROW_PX}px`;
    if (focused instanceof HTMLElement && body.contains(focused)) focused.focus({ preventScroll: true });
  }

  fill(head, columns.map(heading));
  drawHead();
  scroller.style.setProperty("--row", `${ROW_PX}px`);
  page?.on(["sort"], () => {
    drawHead();
    if (!node.isConnected) return;
    rows = arrange(rows);
    draw();
  });

  const node = h("div", {}, scroller, vacancy);
  return {
    node,
    /** @param {Row[]} next @param {HTMLElement} [otherwise] shown if there are no rows */
    show(next, otherwise) {
      rows = arrange(next);
      table.ariaRowCount = `${rows.length + 1}`;
      scroller.hidden = !rows.length;
      patch(vacancy, !rows.length && otherwise ? [otherwise] : []);
      draw();
      return node;
    },
  };
}
