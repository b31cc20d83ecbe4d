// The sign-in page's buttons: one for each identity provider.
import { t } from "../i18n.js";
import { listProviders } from "../login.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";

const RETRY_MS = 3000;

/** Stays empty if there is no provider.
 * @param {(provider: string) => Promise<void>} choose @param {() => void} offered called when the buttons appear */
export function providerButtons(choose, offered) {
  const node = h("div", { class: "providers" });

  /** @param {string} provider */
  async function press(provider) {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    await choose(provider);
    node.ariaBusy = null;
  }

  /** @param {import("../login.js").Provider[]} providers */
  function show(providers) {
    if (!providers.length) return;
    const buttons = providers.map(({ id, label }) => button(label, () => press(id), { class: "button primary" }));
    fill(node, buttons, h("p", { class: "or" }, t("or")));
    const focused = document.activeElement;
    if (focused instanceof HTMLInputElement && !focused.value) buttons[0].focus();
    offered();
  }

  const load = () => void listProviders().then(show, () => setTimeout(() => node.isConnected && load(), RETRY_MS));
  load();
  return node;
}
