// How load looks against capacity: a person's, and a team's.
/** @import { Load } from "../load.js" */
import { t } from "../i18n.js";
import { meter } from "./charts.js";
import { h } from "./dom.js";

/** @param {Load} load */
const fraction = ({ load, capacity }) => t("{load}/{capacity}", { load, capacity });

/** @param {Load} load */
const isFull = ({ load, capacity }) => load > 0 && load >= capacity;

/** "chat 2/3", for each channel. A tip has them all, as there may be room for only the first. @param {Load[]} loads */
export const loadLines = (loads) =>
  h(
    "span",
    { class: "loads", "data-tip": loads.length > 1 && loads.map((l) => `${l.channel} ${fraction(l)}`).join(", ") },
    loads.map((load) =>
      h(
        "span",
        { class: isFull(load) ? "full" : !load.load && "muted" },
        h("span", { class: "clip" }, load.channel),
        h("span", {}, fraction(load)),
      ),
    ),
  );

/** A bar for each channel. @param {Load[]} loads */
export const loadMeters = (loads) =>
  h(
    "ul",
    { class: "load-meters", "aria-label": t("Load") },
    loads.map((load) =>
      h(
        "li",
        {},
        h("span", { class: "clip" }, load.channel),
        h("strong", {}, fraction(load)),
        h("span", { class: "muted" }, t("{count} free", { count: load.capacity - load.load })),
        meter([{ label: load.channel, value: load.load, tone: isFull(load) ? "amber" : "blue" }], load.capacity),
      ),
    ),
  );
