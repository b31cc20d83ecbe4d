// The frame around every page: navigation and the account.
/** @import { Route } from "./types.js" */
import { href } from "./address.js";
import { list } from "./api.js";
import { credential, setCredential } from "./credential.js";
import { me, onDirectoryChange, space } from "./directory.js";
import { t } from "./i18n.js";
import { ROUTES } from "./routes.js";
import { banners } from "./ui/banners.js";
import { button, iconButton } from "./ui/controls.js";
import { closeDialog, openForm } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { selectField } from "./ui/fields.js";
import { icon } from "./ui/icons.js";
import { avatar } from "./ui/presence.js";
import { preferences } from "./ui/preferences.js";

const ROLES = {
  guest: t("Guest"),
  member: t("Member"),
  viewer: t("Viewer"),
  auditor: t("Auditor"),
  supervisor: t("Supervisor"),
  admin: t("Admin"),
};

/** @param {AbortSignal} signal */
function navigation(signal) {
  // The API key is nobody, so it has no hours.
  const routes = ROUTES.filter(
    ({ path, group, roles }) => group && roles.includes(me.role) && (path !== "me" || me.user),
  );
  const link = (/** @type {Route} */ route) =>
    h("a", { href: href(route.path) }, icon(route.icon ?? ""), route.title, route.badge?.(signal));
  const groups = [...new Set(routes.map((route) => route.group))].map((group) => [
    h("p", {}, group),
    routes.filter((route) => route.group === group).map(link),
  ]);
  return h("nav", { "aria-label": t("Pages") }, groups);
}

/** @param {() => void} restart */
function chooseSpace(restart) {
  openForm({
    title: t("Switch space"),
    async fields(signal) {
      const spaces = await list("spaces", {}, signal);
      /** @type {[string, string][]} */
      const choices = spaces.map(({ id, name }) => [id, name && name !== id ? `${name} (${id})` : id]);
      return selectField("space", t("Space"), choices, me.space);
    },
    action: t("Switch"),
    submit({ space }) {
      if (credential) setCredential({ ...credential, space });
      restart();
    },
  });
}

/** @param {{ signOut(): void, restart(): void, signal: AbortSignal }} signIn `signal` aborts when it ends */
export function createShell({ signOut, restart, signal }) {
  const nav = navigation(signal);
  const main = h("main", { tabindex: -1 });
  const spaceName = h("span", { class: "clip" });
  const who = me.name ?? me.user ?? t("API key");

  /** @param {boolean} open */
  function setMenu(open) {
    node.classList.toggle("menu-open", open);
    menu.setAttribute("aria-expanded", `${open}`);
  }
  const menu = iconButton("menu", t("Menu"), () => setMenu(!node.classList.contains("menu-open")));
  menu.classList.add("menu");

  const sidebar = h(
    "header",
    { class: "sidebar" },
    button(t("Skip to content"), () => main.focus(), { class: "skip" }),
    h(
      "div",
      { class: "brand" },
      h("img", { src: "console/logo.svg", alt: "", width: 30, height: 30 }),
      h("div", { class: "two-lines" }, h("strong", {}, "Rollcall"), spaceName),
      me.api_key && iconButton("swap", t("Switch space"), () => chooseSpace(restart)),
      menu,
    ),
    nav,
    preferences(),
    h(
      "div",
      { class: "account" },
      avatar(who),
      h("div", { class: "two-lines" }, h("strong", { class: "clip" }, who), h("span", {}, ROLES[me.role])),
      iconButton("exit", t("Sign out"), signOut),
    ),
  );
  const node = h("div", { class: "shell" }, sidebar, h("div", { class: "content" }, banners(signal), main));
  node.addEventListener("sign-out", signOut);
  const nameSpace = () => (spaceName.textContent = space.name || space.id);
  nameSpace();
  onDirectoryChange(signal, nameSpace);

  return {
    node,
    /** @param {Route | undefined} route @param {Node[]} content */
    show(route, content) {
      const first = !main.firstChild;
      closeDialog();
      main.replaceChildren(...content);
      node.classList.toggle("bare", Boolean(route?.bare));
      setMenu(false);
      document.title = route ? `${route.title} · Rollcall` : "Rollcall";
      for (const link of nav.querySelectorAll("a"))
        link.ariaCurrent = route && link.hash === href(route.path) ? "page" : null;
      if (!first) main.focus({ preventScroll: true });
      scrollTo(0, 0);
    },
  };
}
