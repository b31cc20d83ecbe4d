import { renderToString as renderReact } from "react-dom/server";
import { renderToString as renderVue } from "vue/server-renderer";
import { reactApp } from "./react-app";
import type { Settings } from "./settings";
import { vueApp } from "./vue-app";

export const render = async (settings: Settings) =>
  settings.framework === "react" ? renderReact(reactApp(settings)) : renderVue(vueApp(settings));
