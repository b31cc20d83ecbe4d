// The tracker: decides whether this browser is counted, and where one view ends and the next begins.
import { followCount, watchForBadges } from "./badge.js";
import { base, dnt, pageName, space, stored } from "./site.js";
import { isRevisit, noteInput, startView } from "./view.js";

/** For this long, unless the visitor acts first, a new title or a replaced address is part of loading the page. */
const SETTLING_MS = 5000;
/** Some routers set the next page's title first. One that a route change follows within this time is not the view's. */
const TITLE_LEAD_MS = 500;

/**
 * @typedef {object} Current
 * @property {ReturnType<typeof startView>} view
 * @property {string} address
 * @property {string} search
 * @property {number} settledAt
 * @property {boolean} [acted] whether the visitor has clicked or typed
 * @property {boolean} [untitled] whether it still has the title of the page before it
 */

/** @type {Current | undefined} */
let current;
/** The page that was loaded, which is the only one that `data-page` names. */
const named = { address: address(), search: location.search };
/** The addresses that this document has had, and the length of the history at the last of them. */
const visited = new Set();
let historyLength = 0;
let seenTitle = document.title;
/** Set while a new title waits to see whether a route change follows. */
let titleTimer = 0;

function hashRoute() {
  return /^#!?\/[^?]*/.exec(location.hash)?.[0] ?? "";
}

function address() {
  return location.origin + location.pathname + hashRoute();
}

/** @param {typeof named} place */
const isNamed = (place) => place.address === named.address && place.search === named.search;

/** @param {typeof named} place */
function content(place) {
  const page = hashRoute() ? location.pathname + hashRoute() : isNamed(place) ? pageName : undefined;
  return { url: location.origin + location.pathname, page, title: document.title };
}

const isCounted = () => stored("choice") !== "ignore" && (navigator.doNotTrack !== "1" || dnt === "ignore");
const isLoading = () => !!current && Date.now() < current.settledAt;
const isSettling = () => isLoading() && !current?.acted;

function dropTitle() {
  clearTimeout(titleTimer);
  titleTimer = 0;
}

function takeTitle() {
  dropTitle();
  if (!current) return;
  current.untitled = false;
  current.view.revise({ title: document.title });
}

function onTitle() {
  if (seenTitle === document.title) return;
  seenTitle = document.title;
  if (current?.address !== address() || !isLoading()) return;
  if (current.untitled && !current.acted) return takeTitle();
  if (current.acted && !current.untitled) return;
  dropTitle();
  titleTimer = setTimeout(takeTitle, TITLE_LEAD_MS);
}

function leave() {
  dropTitle();
  current?.view.leave();
  current = undefined;
}

/** Makes the view match the address. @param {boolean} [replaced] whether it has just replaced the one before */
function follow(replaced) {
  visited.add(address());
  historyLength = history.length;
  followCount(!isCounted());
  if (!isCounted()) return leave();

  const place = { address: address(), search: location.search };
  // A query that is only replaced, as by a filter, is no new page.
  const isSamePage = current?.address === place.address && (replaced || current.search === place.search);
  if (current && isSamePage) {
    if (isNamed(current)) named.search = place.search;
    current.search = place.search;
    return;
  }

  const untitled = document.title === (current?.view.title() ?? "");
  seenTitle = document.title;
  if (current && replaced && isSettling()) {
    // A redirect.
    dropTitle();
    Object.assign(current, place, { untitled }).view.revise(content(place));
  } else {
    leave();
    current = { view: startView(content(place)), ...place, untitled, settledAt: Date.now() + SETTLING_MS };
  }
}

function onNavigation() {
  stored("choice", /^#rollcall-(ignore|count)$/.exec(location.hash)?.[1]);
  // `location.replace` adds no entry. Nor do Back and Forward, but they lead to an address that the page has had,
  // perhaps before it was loaded again.
  follow(history.length === historyLength && !visited.has(address()) && !isRevisit());
}

/** @param {Event} event */
function onInput({ type }) {
  if (document.hidden) return;
  noteInput();
  if (!current || !["pointerdown", "keydown"].includes(type)) return;
  current.acted = true;
  // A title from before the click is not that of a page that the click leads to.
  if (titleTimer) takeTitle();
}

function start() {
  for (const name of /** @type {const} */ (["pushState", "replaceState"])) {
    const original = history[name];
    history[name] = function (...given) {
      original.apply(this, given);
      follow(name === "replaceState");
    };
  }
  addEventListener("popstate", onNavigation);
  addEventListener("pageshow", () => follow());
  for (const type of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
    addEventListener(type, onInput, { capture: true, passive: true });
  }
  addEventListener("pagehide", leave);
  // Another tab has opted out, or in again.
  addEventListener("storage", ({ key }) => key?.endsWith(":choice") && follow());
  document.addEventListener("visibilitychange", () => {
    followCount(!isCounted());
    if (!document.hidden) noteInput();
    current?.view.report();
  });
  new MutationObserver(onTitle).observe(document.head, { childList: true, characterData: true, subtree: true });
  watchForBadges(() => {
    followCount(!isCounted());
    current?.view.askForCount();
  });
  onNavigation();
}

// A page that includes the script twice is counted once.
const loaded = Symbol.for(base + space);
if (!(loaded in window)) {
  Object.assign(window, { [loaded]: true });
  start();
}
