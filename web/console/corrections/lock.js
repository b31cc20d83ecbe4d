// The lock that keeps past hours as they were paid: saying where it is, and moving it.
/** @import { Correction, Page } from "../types.js" */
import { call, item, list } from "../api.js";
import { loadDirectory, me, onDirectoryChange, refreshDirectory, space } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { addDays, firstOfMonth, formatDate, formatDates, isDate, today } from "../time.js";
import { button, select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { confirmation, field } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { note } from "../ui/layout.js";
import { isLocked, touchesLock } from "./rules.js";

const MONTHS_OFFERED = 12;

export const lockedBadge = () => h("span", { class: "badge grey" }, icon("lock"), t("Locked"));

export const lockInWords = () =>
  space.locked_through
    ? t("Hours up to and including {date} are locked.", { date: formatDate(space.locked_through) })
    : t("No hours are locked.");

/** Calls `listener` when the lock has moved. @param {Page} page @param {() => void} listener */
export function onLockChange(page, listener) {
  let through = space.locked_through;
  onDirectoryChange(page.signal, () => {
    if (through === space.locked_through) return;
    through = space.locked_through;
    listener();
  });
}

/** Which of a range's days are locked, or "" if none is. @param {{ from: string, to: string }} range */
export function lockedDaysInWords({ from, to }) {
  const through = space.locked_through;
  if (!through || !isLocked(from) || from > to) return "";
  if (isLocked(to)) return t("All these days are locked, so their totals cannot change.");
  return t("Locked: {dates}. The later days can still change.", { dates: formatDates(from, through) });
}

/** The last days of the months that are over, the latest first. @returns {[string, string][]} */
function monthChoices() {
  let last = today();
  return Array.from({ length: MONTHS_OFFERED }, () => {
    last = addDays(firstOfMonth(last), -1);
    return [last, t("The end of {month}", { month: formatDate(last, { year: "numeric", month: "long" }) })];
  });
}

/** @param {AbortSignal} signal @returns {Promise<{ current: string | null, waiting: Correction[] }>} */
async function readState(signal) {
  const [waiting] = await Promise.all([list("corrections", { state: "requested" }, signal), loadDirectory(signal)]);
  return { current: space.locked_through, waiting };
}

/** What an admin must confirm before the lock moves, or "".
 * @param {Awaited<ReturnType<typeof readState>>} state @param {string | null} through */
function warningFor({ current, waiting }, through) {
  if (current && !isLocked(current, through)) {
    return through
      ? t("This unlocks {dates}. Their totals are summed again, and can change.", {
          dates: formatDates(addDays(through, 1), current),
        })
      : t("This unlocks every day. Their totals are summed again, and can change.");
  }
  const count = waiting.filter((request) => touchesLock(request, through)).length;
  return count
    ? t("Requests that still wait on these days: {count}. Once locked, they cannot be approved.", { count })
    : "";
}

function openLockForm() {
  /** @type {Awaited<ReturnType<typeof readState>>} */
  let state;
  const months = monthChoices();
  const choice = select([...months, ["day", t("Another day")]], months[0][0], { name: "month", onchange: explain });
  const last = addDays(today(), -1);
  const day = h("input", { type: "date", name: "locked_through", required: true, max: last, oninput: explain });
  const dayField = h("fieldset", {}, field(t("Last locked day"), day));
  const [present, warning] = [h("div"), h("div", { role: "status" })];
  const chosen = () => (choice.value === "day" ? day.value : choice.value || null);

  function explain() {
    dayField.hidden = dayField.disabled = choice.value !== "day";
    const through = chosen();
    const text = (through === null || isDate(through)) && warningFor(state, through);
    fill(present, note("locked", lockInWords()));
    fill(warning, text && confirmation(text));
  }

  openForm({
    title: t("Lock hours"),
    text: t("No correction, import or change of zone can alter the totals of a locked day."),
    async fields(signal) {
      state = await readState(signal);
      if (state.current) choice.append(h("option", { value: "" }, t("Nothing: lift the lock")));
      if (state.current && state.current > months[0][0]) [choice.value, day.value] = ["day", state.current];
      explain();
      return [present, field(t("Lock everything up to"), choice), dayField, warning];
    },
    action: t("Save"),
    async submit(_, { signal }) {
      const [through, shown] = [chosen(), state];
      state = await readState(signal);
      if (warningFor(state, through) !== warningFor(shown, through)) {
        explain();
        throw new Problem(t("The lock or the requests have changed meanwhile. Check again, then save."));
      }
      const body = { locked_through: through };
      await call("PUT", item("spaces", space.id), { body, signal, patient: true }).finally(refreshDirectory);
      return lockInWords();
    },
  });
}

export const lockButton = () => me.role === "admin" && button([icon("lock"), t("Lock hours")], openLockForm);
