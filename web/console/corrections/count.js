// The number of requests that wait, for the navigation.
import { get } from "../api.js";
import { t } from "../i18n.js";
import { poll } from "../poll.js";
import { h } from "../ui/dom.js";
import { onCorrectionChange } from "./news.js";

const REFRESH_MS = 30_000;
const MOST_COUNTED = 99;

/** @param {AbortSignal} signal stops it */
export function waitingCount(signal) {
  const node = h("span", { class: "badge amber count", "data-tip": t("Waiting"), hidden: true });
  let latest = 0;

  async function refresh() {
    const number = ++latest;
    const found = await get("corrections", { state: "requested", limit: MOST_COUNTED }, signal).catch(() => null);
    if (number !== latest) return;
    node.hidden = !found?.items.length;
    node.textContent = node.hidden ? "" : `${found.items.length}${found.next ? "+" : ""}`;
  }

  refresh();
  poll(REFRESH_MS, refresh, signal);
  onCorrectionChange(signal, refresh);
  addEventListener("hashchange", refresh, { signal });
  return node;
}
