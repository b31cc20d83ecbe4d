// Who is online now.
/** @import { Page, PresenceWith, Roster } from "../types.js" */
/** @import { Column } from "../ui/table.js" */
import { departmentName, me, oversees, positionName, statusChoices, statusLabel } from "../directory.js";
import { departmentScope, followRoster, inStatusSince, tally, watchProblem } from "../feed.js";
import { formatNumber, t } from "../i18n.js";
import { loadsOf, teamLoads, totalLoad } from "../load.js";
import { missingCard } from "../shifts/missing.js";
import { formatElapsed } from "../time.js";
import { broadcast, presenceActions } from "../ui/actions.js";
import { breakdown } from "../ui/charts.js";
import { button, departmentFilter, searchFilter, selectFilter } from "../ui/controls.js";
import { searcher } from "../ui/search.js";
import { h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { card, empty, failed, loading, pageHeader, tiles, toolbar } from "../ui/layout.js";
import { loadLines, loadMeters } from "../ui/load.js";
import { STATES, countTiles, person, stateBadge, statusLines, statusParts } from "../ui/presence.js";
import { missingDepartment } from "../ui/scope.js";
import { createTable } from "../ui/table.js";

const FIELDS = /** @type {const} */ ([
  "name",
  "department",
  "position",
  "state",
  "status",
  "status_text",
  "status_since",
  "status_until",
  "next_status",
  "available",
  "load",
  "capacity",
  "since",
  "devices",
]);
/** @typedef {PresenceWith<(typeof FIELDS)[number]>} User */

/** Longest first when descending. @param {string | null} since */
const age = (since) => (since ? -Date.parse(since) : -Infinity);

/** @type {Column<User>[]} */
const COLUMNS = [
  {
    id: "name",
    label: t("Full name"),
    by: (user) => user.name || user.user,
    cell: (user) =>
      person(user.user, user.name, {
        link: oversees(user) || user.user === me.user,
        detail: positionName(user.position),
      }),
  },
  {
    id: "department",
    label: t("Department"),
    class: "wider",
    width: "14%",
    by: (user) => departmentName(user.department),
    cell: (user) => departmentName(user.department),
  },
  {
    id: "state",
    label: t("State"),
    class: "compact",
    by: (user) => user.state,
    cell: ({ state, devices }) =>
      h("div", { class: "status-lines" }, stateBadge(state), h("small", { class: "clip wide" }, devices.join(", "))),
  },
  {
    id: "status",
    label: t("Status"),
    class: "status",
    by: (user) => statusLabel(user.status),
    cell: statusLines,
  },
  {
    id: "in-status",
    label: t("In status"),
    class: "number wide",
    width: "5.75rem",
    by: (user) => age(inStatusSince(user)),
    cell: (user) => formatElapsed(inStatusSince(user)),
  },
  {
    id: "online",
    label: t("Online for"),
    class: "number wider yields-to-load",
    width: "6.25rem",
    by: (user) => age(user.since),
    cell: (user) => formatElapsed(user.since),
  },
  {
    id: "load",
    label: t("Load"),
    class: "load wide",
    width: "7.25rem",
    by: (user) => -totalLoad(user),
    cell: (user) => loadLines(loadsOf(user)),
  },
];

/** @type {Column<User>} */
const ACTIONS = { label: t("Actions"), class: "actions", cell: presenceActions };

/** @param {Page} page */
export default function live(page) {
  const figures = tiles();
  const loadCard = card({});
  const shown = h("span", { class: "muted count" });
  const table = createTable({
    label: t("People online"),
    columns: me.role === "auditor" ? COLUMNS : [...COLUMNS, ACTIONS],
    key: (user) => user.user,
    page,
    sort: "name",
  });
  const body = h("div", { class: "stack" });

  /** @param {Roster<User>} roster */
  function vacancy({ users, stale, error }) {
    if (error) return failed(watchProblem(error));
    if (stale && !users.length) return loading();
    const nobody = empty("moon", t("Nobody is online"), t("People appear here as soon as they connect."));
    if (!users.length) return missingDepartment(page) ?? nobody;
    const clear = button(t("Clear filters"), () => page.set({ q: "", state: "", status: "" }));
    return empty("search", t("Nobody matches"), undefined, clear);
  }

  /** @param {Roster<User>} roster */
  function draw(roster) {
    const counts = tally(roster.users);
    const byStatus = breakdown(statusParts(counts.byStatus), formatNumber);
    patch(figures, [
      ...countTiles(roster.stale && !counts.online ? null : counts),
      h("div", { class: "tile double" }, h("span", { class: "tile-label" }, t("By status")), byStatus),
    ]);

    // A space that assigns no work has neither the card nor the column.
    const loads = teamLoads(roster.users);
    patch(loadCard, [loadMeters(loads)]);
    loadCard.hidden = !loads.length;
    table.node.className = loads.length ? "with-load" : "without-load";

    const [matches, state, status] = [searcher(page.get("q")), page.get("state"), page.get("status")];
    const users = roster.users.filter(
      (user) =>
        (!state || (state === "available" ? user.available : user.state === state)) &&
        (!status || user.status === status) &&
        matches(user.name, user.user, user.status_text),
    );
    table.show(users, vacancy(roster));
    shown.textContent = t("{shown} of {all}", { shown: users.length, all: counts.online });
    body.classList.toggle("stale", roster.stale);
  }

  const filters = toolbar(
    searchFilter(page, t("Search people")),
    departmentFilter(page),
    selectFilter(page, "state", { label: t("State"), any: t("Any state") }, () => [
      ["available", t("Can take work")],
      ["active", STATES.active],
      ["idle", STATES.idle],
    ]),
    selectFilter(page, "status", { label: t("Status"), any: t("Any status") }, statusChoices),
    shown,
  );
  body.append(figures, missingCard(page), loadCard, card({ flush: true }, filters, table.node));
  page.on(
    ["q", "state", "status"],
    followRoster(page, () => departmentScope(page), FIELDS, draw),
  );

  const mayNotify = me.role === "admin" || (me.role === "supervisor" && me.departments.length > 0);
  const notice = mayNotify && button([icon("megaphone"), t("Broadcast")], () => broadcast(page.get("department")));
  return [pageHeader(t("Live"), t("Who is here now, as it changes."), notice), body];
}
