// Adding, changing and deleting a shift.
/** @import { Shift } from "../types.js" */
/** @import { Worker } from "./rota.js" */
import { call, get, item } from "../api.js";
import { loadDirectory, zoneOf } from "../directory.js";
import { t } from "../i18n.js";
import { formatStretch } from "../time.js";
import { button, select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { ONLY_CHANGE } from "../ui/editor.js";
import { field } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { timeFields } from "../ui/time-fields.js";
import { activitiesField } from "./activities-field.js";
import { intervalOf } from "./plan.js";

/** `crypto.randomUUID` is missing from a page that is served without TLS. */
const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} date @param {() => string} zone @param {Shift} [shift] */
function planFields(date, zone, shift) {
  const when = timeFields({ date, given: shift && intervalOf(shift), zone });
  const activities = activitiesField(shift?.activities ?? [], zone);
  function read() {
    const times = when.read();
    return { start: new Date(times.from), end: new Date(times.to), activities: activities.read(times) };
  }
  return { nodes: [when.node, activities.node], read, explain: when.explain };
}

/** @param {() => void} changed is also called after a refusal, which can mean that the page is out of date */
export function createShiftDialogs(changed) {
  /** @param {string} method @param {string} id @param {import("../api.js").Options} options */
  const write = (method, id, options) => call(method, item("shifts", id), options).finally(changed);

  /** @param {Worker[]} people those to choose from @param {string} date */
  function add(people, date) {
    // The form keeps its id, so sending it again after a lost answer cannot add the shift twice.
    const id = newId();
    const isChosen = people.length === 1;
    /** @type {[string, string][]} */
    const choices = people.map((person) => [person.id, person.name ? `${person.name} (${person.id})` : person.id]);
    const who = select(isChosen ? choices : [["", t("Choose…")], ...choices], "", {
      name: "user",
      required: true,
      autofocus: !isChosen,
      onchange: () => plan.explain(),
    });
    const plan = planFields(date, () => zoneOf(people.find((person) => person.id === who.value)?.department));
    openForm({
      title: t("Add a shift"),
      fields: [field(t("Person"), who), plan.nodes],
      action: t("Add"),
      async submit({ user }, { signal }) {
        await write("PUT", id, { body: { user, ...plan.read() }, signal });
        return t("Saved.");
      },
    });
  }

  /** @param {Shift} shift */
  const remove = (shift) =>
    openForm({
      title: t("Delete this shift of {name}?", { name: shift.name || shift.user }),
      text: formatStretch(intervalOf(shift), shift.timezone),
      fields: h("p", {}, t("Their recorded hours are kept.")),
      action: t("Delete"),
      danger: true,
      async submit(_, { signal }) {
        await write("DELETE", shift.id, { signal });
        return t("The shift was deleted.");
      },
    });

  /** @param {string} id @param {string} name whose it is */
  function edit(id, name) {
    /** @type {ReturnType<typeof planFields>} */
    let plan;
    openForm({
      title: t("Edit the shift of {name}", { name }),
      async fields(signal) {
        /** @type {[Shift, unknown]} */
        const [shift] = await Promise.all([get(item("shifts", id), {}, signal), loadDirectory(signal)]);
        plan = planFields("", () => shift.timezone, shift);
        return [
          plan.nodes,
          h(
            "div",
            {},
            button([icon("trash"), t("Delete this shift")], () => remove(shift)),
          ),
        ];
      },
      action: t("Save"),
      async submit(_, { changes, signal }) {
        const { activities, ...times } = plan.read();
        const has = (/** @type {string[]} */ ...names) => names.some((name) => name in changes);
        // An end is read from the start, and an activity from the day, so they go with whatever they depend on.
        const moved = has("day", "from", "from_instant");
        const body = {
          ...(moved && { start: times.start }),
          ...((moved || has("to", "to_instant")) && { end: times.end }),
          ...((moved || has("activities")) && { activities }),
        };
        await write("PUT", id, { body, headers: ONLY_CHANGE, signal });
        return t("Saved.");
      },
    });
  }

  return { add, edit };
}
