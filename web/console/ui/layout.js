// The pieces that pages are made of, with their loading, empty and failed states.
/** @import { Page } from "../types.js" */
/** @import { Child } from "./dom.js" */
import { locale, t } from "../i18n.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const SLOW_MS = 4000;

/** @param {Child} title @param {Child} [subtitle] @param {Child[]} actions */
export const pageHeader = (title, subtitle, ...actions) =>
  h(
    "div",
    { class: "page-header" },
    h("div", {}, h("h1", {}, title), subtitle && h("p", { class: "muted" }, subtitle)),
    h("div", { class: "row" }, actions),
  );

/** @param {{ title?: string, aside?: Child, flush?: boolean }} head `flush` drops the padding, for a table
 * @param {Child[]} children */
export const card = ({ title, aside, flush }, ...children) =>
  h(
    "section",
    { class: flush ? "card flush" : "card" },
    (title || aside) && h("div", { class: "card-head" }, title && h("h2", {}, title), aside),
    children,
  );

/** @param {Child[]} controls */
export const toolbar = (...controls) => h("div", { class: "toolbar" }, controls);

/** @param {string} label @param {string | number} value @param {Child} [detail] @param {Child} [mark] */
export const tile = (label, value, detail, mark) =>
  h(
    "div",
    { class: "tile" },
    h("span", { class: "tile-label" }, mark, label),
    h("strong", {}, value.toLocaleString(locale)),
    detail && h("small", {}, detail),
  );

/** @param {Child[]} children */
export const tiles = (...children) => h("div", { class: "tiles" }, children);

/** @param {number} part @param {number} whole */
export const share = (part, whole) => (whole ? part / whole : 0).toLocaleString(locale, { style: "percent" });

/** @param {string} mark an icon @param {string} title @param {string} [hint] @param {Child} [action] */
export const empty = (mark, title, hint, action) =>
  h("div", { class: "empty" }, icon(mark), h("strong", {}, title), hint && h("p", {}, hint), action);

/** @param {Error} error @param {() => void} [retry] */
export function failed(error, retry) {
  const node = empty("alert", t("This could not be loaded"), error.message, retry && button(t("Try again"), retry));
  node.role = "alert";
  return node;
}

/** An outage on a wallboard, to be read from across a room. @param {string} detail */
export const outage = (detail) =>
  h("div", { class: "outage", role: "alert" }, h("strong", {}, icon("alert"), t("No connection")), h("p", {}, detail));

const NOTE_ICONS = { good: "check", danger: "alert", plain: "clock", locked: "lock" };

/** @param {keyof typeof NOTE_ICONS} tone @param {Child[]} words */
export const note = (tone, ...words) => h("p", { class: `note ${tone}` }, icon(NOTE_ICONS[tone]), h("span", {}, words));

/** While `work` takes long, says so at the top of `place`.
 * @template T @param {Element} place @param {Promise<T>} work */
export function sayIfSlow(place, work) {
  const slow = note("plain", t("The server is slow to answer. Still waiting…"));
  const timer = setTimeout(() => place.prepend(slow), SLOW_MS);
  return work.finally(() => (clearTimeout(timer), slow.remove()));
}

export const loading = () =>
  h("div", { class: "skeleton", role: "status", "aria-label": t("Loading") }, [h("i"), h("i"), h("i"), h("i")]);

/**
 * Shows what `fetch` gives, again whenever one of `filters` changes. The old content stays, dimmed, until the new is
 * ready, and an answer that was overtaken is dropped. `refresh` fetches again without dimming, for `page.poll`.
 * @template T
 * @param {Page} page
 * @param {string[]} filters
 * @param {(signal: AbortSignal) => Promise<T>} fetch
 * @param {(data: T) => Child} render
 */
export function loaded(page, filters, fetch, render) {
  const node = h("div", { class: "stack" }, loading());
  let latest = new AbortController();
  let pending = false;

  async function load() {
    if (page.signal.aborted) return;
    latest.abort();
    const { signal } = (latest = new AbortController());
    pending = true;
    try {
      const data = await sayIfSlow(node, fetch(signal));
      if (!signal.aborted) fill(node, render(data));
    } catch (/** @type {any} */ error) {
      if (!signal.aborted) fill(node, card({}, failed(error, reload)));
    }
    if (!signal.aborted) [pending, node.ariaBusy] = [false, null];
  }
  function reload() {
    node.ariaBusy = "true";
    return load();
  }

  page.on(filters, reload);
  page.signal.addEventListener("abort", () => latest.abort());
  reload();
  return { node, reload, refresh: () => void (pending || load()) };
}
