// The imports that have been made, with their progress, and undoing one.
/** @import { Names } from "../audit/names.js" */
/** @import { Page, PastImport } from "../types.js" */
import { call, get, item } from "../api.js";
import { actorName, loadNames } from "../audit/names.js";
import { refreshDirectory } from "../directory.js";
import { t } from "../i18n.js";
import { formatDuration, formatMoment, formatSigned } from "../time.js";
import { button } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { card, empty, loaded, share } from "../ui/layout.js";

const SHOWN_AT_ONCE = 20;
const [BUSY_REFRESH_MS, REFRESH_MS] = [1000, 30_000];

const STATES = {
  importing: { label: t("Importing"), tone: "blue" },
  done: { label: t("Imported"), tone: "green" },
  undoing: { label: t("Undoing"), tone: "blue" },
  undone: { label: t("Undone"), tone: "grey" },
};

/** @param {PastImport} entry */
function headline({ kind, rows, added_seconds }) {
  if (kind === "users") return t("People · Rows: {rows}", { rows });
  return kind === "sessions"
    ? t("Past sessions · Rows: {rows} · Added: {time}", { rows, time: formatDuration(added_seconds) })
    : t("Shifts · Rows: {rows} · Scheduled: {time}", { rows, time: formatSigned(added_seconds) });
}

/** What an undo does, for the kinds that have one. @type {Partial<Record<PastImport["kind"], string>>} */
const UNDOING = {
  sessions: t(
    "Its time is taken out of the totals, unless another import has it too. People whom it created are deleted, unless more is known of them.",
  ),
  shifts: t(
    "The shifts that it added are deleted, and those that it replaced come back. Any that were changed since stay.",
  ),
};

/** @param {Page} page @param {() => void} undone */
export function createPastImports(page, undone) {
  const entries = h("ul", { class: "entries", "aria-label": t("Past imports") });
  /** @type {Names | undefined} */
  let names;
  let [wanted, ownRequests, isRunning] = [SHOWN_AT_ONCE, 0, false];
  const showMore = button(t("Show more"), () => ((wanted += SHOWN_AT_ONCE), body.reload()));
  const footer = h("div", { class: "trail-more" }, showMore);

  /** Keeps the list current while a request runs. @template T @param {Promise<T>} request */
  function follow(request) {
    ownRequests++;
    return request.finally(() => (ownRequests--, refreshDirectory(), body.reload()));
  }

  /** @param {PastImport} entry */
  const undo = (entry) =>
    openForm({
      title: t("Undo the import of {time}?", { time: formatMoment(Date.parse(entry.at)) }),
      text: headline(entry),
      fields: h("p", {}, UNDOING[entry.kind]),
      action: t("Undo"),
      danger: true,
      async submit(_, { signal }) {
        await follow(call("DELETE", item("imports", entry.id), { signal, patient: true }));
        undone();
        return t("The import was undone.");
      },
    });

  /** @param {PastImport} entry */
  function line(entry) {
    const { kind, state, progress, at, actor } = entry;
    const { label, tone } = STATES[state];
    return h(
      "li",
      { "data-id": entry.id },
      h(
        "div",
        { class: "stack tight" },
        h("div", { class: "row" }, h("strong", {}, headline(entry)), h("span", { class: `badge ${tone}` }, label)),
        h("small", {}, `${formatMoment(Date.parse(at))} · `, h("bdi", {}, actorName(names ?? {}, { actor }))),
      ),
      h(
        "div",
        { class: "row" },
        progress != null && [h("progress", { value: progress, "aria-label": label }), share(progress, 1)],
        kind in UNDOING && state === "done" && button(t("Undo"), () => undo(entry)),
      ),
    );
  }

  /** @param {AbortSignal} signal */
  async function fetchImports(signal) {
    names ??= await loadNames(signal);
    /** @type {PastImport[]} */
    const items = [];
    let after = null;
    do {
      const batch = await get("imports", { order: "desc", limit: SHOWN_AT_ONCE, after }, signal);
      items.push(...batch.items);
      after = batch.next;
    } while (after && items.length < wanted);
    return { items, hasMore: Boolean(after) };
  }

  const body = loaded(page, [], fetchImports, ({ items, hasMore }) => {
    isRunning = items.some(({ state }) => state === "importing" || state === "undoing");
    patch(entries, items.map(line));
    return items.length ? [entries, hasMore && footer] : empty("upload", t("Nothing has been imported yet"));
  });
  page.poll(BUSY_REFRESH_MS, () => (ownRequests || isRunning) && body.refresh());
  page.poll(REFRESH_MS, body.refresh);
  return { node: card({ title: t("Past imports"), flush: true }, body.node), follow };
}
