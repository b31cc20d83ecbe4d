// The fields for a stretch of time: a day and two clock times in the space's zone.
/** @import { Interval } from "../intervals.js" */
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { addDays, clockOf, dateOf, formatOffset, formatStretch, instantsAt, isDate, today } from "../time.js";
import { select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/fields.js";
import { note } from "../ui/layout.js";

/** A clock time, and a choice that appears if the clocks show that time twice.
 * @param {string} name @param {string} label @param {string} whichLabel @param {number} [given] */
function clockField(name, label, whichLabel, given) {
  const input = h("input", { type: "time", name, required: true, value: given && clockOf(given) });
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
        const [first, second] = instants.map((instant) => ({ offset: formatOffset(instant) }));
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

/** `read` gives the stretch, or throws a `Problem`. @param {string} date @param {Interval} [given] */
export function timeFields(date, given) {
  const value = given ? dateOf(given.from) : date;
  const day = h("input", { type: "date", name: "day", required: true, max: today(), value });
  const start = clockField("from", t("Start"), t("Which start"), given?.from);
  const end = clockField("to", t("End"), t("Which end"), given?.to);
  start.input.autofocus = !given;
  const reading = h("div", { role: "status" });

  function read() {
    if (!isDate(day.value)) throw new Problem(t("This value is not allowed."), { field: "day" });
    const from = start.choose(instantsAt(day.value, start.input.value));
    const sameDay = instantsAt(day.value, end.input.value).filter((instant) => instant > from);
    const endsNextDay = !sameDay.length && end.input.value <= start.input.value;
    return { from, to: end.choose(endsNextDay ? instantsAt(addDays(day.value, 1), end.input.value) : sameDay) };
  }

  /** @param {Event} [event] */
  function explain(event) {
    // Hiding a choice, even for a moment, would take the focus from it.
    if (!(event?.target instanceof HTMLSelectElement)) start.whichField.hidden = end.whichField.hidden = true;
    if (!day.value || !start.input.value || !end.input.value) return fill(reading);
    try {
      fill(reading, note("plain", formatStretch(read())));
    } catch (/** @type {any} */ problem) {
      fill(reading, note("plain", problem.message));
    }
  }

  const hint = t("Times are in {zone}. An end that is not after the start is on the next day.", {
    zone: space.timezone,
  });
  const node = h(
    "div",
    { class: "form", oninput: explain },
    field(t("Day"), day, hint),
    h("div", { class: "pair" }, start.node, end.node),
    start.whichField,
    end.whichField,
    reading,
  );
  explain();
  return { node, read };
}
