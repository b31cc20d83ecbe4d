// Signs in, then shows the page that the address names.
import { claimAddress, openPage, readAddress, replaceAddress } from "./address.js";
import { get } from "./api.js";
import {
  authority,
  credential,
  dropCredential,
  keepUnattended,
  setAskAgain,
  setCredential,
  signOutEverywhere,
} from "./credential.js";
import { followDirectory, loadDirectory, me, refreshDirectory } from "./directory.js";
import { openFeed } from "./feed.js";
import { language, t } from "./i18n.js";
import { finishLogin, takeReturn } from "./login.js";
import { signIn } from "./pages/sign-in.js";
import { poll } from "./poll.js";
import { Problem } from "./problem.js";
import { ROUTES } from "./routes.js";
import { createShell } from "./shell.js";
import { closeDialog, toast } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { empty, failed, loading, outage, pageHeader, sayIfSlow } from "./ui/layout.js";
import { applyTheme } from "./ui/preferences.js";
import { installTooltips } from "./ui/tooltip.js";

/** A wallboard has nobody to press "Try again". */
const RETRY_MS = 5000;

/** @type {ReturnType<typeof createShell> | undefined} */
let shell;
/** Aborts when the credential or its space changes, and so ends everything that was started for them. */
let signedIn = new AbortController();
/** Aborts when the page is left. */
let visit = new AbortController();
/** Set until a sign-in link is accepted. If it is refused, the credential that it replaced is put back.
 * @type {{ replaced: typeof credential } | null} */
let link = null;

/** Takes a credential out of a sign-in link, so that it is neither bookmarked nor shared. */
function acceptLink() {
  const { path, filters } = readAddress();
  const { token, ...rest } = filters;
  if (!token) return false;
  link ??= { replaced: credential };
  setCredential({ secret: token });
  replaceAddress(path, rest);
  return true;
}

function leave() {
  closeDialog();
  visit.abort();
  signedIn.abort();
  signedIn = new AbortController();
  shell = undefined;
}

/** @param {string} [reason] */
function askToSignIn(reason) {
  leave();
  link = null;
  document.title = `${t("Sign in")} · Rollcall`;
  document.body.replaceChildren(signIn(enter, reason));
  document.querySelector("input")?.focus();
}

function signOut() {
  signOutEverywhere();
  replaceAddress("", {});
  askToSignIn();
}

async function enter() {
  const { signal } = signedIn;
  await loadDirectory(signal);
  if (link && me.role === "viewer") keepUnattended();
  link = null;
  followDirectory(signal);
  openFeed(signal);
  shell = createShell({ signOut, restart: start, signal });
  document.body.replaceChildren(shell.node);
  await navigate();
}

/** @param {Problem} problem */
function showOutage(problem) {
  const onWall = readAddress().path === "wallboard" || credential?.unattended;
  const content = onWall
    ? h("main", { class: "wallboard" }, outage(problem.message))
    : h("main", { class: "gate" }, h("h1", {}, "Rollcall"), failed(problem, start));
  document.body.replaceChildren(content);
}

async function start() {
  leave();
  if (!credential) return askToSignIn();
  const gate = h("main", { class: "gate" }, loading());
  document.body.replaceChildren(gate);
  const { signal } = signedIn;
  while (!signal.aborted) {
    try {
      return await sayIfSlow(gate, enter());
    } catch (/** @type {any} */ error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem && error.outage)) return refuse(error.message);
      showOutage(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** Carries on from an identity provider's answer. @param {import("./login.js").Return} returned */
async function resume(returned) {
  // Going back to the provider's page after signing in leads here a second time.
  if (credential && !returned.departure) return start().then(() => shell && toast(t("You are already signed in.")));
  const gate = h("main", { class: "gate" }, loading());
  document.body.replaceChildren(gate);
  await sayIfSlow(gate, finishLogin(returned)).then(start, (error) => askToSignIn(error.message));
  // The provider would otherwise answer with the same refused account every time.
  if (returned.departure && returned.answer.code && !credential) setAskAgain(true);
}

/** @param {string} reason */
function refuse(reason) {
  if (link) setCredential(link.replaced);
  else dropCredential();
  askToSignIn(reason);
}

async function navigate() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { path, filters } = claimAddress(me.space);
  const allowed = ROUTES.filter((route) => route.roles.includes(me.role));
  const home = allowed.find((route) => route.homeOf === me.role) ?? allowed[0];
  const route = path ? allowed.find((route) => route.path === path) : home;
  if (!route) {
    const hint = t("It does not exist, or your role may not open it.");
    return shell?.show(undefined, [pageHeader(t("No such page")), empty("search", t("Nothing here"), hint)]);
  }
  replaceAddress(route.path, filters);
  const page = await route.load().catch(() => null);
  if (signal.aborted) return;
  if (page) return shell?.show(route, [page.default(openPage(route.path, signal))].flat());

  // A browser remembers a module that failed to load until it reloads.
  const reload = () => location.reload();
  shell?.show(undefined, [pageHeader(route.title), failed(new Error(t("The server cannot be reached.")), reload)]);
  poll(RETRY_MS, () => get("me", {}, signal).then(reload, () => {}), signal);
}

document.documentElement.lang = language;
applyTheme();
installTooltips();
addEventListener("hashchange", () => {
  if (acceptLink()) return start();
  if (!shell) return;
  navigate();
  refreshDirectory();
});
authority.addEventListener("refused", () => shell && refuse(t("Your sign-in has ended. Sign in again.")));
authority.addEventListener("signed-out", () => askToSignIn(t("You signed out in another tab.")));
// Back can restore the sign-in page as it was left for the provider, although the tab has signed in since.
addEventListener("pageshow", ({ persisted }) => persisted && !shell && location.reload());

const returned = takeReturn();
acceptLink();
if (returned) resume(returned);
else start();
