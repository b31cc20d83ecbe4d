// Every page, in the order of the navigation. A new page is a file in pages/ and an entry here.
/** @import { Role, Route } from "./types.js" */
import { waitingCount } from "./corrections/count.js";
import { t } from "./i18n.js";

/** @type {Role[]} */
const STAFF = ["member", "supervisor", "admin"];
/** @type {Role[]} */
const ADMIN = ["admin"];
/** @type {Role[]} */
const OVERSEERS = ["auditor", "supervisor", "admin"];
/** @type {Role[]} */
const INSPECTORS = ["auditor", "admin"];

const [NOW, HOURS, PLANNING, DIRECTORY, SETTINGS, SECURITY] = [
  t("Now"),
  t("Hours"),
  t("Planning"),
  t("Directory"),
  t("Settings"),
  t("Security"),
];

/** The first that a role may open is its home, unless another has it as `homeOf`.
 * @type {Route[]} */
// prettier-ignore
export const ROUTES = [
  { path: "live", title: t("Live"), group: NOW, icon: "pulse", roles: [...STAFF, "auditor"], load: () => import("./pages/live.js") },
  { path: "wallboard", title: t("Wallboard"), group: NOW, icon: "screen", roles: [...STAFF, "viewer"], bare: true, load: () => import("./pages/wallboard.js") },
  { path: "visitors", title: t("Visitors"), group: NOW, icon: "globe", roles: ADMIN, load: () => import("./pages/visitors.js") },
  { path: "alerts", title: t("Alerts"), group: NOW, icon: "bell", roles: ["supervisor", "admin"], load: () => import("./pages/alerts.js") },
  { path: "reports", title: t("Reports"), group: HOURS, icon: "chart", roles: OVERSEERS, homeOf: "auditor", load: () => import("./pages/reports.js") },
  { path: "assignments", title: t("Assignments"), group: HOURS, icon: "inbox", roles: OVERSEERS, load: () => import("./pages/assignments.js") },
  { path: "corrections", title: t("Corrections"), group: HOURS, icon: "edit", roles: OVERSEERS, badge: waitingCount, load: () => import("./pages/corrections.js") },
  { path: "concurrency", title: t("Concurrency"), group: HOURS, icon: "curve", roles: OVERSEERS, load: () => import("./pages/concurrency.js") },
  { path: "me", title: t("My hours"), group: HOURS, icon: "clock", roles: STAFF, load: () => import("./pages/person.js") },
  { path: "person", title: t("Hours"), roles: [...STAFF, "auditor"], load: () => import("./pages/person.js") },
  { path: "shifts", title: t("Shifts"), group: PLANNING, icon: "calendar", roles: OVERSEERS, load: () => import("./pages/shifts.js") },
  { path: "adherence", title: t("Adherence"), group: PLANNING, icon: "target", roles: OVERSEERS, load: () => import("./pages/adherence.js") },
  { path: "staffing", title: t("Staffing"), group: PLANNING, icon: "steps", roles: OVERSEERS, load: () => import("./pages/staffing.js") },
  { path: "people", title: t("People"), group: DIRECTORY, icon: "people", roles: INSPECTORS, load: () => import("./pages/people.js") },
  { path: "departments", title: t("Departments"), group: DIRECTORY, icon: "tree", roles: INSPECTORS, load: () => import("./pages/departments.js") },
  { path: "import", title: t("Import"), group: DIRECTORY, icon: "upload", roles: ADMIN, load: () => import("./pages/import.js") },
  { path: "statuses", title: t("Statuses"), group: SETTINGS, icon: "tag", roles: ADMIN, load: () => import("./pages/statuses.js") },
  { path: "schedules", title: t("Scheduled reports"), group: SETTINGS, icon: "send", roles: ADMIN, load: () => import("./pages/schedules.js") },
  { path: "space", title: t("Space"), group: SETTINGS, icon: "sliders", roles: ADMIN, load: () => import("./pages/space.js") },
  { path: "keys", title: t("Keys"), group: SECURITY, icon: "key", roles: ADMIN, load: () => import("./pages/keys.js") },
  { path: "audit", title: t("Audit"), group: SECURITY, icon: "scroll", roles: INSPECTORS, load: () => import("./pages/audit.js") },
];
