import { LANGUAGES, language, setLanguage, t } from "../i18n.js";
import { recall, remember } from "../saved.js";
import { select } from "./controls.js";
import { h } from "./dom.js";

/** @param {string} [theme] "light", "dark", or "" to follow the system */
export function applyTheme(theme = recall("theme") ?? "") {
  document.documentElement.style.colorScheme = theme;
}

/** The choices of language and theme. */
export function preferences() {
  const languages = select(Object.entries(LANGUAGES), language, {
    "aria-label": t("Language"),
    onchange: () => setLanguage(languages.value),
  });
  const themes = select(
    [
      ["", t("Auto")],
      ["light", t("Light")],
      ["dark", t("Dark")],
    ],
    recall("theme") ?? "",
    {
      "aria-label": t("Theme"),
      onchange() {
        remember("theme", themes.value);
        applyTheme(themes.value);
      },
    },
  );
  return h("div", { class: "preferences" }, languages, themes);
}
