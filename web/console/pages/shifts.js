// Who is planned to work when: a week to edit, or a day beside what happened.
/** @import { Worker } from "../shifts/rota.js" */
/** @import { Page, Shift } from "../types.js" */
import { href } from "../address.js";
import { manages, me, overseenDepartmentChoices, viewedZone } from "../directory.js";
import { t } from "../i18n.js";
import { byStart, createDay, fetchDay } from "../shifts/day.js";
import { createShiftDialogs } from "../shifts/dialogs.js";
import { fetchShifts, fetchWorkers, rotaOf } from "../shifts/rota.js";
import { createWeek } from "../shifts/week.js";
import { weekOf } from "../time.js";
import { addButton, departmentFilter, searchFilter, segmentedFilter } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { card, empty, loaded, pageHeader, toolbar } from "../ui/layout.js";
import { createPager } from "../ui/pager.js";
import { dateStepper, dayOf } from "../ui/range.js";
import { accessNote } from "../ui/scope.js";
import { searcher } from "../ui/search.js";

/** In the day view, each costs a request. */
const PEOPLE_AT_ONCE = 25;
const REFRESH_MS = 30_000;

/** @param {Page} page */
export default function shiftsPage(page) {
  const showsDay = () => page.get("view") === "day";
  const zone = () => viewedZone(page.get("department"));
  const date = () => dayOf(page, zone());
  const dialogs = createShiftDialogs(() => ((read = null), void body.reload()));
  const linkToDay = (/** @type {string} */ date) =>
    href("shifts", { view: "day", date, department: page.get("department"), q: page.get("q") });
  const [showWeek, showDay] = [createWeek(dialogs, linkToDay, zone), createDay(dialogs)];
  const pager = createPager(page, PEOPLE_AT_ONCE);

  /** @type {Worker[] | null} */
  let workers = null;
  /** Searching and turning pages need not read the people or their shifts again.
   * @type {{ key: string, shifts: Shift[] } | null} */
  let read = null;

  const add = addButton(t("Add a shift"), () => dialogs.add(workers?.filter(manages) ?? [], date()));
  add.disabled = true;

  /** @param {AbortSignal} signal */
  async function fetchView(signal) {
    const [department, dates] = [page.get("department"), showsDay() ? [date()] : weekOf(date())];
    const key = JSON.stringify([department, dates]);
    const [people, shifts] = await Promise.all([
      read && workers ? workers : fetchWorkers(signal),
      read?.key === key ? read.shifts : fetchShifts(dates, department, signal),
    ]);
    signal.throwIfAborted();
    [workers, read, add.disabled] = [people, { key, shifts }, !people.length];

    const matches = searcher(page.get("q"));
    const found = rotaOf(people, shifts, department).filter(({ id, name }) => matches(name, id));
    const rows = pager.slice(showsDay() ? byStart(found, dates[0]) : found);
    return { rows, dates, days: showsDay() ? await fetchDay(rows, dates[0], department, signal) : null };
  }

  page.on(["view", "department", "q"], () => page.set({ page: "" }));
  const body = loaded(page, ["view", "date", "department", "q", "page"], fetchView, ({ rows, dates, days }) => {
    if (!rows.length) return empty("people", workers?.length ? t("Nobody matches") : t("No people yet"));
    return days ? showDay(days, dates[0]) : showWeek(rows, dates);
  });
  page.poll(REFRESH_MS, () => ((read = null), body.refresh()));

  const steppers = { day: dateStepper(page, "day", zone), week: dateStepper(page, "week", zone) };
  const about = h("span");
  function showView() {
    [steppers.day.hidden, steppers.week.hidden] = [!showsDay(), showsDay()];
    const clocks = t("Times are on the clock of each person's department.");
    fill(about, showsDay() ? `${t("What was planned is above what happened.")} ${clocks}` : clocks);
  }
  showView();
  page.on(["view"], showView);

  const views = segmentedFilter(page, "view", t("View"), [
    ["", t("Week")],
    ["day", t("One day")],
  ]);
  return [
    pageHeader(t("Shifts"), about, me.role !== "auditor" && add),
    toolbar(views, steppers.week, steppers.day),
    accessNote(page),
    card(
      { flush: true },
      toolbar(searchFilter(page, t("Search people")), departmentFilter(page, overseenDepartmentChoices), pager.node),
      body.node,
    ),
  ];
}
