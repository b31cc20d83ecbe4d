// An alert's rule, in words.
/** @import { Alert } from "../types.js" */
import { departmentName, statusLabel } from "../directory.js";
import { t } from "../i18n.js";
import { formatExactly } from "../time.js";

/** @param {Alert} alert */
export const alertName = (alert) => alert.name || alert.id;

/** @param {Alert} alert */
function condition({
  kind,
  below = 0,
  for_seconds = 0,
  of,
  percent = 0,
  within_seconds = 0,
  after_seconds = 0,
  status,
}) {
  const after = formatExactly(after_seconds);
  if (kind === "absence") return t("Missing from a shift for {time}", { time: after });
  if (kind === "overrun") return t("{status} for over {time}", { status: statusLabel(status ?? null), time: after });
  if (kind === "coverage") {
    const shortage = below === 1 ? t("Nobody available") : t("Fewer than {below} available", { below });
    return for_seconds ? t("{shortage} for {time}", { shortage, time: formatExactly(for_seconds) }) : shortage;
  }
  const crowd = of === "visitors" ? t("Visitors online") : t("People online");
  const values = { crowd, percent, time: formatExactly(within_seconds) };
  return kind === "drop"
    ? t("{crowd} down {percent}% within {time}", values)
    : t("{crowd} up {percent}% within {time}", values);
}

/** @param {Alert} alert */
export const describeAlert = (alert) =>
  [departmentName(alert.department), alert.channel, alert.skills?.join(", "), condition(alert)]
    .filter(Boolean)
    .join(" · ");
