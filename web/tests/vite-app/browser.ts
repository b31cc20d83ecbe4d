import { hydrateRoot } from "react-dom/client";
import { reactApp } from "./react-app";
import type { Settings } from "./settings";
import { vueApp } from "./vue-app";

const root = document.querySelector<HTMLElement>("#app")!;
const settings: Settings = JSON.parse(new URLSearchParams(location.search).get("settings")!);
if (settings.framework === "react") hydrateRoot(root, reactApp(settings));
else vueApp(settings).mount(root);
