// The fields for a stretch of time: a day and two clock times in one zone.
/** @import { Interval } from "../intervals.js" */
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { addDays, clockOf, dateOf, formatOffset, formatStretch, instantsAt, isDate } from "../time.js";
import { select } from "./controls.js";
import { fill, h } from "./dom.js";
import { field } from "./fields.js";
import { note } from "./layout.js";

/** A clock time, and a choice that appears if the clocks show that time twice.
 * @param {string} name @param {string} label @param {string} whichLabel @param {() => string} zone
 * @param {number} [given] */
function clockField(name, label, whichLabel, zone, given) {
  const input = h("input", { type: "time", name, required: true, value: given && clockOf(given, zone()) });
  const which = select([], "", { name: `${name}_instant` });
  const whichField = field(whichLabel, which);
  let offered = "";

  return {
    input,
    node: field(label, input),
    whichField,
    /** @param {number[]} instants those that the typed time can mean */
    choose(instants) {
      if (!instants.length) {
        throw new Problem(t("The clocks went forward, and skipped {time}.", { time: input.value }), { field: name });
      }
      if (instants.length === 1) return instants[0];
      whichField.hidden = false;
      if (offered !== `${instants}`) {
        offered = `${instants}`;
        const [first, second] = instants.map((instant) => ({ offset: formatOffset(instant, zone()) }));
        const labels = [
          t("Before the clocks went back ({offset})", first),
          t("After they went back ({offset})", second),
        ];
        const options = instants.map((value, at) => h("option", { value, selected: value === given }, labels[at]));
        fill(which, h("option", { value: "" }, t("Choose…")), options);
      }
      if (which.value) return Number(which.value);
      throw new Problem(t("The clocks showed {time} twice. Choose which.", { time: input.value }), {
        field: which.name,
      });
    },
  };
}

/**
 * `read` gives the stretch, or throws a `Problem`. Call `explain` when the zone has changed.
 * @param {{ date: string, given?: Interval, latest?: string, zone(): string }} options `latest` is the last day allowed
 */
export function timeFields({ date, given, latest, zone }) {
  const value = given ? dateOf(given.from, zone()) : date;
  const day = h("input", { type: "date", name: "day", required: true, max: latest, value });
  const start = clockField("from", t("Start"), t("Which start"), zone, given?.from);
  const end = clockField("to", t("End"), t("Which end"), zone, given?.to);
  start.input.autofocus = !given;
  const reading = h("div", { role: "status" });
  const hint = () => t("Times are in {zone}. An end that is not after the start is on the next day.", { zone: zone() });
  const dayField = field(t("Day"), day, hint());

  function read() {
    if (!isDate(day.value)) throw new Problem(t("This value is not allowed."), { field: "day" });
    const from = start.choose(instantsAt(day.value, start.input.value, zone()));
    const sameDay = instantsAt(day.value, end.input.value, zone()).filter((instant) => instant > from);
    const endsNextDay = !sameDay.length && end.input.value <= start.input.value;
    return { from, to: end.choose(endsNextDay ? instantsAt(addDays(day.value, 1), end.input.value, zone()) : sameDay) };
  }

  /** @param {Event} [event] */
  function explain(event) {
    dayField.querySelector("small")?.replaceChildren(hint());
    // Hiding a choice, even for a moment, would take the focus from it.
    if (!(event?.target instanceof HTMLSelectElement)) start.whichField.hidden = end.whichField.hidden = true;
    if (!day.value || !start.input.value || !end.input.value) return fill(reading);
    try {
      fill(reading, note("plain", formatStretch(read(), zone())));
    } catch (/** @type {any} */ problem) {
      fill(reading, note("plain", problem.message));
    }
  }

  const node = h(
    "div",
    { class: "form", oninput: explain },
    dayField,
    h("div", { class: "pair" }, start.node, end.node),
    start.whichField,
    end.whichField,
    reading,
  );
  explain();
  return { node, read, explain };
}
