// A correction in words.
/** @import { People } from "../names.js" */
/** @import { Correction } from "../types.js" */
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { personName } from "../names.js";
import { formatStretch } from "../time.js";
import { timesOf } from "./rules.js";

export const ACTIONS = { credit: t("Credit"), void: t("Void") };

export const STATES = {
  requested: { label: t("Waiting"), tone: "amber", mark: "clock" },
  approved: { label: t("Approved"), tone: "green", mark: "check" },
  rejected: { label: t("Rejected"), tone: "red", mark: "close" },
  withdrawn: { label: t("Withdrawn"), tone: "grey", mark: "undo" },
};

/** @param {People} people @param {string | null} id */
export const nameIn = (people, id) =>
  id == null ? t("the API key or a deleted person") : personName(id, people.get(id)?.name);

/** "Credit: 2 Mar 2026, 08:00–09:00 · 1h 00m". A zone other than the space's is named. @param {Correction} correction */
export function headline(correction, zone = space.timezone) {
  const times = formatStretch(timesOf(correction), zone) + (zone === space.timezone ? "" : ` · ${zone}`);
  return t("{label}: {message}", { label: ACTIONS[correction.action], message: times });
}

/** Who brought it to its present state. @param {Correction} correction @param {People} people */
export function lastStep({ state, requested_by, decided_by }, people) {
  if (state === "requested") return t("Asked for by {name}", { name: nameIn(people, requested_by) });
  const name = nameIn(people, decided_by);
  if (state === "approved") return t("Approved by {name}", { name });
  return state === "rejected" ? t("Rejected by {name}", { name }) : t("Withdrawn by {name}", { name });
}

/** The ids that the words above need names for. @param {Correction[]} corrections */
export const peopleOf = (corrections) => corrections.flatMap((one) => [one.user, one.requested_by, one.decided_by]);
