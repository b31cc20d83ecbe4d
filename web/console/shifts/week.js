// A week's shifts, people by days. A shift stands under the day on which it starts.
/** @import { Dialogs, RotaRow } from "./rota.js" */
import { manages } from "../directory.js";
import { t } from "../i18n.js";
import { seconds } from "../intervals.js";
import { formatDate, formatDuration, today } from "../time.js";
import { button } from "../ui/controls.js";
import { fill, h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { dateOfShift, intervalOf } from "./plan.js";
import { nameOf, shiftChip, workerLabel } from "./rota.js";

/** @param {string} date */
const dayLabel = (date) => formatDate(date, { weekday: "short", month: "short", day: "numeric" });

/** @param {RotaRow} row @param {string[]} dates @param {Dialogs} dialogs */
function cells({ shifts, ...worker }, dates, dialogs) {
  const byDay = dates.map((date) => shifts.filter((shift) => dateOfShift(shift) === date));
  /** @param {string} date */
  const addOn = (date) =>
    button(icon("plus"), () => dialogs.add([worker], date), {
      class: "vacant",
      "aria-label": t("Add a shift for {name} on {date}", { name: nameOf(worker), date: dayLabel(date) }),
    });
  const total = seconds(byDay.flat().map(intervalOf));
  return [
    h("th", { scope: "row" }, workerLabel(worker)),
    // A cell that looks the same is kept, so it must show all that its listeners hold.
    ...dates.map((date, index) =>
      h(
        "td",
        { "data-date": date, "data-department": worker.department },
        byDay[index].length ? byDay[index].map((shift) => shiftChip(shift, dialogs)) : manages(worker) && addOn(date),
      ),
    ),
    h("td", { class: "number muted" }, total > 0 && formatDuration(total)),
  ];
}

/** The cell that an arrow key leads to. @param {HTMLTableCellElement} cell @param {string} key */
function neighbour(cell, key) {
  const row = cell.parentElement;
  if (key === "ArrowLeft") return cell.previousElementSibling;
  if (key === "ArrowRight") return cell.nextElementSibling;
  if (key === "ArrowUp") return row?.previousElementSibling?.children[cell.cellIndex];
  return key === "ArrowDown" ? row?.nextElementSibling?.children[cell.cellIndex] : null;
}

/** @param {Element | null | undefined} cell */
const controlIn = (cell) => /** @type {HTMLElement | null | undefined} */ (cell?.querySelector("a, .shift, .vacant"));

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const cell = /** @type {Element} */ (event.target).closest("td, th");
  if (!(cell instanceof HTMLTableCellElement) || event.altKey || event.metaKey) return;
  let next = neighbour(cell, event.key);
  while (next instanceof HTMLTableCellElement && !controlIn(next)) next = neighbour(next, event.key);
  if (!next) return;
  event.preventDefault();
  controlIn(next)?.focus();
}

/** Gives a function that shows a page of people.
 * @param {Dialogs} dialogs @param {(date: string) => string} linkTo a day @param {() => string} zone whose today is marked */
export function createWeek(dialogs, linkTo, zone) {
  const [head, body] = [h("tr"), h("tbody", { onkeydown: moveFocus })];
  const table = h("table", { "aria-label": t("Shifts") }, h("thead", {}, head), body);
  const node = h("div", { class: "table week", tabindex: 0, role: "group", "aria-label": t("Shifts") }, table);
  /** @type {Map<string, HTMLTableRowElement>} */
  let lines = new Map();

  return (/** @type {RotaRow[]} */ rows, /** @type {string[]} */ dates) => {
    const days = dates.map((date) =>
      h(
        "th",
        { scope: "col" },
        h("a", { href: linkTo(date), "aria-current": date === today(zone()) && "date" }, dayLabel(date)),
      ),
    );
    patch(head, [
      h("th", { scope: "col" }, t("Person")),
      ...days,
      h("th", { scope: "col", class: "number" }, t("Scheduled")),
    ]);

    const focused = /** @type {HTMLTableCellElement | null} */ (body.querySelector("td:focus-within"));
    const [line, column] = [focused?.parentElement, focused?.cellIndex ?? 0];
    lines = new Map(rows.map(({ id }) => [id, lines.get(id) ?? h("tr")]));
    [...lines.values()].forEach((line, index) => patch(line, cells(rows[index], dates, dialogs)));
    fill(body, [...lines.values()]);
    // Saving a shift replaces the button that opened its form.
    if (focused && !focused.isConnected) controlIn(line?.children[column])?.focus();
    return node;
  };
}
