// The requests that wait for a decision, and all corrections of a range of days.
/** @import { People } from "../names.js" */
/** @import { Correction, Page, Query, User } from "../types.js" */
import { list } from "../api.js";
import { loadComparison } from "../corrections/comparison.js";
import { createCorrectionList } from "../corrections/list.js";
import { lockButton, lockInWords, onLockChange } from "../corrections/lock.js";
import { onCorrectionChange } from "../corrections/news.js";
import { STATES, peopleOf } from "../corrections/words.js";
import { me, overseenDepartmentChoices, space } from "../directory.js";
import { t } from "../i18n.js";
import { learnPeople, zoneIn } from "../names.js";
import { button, departmentFilter, segmentedFilter, selectFilter } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { RANGE_FILTERS, rangeFilter, rangeOf } from "../ui/range.js";
import { accessNote, datesNote, filterNote } from "../ui/scope.js";

const FILTERS = ["show", "state", "department", "user", ...RANGE_FILTERS];
/** Each request that is shown costs a read of its spans. */
const SHOWN_AT_ONCE = 20;
const REFRESH_MS = 30_000;

const showsAll = (/** @type {Page} */ page) => page.get("show") === "all";

/** @param {Page} page @returns {Query} */
const queryOf = (page) => ({
  department: page.get("department"),
  user: page.get("user"),
  ...(showsAll(page) ? { state: page.get("state"), ...rangeOf(page) } : { state: "requested" }),
});

/** @param {Page} page */
const download = (page) =>
  offerDownload({
    title: t("Download these corrections"),
    text: t("The file has every entry that matches the filters now chosen."),
    rows: [["corrections", t("Corrections")]],
    request: () => ({ path: "corrections", query: queryOf(page) }),
  });

/** @param {Page} page */
function vacancy(page) {
  if (showsAll(page)) return empty("search", t("No correction matches"), t("Try a longer range or fewer filters."));
  if (page.get("department") || page.get("user")) return empty("search", t("No correction matches"));
  return empty("check", t("No request is waiting"), t("People ask for corrections under “My hours”."));
}

/** @param {Page} page */
export default function corrections(page) {
  /** @type {People} */
  const people = new Map();
  const showList = createCorrectionList(people, { named: true });
  const user = nameFilter(page, "user", t("Person's name or id"));
  let [wanted, knowsUsers] = [SHOWN_AT_ONCE, false];
  page.on(FILTERS, () => (wanted = SHOWN_AT_ONCE));
  const showMore = button(t("Show more"), () => ((wanted += SHOWN_AT_ONCE), body.reload()));
  const [count, footer] = [h("span", { class: "muted count" }), h("div", { class: "trail-more" }, showMore)];

  /** @param {AbortSignal} signal */
  async function learnUsers(signal) {
    /** @type {User[]} */
    const users = await list("users", {}, signal);
    for (const entry of users) people.set(entry.id, entry);
    user.offer(users.map(({ id, name }) => ({ key: id, name })));
    knowsUsers = true;
  }

  /** @param {AbortSignal} signal */
  async function fetchCorrections(signal) {
    /** @type {[Correction[], unknown]} */
    const [all] = await Promise.all([list("corrections", queryOf(page), signal), knowsUsers || learnUsers(signal)]);
    const shown = (showsAll(page) ? all.toReversed() : all).slice(0, wanted);
    /** @type {Map<string, HTMLElement>} */
    const comparisons = new Map();
    const compare = (/** @type {Correction} */ request) =>
      loadComparison(request, zoneIn(people, request.user), signal)
        .catch((error) => h("p", { class: "comparison muted" }, `${t("This could not be loaded")} · ${error.message}`))
        .then((node) => comparisons.set(request.id, node));
    const waiting = shown.filter(({ state }) => state === "requested");
    await Promise.all([learnPeople(people, peopleOf(shown), signal), ...waiting.map(compare)]);
    return { shown, comparisons, total: all.length };
  }

  const body = loaded(page, FILTERS, fetchCorrections, ({ shown, comparisons, total }) => {
    count.textContent = total ? t("{shown} of {all}", { shown: shown.length, all: total }) : "";
    return total ? [showList(shown, comparisons), total > shown.length && footer] : vacancy(page);
  });
  page.poll(REFRESH_MS, body.refresh);
  onCorrectionChange(page.signal, body.reload);
  onLockChange(page, body.reload);

  /** @returns {[string, string][]} */
  const states = () => Object.entries(STATES).map(([state, { label }]) => [state, label]);
  const filtersOfAll = toolbar(
    rangeFilter(page),
    selectFilter(page, "state", { label: t("Decision"), any: t("Any decision") }, states),
  );
  const showFilters = () => (filtersOfAll.hidden = !showsAll(page));
  showFilters();
  page.on(["show"], showFilters);

  const views = segmentedFilter(page, "show", t("Which corrections"), [
    ["", t("Waiting")],
    ["all", t("All")],
  ]);
  const about = [
    t("Times are in {zone}.", { zone: space.timezone }),
    me.role === "supervisor" && ` ${t("Only time in your departments is shown.")}`,
  ];
  const save = button([icon("download"), t("Download")], () => download(page));
  return [
    pageHeader(t("Corrections"), about, lockButton(), save),
    filterNote(page, [], () => (space.locked_through ? lockInWords() : ""), "locked"),
    datesNote(page),
    accessNote(page),
    card(
      { flush: true },
      toolbar(views, departmentFilter(page, overseenDepartmentChoices), user.nodes, count),
      filtersOfAll,
      body.node,
    ),
  ];
}
