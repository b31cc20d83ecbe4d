// Why a request failed, in the console's words. The server's `detail` is written for programmers, and only in English.
import { locale, t } from "./i18n.js";
import { importFieldLabel } from "./import/fields.js";

export class Problem extends Error {
  /** @param {string} message
   * @param {{ status?: number, code?: string, field?: string, outage?: boolean, endsSignIn?: boolean, answer?: Answer | null }} [facts] */
  constructor(message, { status = 0, code, field, outage = false, endsSignIn = false, answer } = {}) {
    super(message);
    /** 0 if the server did not answer, or was not asked. */
    this.status = status;
    /** The server's name for it. */
    this.code = code;
    /** The field of the request that it is about. */
    this.field = field;
    /** An outage says nothing about the credential, and may pass by itself. */
    this.outage = outage;
    this.endsSignIn = endsSignIn;
    /** All that the server said, such as the headers of a file that it refused. */
    this.answer = answer ?? {};
  }
}

/** @typedef {Record<string, any>} Answer a problem document: its `code`, and the values that go with that */

/** @param {Answer} answer */
function outOfRange({ min, max }) {
  if (max == null) return t("This must be at least {min}.", { min });
  return min == null ? t("This must be at most {max}.", { max }) : t("This must be from {min} to {max}.", { min, max });
}

/** @param {Answer} answer */
function invalidValue({ field }) {
  if (/origins/.test(field))
    return t("Each must look like https://shop.example, with nothing after the host and port.");
  if (/^activities/.test(field)) return t("Each must lie within the shift, and none may overlap another.");
  if (field === "end") return t("It must be after the start.");
  if (/^to\.emails/.test(field)) return t("Check each address, and that the server's settings name a mail server.");
  if (field === "to") return t("Give an e-mail address or a webhook.");
  if (field === "to.webhook") return t("Give a public URL, or the name of a webhook in the server's settings.");
  if (/ignored_addresses/.test(field))
    return t("Each must be an IP address such as 192.0.2.7, or a range such as 192.0.2.0/24.");
  if (field === "department") return t("Visitors have no department.");
  if (field === "presence.unattended_after")
    return t("It must be a length of time that is no shorter than “Idle after”.");
  if (/^(presence|retention)\./.test(field)) return t("Write a length of time above zero, such as 90s, 5m, 1h or 30d.");
  return /^hours/.test(field)
    ? t("Each set of hours needs a day, a start and an end.")
    : t("This value is not allowed.");
}

/** @param {Answer} answer */
function tooLong({ field, limit }) {
  if (field === "end") return t("A shift can last at most 24 hours.");
  return limit == null
    ? t("A correction can cover at most 48 hours.")
    : t("This can have at most {limit} bytes.", { limit });
}

/** @param {Answer} answer */
function locked({ row, value }) {
  const date = new Date(value).toLocaleDateString(locale, { dateStyle: "medium", timeZone: "UTC" });
  return row == null
    ? t("That would change locked hours. They are locked up to and including {date}.", { date })
    : t("Row {row} would change a locked day. Hours are locked up to and including {date}.", { row, date });
}

/** @param {Answer} answer */
function alreadyDecided({ value }) {
  if (value === "approved") return t("It has already been approved.");
  if (value === "rejected") return t("It has already been rejected.");
  return value === "withdrawn" ? t("It has already been withdrawn.") : t("It has changed meanwhile. Look at it again.");
}

/** @param {Answer} answer */
function cannotUndo({ value }) {
  if (value === "undone" || value === "undoing") return t("This import has already been undone, or is being undone.");
  return value === "importing"
    ? t("An import is under way. Try again when it has finished.")
    : t("This import cannot be undone.");
}

/** @param {Answer} answer */
function unknownUser({ row, value, id }) {
  const fault =
    id == null
      ? t("Row {row}: nobody has the id or name “{value}”.", { row, value })
      : t("Row {row}: nobody has the id or name “{value}”, but it resembles “{id}”.", { row, value, id });
  return `${fault}\n${t("Correct the file, choose another column, or allow new people.")}`;
}

