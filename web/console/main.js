// Signs in, then shows the page that the address names.
import { openPage, readAddress, replaceAddress } from "./address.js";
import { ApiError, authority, credential, setCredential } from "./api.js";
import { loadDirectory, me } from "./directory.js";
import { client, openFeed } from "./feed.js";
import { language, t } from "./i18n.js";
import { signIn } from "./pages/sign-in.js";
import { ROUTES } from "./routes.js";
import { createShell } from "./shell.js";
import { h } from "./ui/dom.js";
import { empty, failed, pageHeader } from "./ui/layout.js";
import { applyTheme } from "./ui/preferences.js";
import { installTooltips } from "./ui/tooltip.js";

/** @type {ReturnType<typeof createShell> | undefined} */
let shell;
let visit = new AbortController();
/** The credential that a sign-in link replaced. It is put back if the link's is refused. @type {typeof credential} */
let beforeLink = null;

/** Takes a credential out of a sign-in link, so that it is neither bookmarked nor shared. */
function acceptLink() {
  const { path, filters } = readAddress();
  const { token, ...rest } = filters;
  if (!token) return false;
  beforeLink ??= credential;
  setCredential({ secret: token });
  replaceAddress(path, rest);
  return true;
}

function leave() {
  visit.abort();
  client?.close();
  shell = undefined;
}

/** @param {string} [reason] */
function askToSignIn(reason) {
  leave();
  document.title = `${t("Sign in")} · Rollcall`;
  document.body.replaceChildren(signIn(enter, reason));
  document.querySelector("input")?.focus();
}

function signOut() {
  setCredential(null, false);
  replaceAddress("", {});
  askToSignIn();
}

async function enter() {
  await loadDirectory();
  beforeLink = null;
  openFeed();
  shell = createShell({ signOut, restart: start });
  document.body.replaceChildren(shell.node);
  await navigate();
}

async function start() {
  leave();
  if (!credential) return askToSignIn();
  try {
    await enter();
  } catch (/** @type {any} */ error) {
    const outage = error instanceof ApiError && error.outage;
    if (!outage) {
      if (beforeLink) setCredential(beforeLink);
      beforeLink = null;
      return askToSignIn(error.message);
    }
    // A wallboard has nobody to press the button.
    const timer = setTimeout(start, 5000);
    const retry = () => (clearTimeout(timer), start());
    document.body.replaceChildren(h("main", { class: "gate" }, h("h1", {}, "Rollcall"), failed(error, retry)));
  }
}

async function navigate() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { path, filters } = readAddress();
  const allowed = ROUTES.filter((route) => route.roles.includes(me.role));
  const route = path ? allowed.find((route) => route.path === path) : allowed[0];
  if (!route) {
    const hint = t("It does not exist, or your role may not open it.");
    return shell?.show(undefined, [pageHeader(t("No such page")), empty("search", t("Nothing here"), hint)]);
  }
  replaceAddress(route.path, filters);
  try {
    const page = await route.load();
    if (!signal.aborted) shell?.show(route, [page.default(openPage(route.path, signal))].flat());
  } catch (/** @type {any} */ error) {
    // A browser remembers a module that failed to load until it reloads.
    shell?.show(undefined, [pageHeader(route.title), failed(error, () => location.reload())]);
  }
}

document.documentElement.lang = language;
applyTheme();
installTooltips();
addEventListener("hashchange", () => (acceptLink() ? start() : shell && navigate()));
authority.addEventListener("refused", () => {
  if (!shell) return;
  setCredential(null);
  askToSignIn(t("Your sign-in has ended. Sign in again."));
});
acceptLink();
start();
