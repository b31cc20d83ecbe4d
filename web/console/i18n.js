// English text is its own key. A language is a file in locales/ that maps it, and a line in LANGUAGES.
import { recall, remember } from "./saved.js";

export const LANGUAGES = { en: "English", "zh-CN": "简体中文" };

const primary = (/** @type {string} */ tag) => tag.split("-")[0];
const wanted = [recall("language") ?? "", ...navigator.languages];

export const language =
  wanted.flatMap((tag) => Object.keys(LANGUAGES).filter((known) => primary(known) === primary(tag)))[0] ?? "en";

/** For dates and numbers: the browser's own variant of the language, if it names one. */
export const locale = navigator.languages.find((tag) => primary(tag) === primary(language)) ?? language;

/** @type {Record<string, string>} */
const words = language === "en" ? {} : (await import(`./locales/${language}.js`)).default;

/**
 * Translates a literal and fills its `{name}` places.
 * @param {string} text
 * @param {Record<string, string | number>} [values]
 */
export function t(text, values = {}) {
  return (words[text] ?? text).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale));
}

/** Reloads, so that modules may translate as they load. @param {string} tag */
export function setLanguage(tag) {
  remember("language", tag);
  location.reload();
}

/** To at most one decimal. @param {number} value */
export const formatNumber = (value) => value.toLocaleString(locale, { maximumFractionDigits: 1 });