/** By `code`. @type {Record<string, (answer: Answer) => string>} */
const WORDING = {
  bad_token: () => t("That is not a token or an API key."),
  token_expired: () => t("The token has expired."),
  token_revoked: () => t("The token has been revoked."),
  user_disabled: () => t("This account is disabled."),
  no_role: () => t("Your account has no role in Rollcall. Ask an admin for one, or sign in with another account."),
  provider_unavailable: () => t("The identity provider cannot be reached. Try again in a moment."),
  // The cause is often a setting, which an admin cannot find without it.
  sign_in_failed: ({ detail }) => `${t("The sign-in could not be completed. Try again.")}\n${detail}`,

  blank: () => t("This cannot be blank."),
  missing_field: () => t("This cannot be blank."),
  invalid_value: invalidValue,
  out_of_range: outOfRange,
  not_positive: () => t("This must be more than 0."),
  backwards_range: () => t("The first day is after the last day"),
  not_over: ({ field }) =>
    field === "locked_through" ? t("That day is not over yet.") : t("This must be in the past."),
  too_long: tooLong,
  // Only `detail` says whether a file's limit is of bytes, rows, columns or characters.
  too_large: ({ field, limit, detail }) =>
    t("It is larger than the server accepts.") + (field == null && limit != null ? `\n${detail}` : ""),

  locked,
  sealed: () => t("Only the totals of that day are still kept, so it can no longer be changed."),
  already_decided: alreadyDecided,
  cannot_undo: cannotUndo,

  overlap: ({ row }) =>
    row == null
      ? t("This person has another shift during that time.")
      : t("Row {row} overlaps another shift of the same person.", { row }),

  nobody_available: () => t("Nobody can take this work now."),
  already_ended: () => t("This assignment has already ended."),
  already_accepted: () => t("This assignment has already been accepted."),

  already_exists: ({ id }) => t("The id {id} is already in use.", { id }),
  unknown_status: ({ row, value }) =>
    row == null
      ? t("That status has been deleted. Choose another.")
      : t("Row {row}: “{value}” is not a status. Add it under Statuses, or do not read that column.", { row, value }),
  built_in: ({ id }) =>
    id === "invisible"
      ? t("It is built in. It cannot be deleted, take work or hold anyone active.")
      : t("It is built in, so only its label can be changed."),
  too_many: ({ kind, limit }) =>
    kind === "correction"
      ? t("At most {limit} requests of one person can wait. Withdraw some first.", { limit })
      : t("There can be at most {limit}.", { limit }),
  too_deep: ({ limit }) => t("Departments can be nested at most {limit} deep.", { limit }),
  department_cycle: () => t("A department cannot be part of itself."),
  has_users: ({ count }) => t("Move its people elsewhere first. It still has {count}.", { count }),
  has_subdepartments: () => t("Move or delete the departments below it first."),
  has_alerts: ({ value }) => t("The alert {value} watches it. Change or delete that alert first.", { value }),
  import_under_way: () => t("An import is under way. Try again when it has finished."),
  unfinished: () => t("The change was accepted, and the server will finish it by itself."),

  wrong_encoding: ({ row }) => t("Row {row} is not in the chosen encoding. Choose another.", { row }),
  missing_column: ({ field }) =>
    t("No column was found for “{field}”. Choose one.", { field: importFieldLabel(field) }),
  ambiguous_column: ({ field }) => t("Two columns could be “{field}”. Choose one.", { field: importFieldLabel(field) }),
  ambiguous_date: ({ row, value }) =>
    t("Row {row}: “{value}” can be read with the day or the month first. Choose which.", { row, value }),
  unknown_user: unknownUser,
  ambiguous_name: ({ row, value }) =>
    t("Row {row}: “{value}” fits more than one name. Write the id instead.", { row, value }),
  empty_cell: ({ row, field }) => t("Row {row}: “{field}” is empty.", { row, field: importFieldLabel(field) }),
  // A file can be wrong in too many ways to word each, and without the cause it cannot be mended.
  invalid_cell: ({ row, field, value, detail }) =>
    `${t("Row {row}: “{value}” cannot be used as “{field}”.", { row, field: importFieldLabel(field), value })}\n${detail}`,
  invalid_row: ({ row, detail }) => `${t("Row {row} cannot be imported.", { row })}\n${detail}`,
  invalid_file: ({ detail }) => `${t("The file cannot be read as a table.")}\n${detail}`,
};

/** For the other codes. @type {Record<number, string>} */
const BY_STATUS = {
  400: t("The server did not accept these values."),
  401: t("Your sign-in has ended. Sign in again."),
  403: t("Your role does not allow this."),
  404: t("It no longer exists. Someone may have deleted it."),
  409: t("It is in use, or is being changed. Try again later."),
  412: t("It no longer exists. Someone may have deleted it."),
  413: t("It is larger than the server accepts."),
  422: t("The server did not accept these values."),
  429: t("There were too many requests. Try again in a moment."),
  503: t("The server is busy, or cannot reach its database. Try again in a moment."),
};

/** @param {number} status @param {Answer | null} answer null if it was not Rollcall that answered, but a proxy */
export function problemOf(status, answer) {
  const worded = answer && (WORDING[answer.code]?.(answer) ?? BY_STATUS[status]);
  return new Problem(worded ?? t("The server answered with status {status}.", { status }), {
    status,
    code: answer?.code,
    field: answer?.field,
    answer,
    outage: !answer || status === 429 || status >= 500,
    endsSignIn: !!answer && (status === 401 || answer.code === "user_disabled"),
  });
}

const SILENCES = {
  unreachable: t("The server cannot be reached."),
  late: t("The server did not answer in time."),
  cancelled: t("You cancelled before the server answered."),
};

/** @param {keyof typeof SILENCES} why @param {boolean} writes whether the request changes anything if it did arrive */
export function unanswered(why, writes) {
  const doubt = writes ? `\n${t("The request may still have been carried out. Check before you repeat it.")}` : "";
  return new Problem(SILENCES[why] + doubt, { outage: true });
}
