// The reports that are sent at set times, by e-mail or to a webhook.
/** @import { Page, Schedule } from "../types.js" */
import { call, get, item, list } from "../api.js";
import { space } from "../directory.js";
import { t } from "../i18n.js";
import { Problem } from "../problem.js";
import { completeSchedule, scheduleBody, scheduleFields } from "../schedules/form.js";
import { EVERY, describeReport, recipients } from "../schedules/words.js";
import { formatMoment } from "../time.js";
import { addButton, button } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { fill, h, patch } from "../ui/dom.js";
import { createEditor } from "../ui/editor.js";
import { icon } from "../ui/icons.js";
import { card, empty, loaded, pageHeader } from "../ui/layout.js";

const REFRESH_MS = 15_000;

/** @param {string} time */
const moment = (time) => ({ time: formatMoment(Date.parse(time)) });

/** @param {Schedule} schedule */
function lastResult({ last }) {
  if (!last) return h("span", { class: "badge grey" }, icon("clock"), t("Not sent yet"));
  return last.ok
    ? h("span", { class: "badge green" }, icon("check"), t("Sent {time}", moment(last.at)))
    : h("span", { class: "badge red" }, icon("alert"), t("Failed {time}", moment(last.at)));
}

/** @param {Schedule} schedule */
function description(schedule) {
  const { id, every, at, next_at, retry_at, last } = schedule;
  const times = [
    `${EVERY.get(every)} · ${at}`,
    t("Next: {time}", moment(next_at)),
    retry_at && t("Retry: {time}", moment(retry_at)),
  ];
  return h(
    "div",
    { class: "stack tight" },
    h("div", { class: "row" }, h("strong", {}, h("bdi", {}, id)), lastResult(schedule)),
    h("p", {}, describeReport(schedule)),
    h("small", {}, t("{label}: {message}", { label: t("To"), message: recipients(schedule) })),
    h("small", {}, times.filter(Boolean).join(" · ")),
    last?.error && h("small", { class: "fault red" }, last.error),
  );
}

/** @param {string} id @param {() => void} changed */
const sendNow = (id, changed) =>
  openForm({
    title: t("Send {name} now?", { name: id }),
    text: t("It covers the last day, week or month that is over. Its next time stays as it is."),
    action: t("Send"),
    async submit(_, { signal }) {
      const path = item("schedules", id);
      const before = await get(path, {}, signal);
      /** @type {Schedule} */
      const { last } = await call("POST", `${path}/run`, { signal, patient: true }).finally(changed);
      // The server answers without a result if the first try is slow.
      if (!last || last.at === before.last?.at) return t("The report is still being sent.");
      if (!last.ok) throw new Problem(`${t("The report could not be sent.")}\n${last.error}`);
      return t("The report was sent.");
    },
  });

/** @param {Page} page */
export default function schedulesPage(page) {
  const changed = () => void body.reload();
  const editor = createEditor({
    collection: "schedules",
    addTitle: t("Schedule a report"),
    idHint: t("Its name here and in the API. It cannot be changed."),
    fields: scheduleFields,
    toBody: scheduleBody,
    complete: completeSchedule,
    deleteText: t("It is no longer sent."),
    changed,
  });
  const entries = h("ul", { class: "entries", "aria-label": t("Scheduled reports") });
  /** Kept from one refresh to the next, with the focus in them. @type {Map<string, HTMLElement>} */
  let lines = new Map();

  /** @param {Schedule} schedule */
  function line(schedule) {
    const { id } = schedule;
    const node = lines.get(id) ?? h("li");
    const send = button([icon("send"), t("Send now")], () => sendNow(id, changed));
    patch(node, [description(schedule), h("div", { class: "row" }, send, editor.buttons(id, id))]);
    return node;
  }

  /** @param {Schedule[]} schedules */
  function draw(schedules) {
    lines = new Map(schedules.map((schedule) => [schedule.id, line(schedule)]));
    fill(entries, [...lines.values()]);
    return schedules.length ? entries : empty("send", t("No report is scheduled"));
  }
  const body = loaded(page, [], (signal) => list("schedules", {}, signal), draw);
  page.poll(REFRESH_MS, body.refresh);

  const about = t("Reports that go out by e-mail or to a webhook. Times are in {zone}.", { zone: space.timezone });
  return [
    pageHeader(t("Scheduled reports"), about, addButton(t("Schedule a report"), editor.add)),
    card({ flush: true }, body.node),
  ];
}
