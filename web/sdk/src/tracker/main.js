// The tracker: decides whether this browser is counted, and where one view ends and the next begins.
import { followCount } from "./badge.js";
import { base, dnt, pageName, space, stored } from "./site.js";
import { View, noteInput } from "./view.js";

/** For this long, unless the visitor acts first, a new title or a `replaceState` is part of loading the page. */
const SETTLING_MS = 5000;

/** @type {{ view: View, address: string, search: string, settledAt: number } | undefined} */
let current;
/** `data-page` names the page that was loaded, and no later route. */
let loadedName = pageName;

function hashRoute() {
  return /^#!?\/[^?]*/.exec(location.hash)?.[0] ?? "";
}

function address() {
  return location.origin + location.pathname + hashRoute();
}

function content() {
  const page = hashRoute() ? location.pathname + hashRoute() : loadedName;
  return { url: location.origin + location.pathname, page, title: document.title };
}

const isCounted = () => stored("choice") !== "ignore" && (navigator.doNotTrack !== "1" || dnt === "ignore");
const isSettling = () => !!current && Date.now() < current.settledAt;

function leave() {
  current?.view.leave();
  current = undefined;
}

/** Makes the view match the address. @param {boolean} [replaced] whether `replaceState` has just set it */
function follow(replaced) {
  followCount(!isCounted());
  if (!isCounted()) return leave();

  const place = { address: address(), search: location.search };
  // A query that is only replaced, as by a filter, is no new page.
  const isSamePage = current?.address === place.address && (replaced || current.search === place.search);
  if (current && isSamePage) {
    current.search = place.search;
  } else if (current && replaced && isSettling()) {
    // A redirect.
    Object.assign(current, place).view.revise(content());
  } else {
    if (current) loadedName = undefined;
    leave();
    current = { view: new View(content()), ...place, settledAt: Date.now() + SETTLING_MS };
  }
}

function onNavigation() {
  stored("choice", /^#rollcall-(ignore|count)$/.exec(location.hash)?.[1]);
  follow();
}

/** @param {Event} event */
function onInput({ type }) {
  if (document.hidden) return;
  noteInput();
  if (current && ["pointerdown", "keydown"].includes(type)) current.settledAt = 0;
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
  addEventListener("DOMContentLoaded", () => followCount(!isCounted()));
  // Another tab has opted out, or in again.
  addEventListener("storage", ({ key }) => key?.endsWith(":choice") && follow());
  document.addEventListener("visibilitychange", () => {
    followCount(!isCounted());
    if (!document.hidden) noteInput();
    current?.view.report();
  });
  const onTitle = () => isSettling() && current?.view.revise({ title: document.title });
  new MutationObserver(onTitle).observe(document.head, { childList: true, characterData: true, subtree: true });
  onNavigation();
}

// A page that includes the script twice is counted once.
const loaded = Symbol.for(base + space);
if (!(loaded in window)) {
  Object.assign(window, { [loaded]: true });
  start();
}
