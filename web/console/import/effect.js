// What an import would do, or has done, in words.
/** @import { ImportKind, ImportWarning, Imported } from "../types.js" */
import { formatNumber, t } from "../i18n.js";
import { formatDuration, formatSigned } from "../time.js";
import { h } from "../ui/dom.js";
import { note } from "../ui/layout.js";

/** By `code`. @type {Record<string, (warning: Required<ImportWarning>) => string>} */
const WARNINGS = {
  resembles: ({ row, value, known }) =>
    t("Row {row}: “{value}” is new, but resembles “{known}”.", { row, value, known }),
  overlong: ({ row, value }) => t("Row {row} lasts {value} hours, and is credited whole.", { row, value }),
  excluded: ({ row }) =>
    t("Row {row} adds nothing, because its time is excluded. A correction can credit it.", { row }),
  voided: ({ row }) => t("Row {row} adds nothing, because a correction voids its time.", { row }),
  total_row: ({ row }) => t("Row {row} is a total, and is left out.", { row }),
  day_off: ({ row }) => t("Row {row} is time off, and is left out. Other rows and shifts keep their time.", { row }),
  lone_break: ({ row }) => t("Row {row} is a break that touches no work, and is left out.", { row }),
  long_shift: ({ row, value }) => t("Row {row} is a shift of {value} hours. Check its times.", { row, value }),
  nameless: ({ row, value }) => t("Row {row}: “{value}” has no name, and may be a note or a total.", { row, value }),
  date_order: ({ row, value }) => t("Row {row}: “{value}” may have its day and month swapped.", { row, value }),
  odd_id: ({ row, value }) => t("Row {row}: the id “{value}” is unlike those above it.", { row, value }),
};

const UNCHANGED = {
  users: t("Rows that change nobody"),
  sessions: t("Rows that add no time"),
  shifts: t("Rows that change no shift"),
};

/** @param {ImportWarning} warning */
const warningInWords = (warning) =>
  WARNINGS[warning.code]?.({ value: "", known: "", ...warning }) ??
  t("Row {row}: {text}", { row: warning.row, text: warning.text });

/** @param {Imported} result */
export const hasLookAlikes = ({ warnings }) => warnings.some(({ code }) => code === "resembles");

/** @param {ImportKind} kind @param {Imported} result */
export const addsNothing = (kind, result) =>
  kind === "sessions" ? !result.added_seconds : result.rows === result.unchanged_rows;

/** @param {ImportKind} kind @param {Imported} result */
function verdict(kind, result) {
  const isDone = result.id != null;
  if (kind === "sessions") {
    const time = formatDuration(result.added_seconds);
    if (addsNothing(kind, result)) return isDone ? t("Done, but no time was added.") : t("This file adds no time.");
    return isDone ? t("Done. {time} was added.", { time }) : t("This file adds {time}.", { time });
  }
  if (kind === "shifts") {
    if (addsNothing(kind, result))
      return isDone ? t("Done, but no shift was changed.") : t("This file changes no shift.");
    const values = { count: result.rows - result.unchanged_rows, time: formatSigned(result.added_seconds) };
    return isDone
      ? t("Done. Shifts added or replaced: {count}. Scheduled time: {time}.", values)
      : t("Shifts to add or replace: {count}. Scheduled time: {time}.", values);
  }
  if (addsNothing(kind, result)) return isDone ? t("Done, but nobody was changed.") : t("This file changes nobody.");
  const counts = {
    added: result.new_users.count,
    changed: result.rows - result.unchanged_rows - result.new_users.count,
  };
  return isDone
    ? t("Done. People added: {added}. People changed: {changed}.", counts)
    : t("People to add: {added}. People to change: {changed}.", counts);
}

/** @param {string} label @param {Imported["new_users"]} ids */
function newIds(label, { count, sample }) {
  const names = `${sample.join(", ")}${count > sample.length ? ", …" : ""}`;
  return count > 0 && [h("dt", {}, label), h("dd", {}, `${formatNumber(count)} · `, h("bdi", {}, names))];
}

/** @param {ImportKind} kind @param {Imported} result */
export function effectOf(kind, result) {
  const { rows, unchanged_rows, warnings, more_warnings } = result;
  const lookAlikes = hasLookAlikes(result);
  const tone = lookAlikes ? "danger" : addsNothing(kind, result) || warnings.length ? "plain" : "good";
  /** @type {(label: string, count: number) => HTMLElement[]} */
  const figure = (label, count) => [h("dt", {}, label), h("dd", {}, formatNumber(count))];
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { role: "status" },
      note(
        tone,
        verdict(kind, result),
        lookAlikes && `\n${t("Some new names resemble known ones, and may be duplicates.")}`,
      ),
    ),
    h(
      "dl",
      { class: "change effect" },
      figure(t("Rows read"), rows),
      figure(UNCHANGED[kind], unchanged_rows),
      newIds(t("New people"), result.new_users),
      newIds(t("New departments"), result.new_departments),
      newIds(t("New positions"), result.new_positions),
    ),
    warnings.length > 0 &&
      h(
        "ul",
        { class: "warnings", tabindex: 0, "aria-label": t("Warnings") },
        warnings.map((warning) => h("li", {}, warningInWords(warning))),
        more_warnings > 0 && h("li", {}, t("More warnings: {count}", { count: more_warnings })),
      ),
  );
}
