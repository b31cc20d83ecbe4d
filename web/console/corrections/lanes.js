// Corrections on a timeline.
/** @import { Interval } from "../intervals.js" */
/** @import { People } from "../names.js" */
/** @import { Correction, Span } from "../types.js" */
import { t } from "../i18n.js";
import { clip, merge, without } from "../intervals.js";
import { stretchTip } from "../ui/timeline.js";
import { lastStep } from "./words.js";

export const LOOKS = {
  credited: { label: t("Credited"), tone: "time-credited" },
  voided: { label: t("Voided"), tone: "time-voided" },
  waiting: { label: t("Waiting"), tone: "time-waiting" },
};

/**
 * A lane for the corrections in force, and one for those that wait. Each piece says who and why.
 * @param {Correction[]} corrections
 * @param {(Span & Interval)[]} spans as corrected, which show what later approvals have left of each correction
 * @param {Interval} day
 * @param {People} people
 * @param {string} zone
 */
export function correctionLanes(corrections, spans, day, people, zone) {
  const stretches = corrections.map((one) => ({ correction: one, started_at: one.from, ended_at: one.to }));
  const inDay = clip(stretches, day);
  /** @type {(correction: Correction, look: { label: string, tone: string }) => (times: Interval) => import("../ui/charts.js").Piece} */
  const piece = (correction, look) => (times) => ({
    from: times.from,
    to: times.to,
    tone: look.tone,
    text: look.label,
    tip: `${stretchTip(look.label, times, zone)}\n${correction.reason}\n${lastStep(correction, people)}`,
  });

  const inForce = inDay.flatMap(({ correction, ...times }) => {
    if (correction.state !== "approved") return [];
    if (correction.action === "void") return without([times], spans).map(piece(correction, LOOKS.voided));
    return merge(spans.filter((span) => span.correction === correction.id)).map(piece(correction, LOOKS.credited));
  });
  const waiting = inDay.flatMap(({ correction, ...times }) => {
    const label = correction.action === "credit" ? t("Credit asked for") : t("Void asked for");
    return correction.state === "requested" ? piece(correction, { ...LOOKS.waiting, label })(times) : [];
  });
  return [
    { label: t("Corrected"), pieces: inForce },
    { label: t("Waiting"), pieces: waiting },
  ];
}
