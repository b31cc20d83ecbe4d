// Who changed what, newest first.
/** @import { AuditEntry, Page, Query } from "../types.js" */
/** @import { Names } from "../audit/names.js" */
import { get } from "../api.js";
import { actionChoices, actionLabel } from "../audit/actions.js";
import { changeOf } from "../audit/change.js";
import { actorChoices, actorName, loadNames, targetChoices, targetName } from "../audit/names.js";
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { formatMoment } from "../time.js";
import { button, selectFilter } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { offerDownload } from "../ui/download.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, note, pageHeader, toolbar } from "../ui/layout.js";
import { nameFilter } from "../ui/name-filter.js";
import { openRangeFilter, openRangeOf } from "../ui/range.js";

const FILTERS = ["actor", "action", "target", "from", "to"];
const ENTRIES_AT_ONCE = 50;

/** @typedef {{ items: AuditEntry[], next: string | null }} Batch */

/** @param {Page} page @returns {Query} */
const queryOf = (page) => ({
  actor: page.get("actor"),
  action: page.get("action"),
  target: page.get("target"),
  ...openRangeOf(page),
  order: "desc",
});

/** @param {Query} query @param {AbortSignal} signal @returns {Promise<Batch>} */
const fetchBatch = (query, signal) => get("audit", { ...query, limit: ENTRIES_AT_ONCE }, signal);

/** @param {string} first @param {import("../ui/dom.js").Child} second */
const twoLines = (first, second) => h("div", {}, h("strong", {}, h("bdi", {}, first)), " ", h("small", {}, second));

/** @param {Names} names @param {AuditEntry} entry */
function line(names, entry) {
  const { at, actor, ip, action, target } = entry;
  return h(
    "li",
    { tabindex: -1 },
    h("time", { datetime: at, "data-tip": at }, formatMoment(Date.parse(at))),
    twoLines(actorName(names, entry), [actor.kind === "user" && actor.id, ip].filter(Boolean).join(" · ")),
    twoLines(actionLabel(action), h("bdi", { "data-tip": target }, targetName(names, entry))),
    changeOf(entry),
  );
}

/** The first entries, and a button that adds the next.
 * @param {Names} names @param {Batch} first @param {(after: string | null) => Promise<Batch>} fetchAfter */
function trail(names, first, fetchAfter) {
  const entries = h("ol", { class: "trail", "aria-label": t("Audit trail") });
  const failure = h("div", { role: "alert" });
  const footer = h("div", { class: "trail-more" }, failure, button(t("Show more"), showMore));
  /** @type {string | null} */
  let after = null;

  /** @param {Batch} batch */
  function add({ items, next }) {
    const lines = items.map((entry) => line(names, entry));
    entries.append(...lines);
    [after, footer.hidden] = [next, !next];
    return lines;
  }

  async function showMore() {
    if (footer.ariaBusy) return;
    footer.ariaBusy = "true";
    fill(failure);
    await fetchAfter(after).then(
      (batch) => add(batch)[0]?.focus({ preventScroll: true }),
      (error) => fill(failure, note("danger", error.message)),
    );
    footer.ariaBusy = null;
  }

  add(first);
  return h("div", {}, entries, footer);
}

/** @param {Page} page */
function vacancy(page) {
  if (!FILTERS.some(page.get)) return empty("scroll", t("Nothing has been changed yet"));
  const clear = () => page.set(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  return empty("search", t("No entry matches"), undefined, button(t("Clear filters"), clear));
}

/** @param {Page} page */
const download = (page) =>
  offerDownload({
    title: t("Download the audit trail"),
    text: t("The file has every entry that matches the filters now chosen."),
    rows: [["audit", t("Audit trail")]],
    request: () => ({ path: "audit", query: queryOf(page) }),
  });

/** @param {Page} page */
export default function audit(page) {
  const actor = nameFilter(page, "actor", t("Who did it"));
  const target = nameFilter(page, "target", t("To whom or what"));
  /** Read once for a visit. @type {Names | undefined} */
  let known;

  /** @param {AbortSignal} signal */
  async function learnNames(signal) {
    known = await loadNames(signal);
    actor.offer(actorChoices(known));
    target.offer(targetChoices(known));
    return known;
  }

  const body = loaded(
    page,
    FILTERS,
    async (signal) => {
      const query = queryOf(page);
      const [names, first] = await Promise.all([known ?? learnNames(signal), fetchBatch(query, signal)]);
      return { names, first, query, signal };
    },
    ({ names, first, query, signal }) =>
      first.items.length ? trail(names, first, (after) => fetchBatch({ ...query, after }, signal)) : vacancy(page),
  );

  const filters = toolbar(
    actor.nodes,
    selectFilter(page, "action", { label: t("Action"), any: t("All actions") }, actionChoices),
    target.nodes,
    openRangeFilter(page),
  );
  const about = t("Who changed what, newest first. Times are in {zone}.", { zone: space.timezone });
  const save = button([icon("download"), t("Download")], () => download(page));
  return [pageHeader(t("Audit"), about, save), card({ flush: true }, filters, body.node)];
}
