//! Lists and changes a space's scheduled reports, and has one sent now.

use std::{sync::Arc, time::Duration};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::rust::double_option;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};
use url::Url;
use utoipa::ToSchema;

use super::{
    common::{
        edits::given_map,
        error::{Error, Result, Submitted},
        paging::{List, Paging},
    },
    scheduled_reports::ReadQuery,
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::{EditMode, ScheduleId, Space, TEXT_BYTES},
    fault::{Code, Fault},
    file_format::FileFormat,
    history::{self, AuditEntry, History},
    jobs::is_private,
    schedules::{LastResult, Plan, Recipients, ReportKind, ReportQuery, Schedule},
    settings::Settings,
    time::{Calendar, CalendarUnit, Stamp, TimeOfDay},
};

const MOST_EMAILS: usize = 20;
const URL_BYTES: usize = 4 * TEXT_BYTES;
/// Below the time after which proxies usually give up.
const RUN_ANSWERED_WITHIN: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// A new schedule needs `report`, `every`, `at` and `to`. In a change, a field that is left out keeps its value.
#[derive(Deserialize, ToSchema)]
pub struct ScheduleEdit {
    report: Option<ReportKind>,
    #[serde(default, deserialize_with = "given_map")]
    query: Option<Option<ReportQuery>>,
    every: Option<CalendarUnit>,
    /// On the clock of the space's zone.
    at: Option<TimeOfDay>,
    /// `csv` by default.
    #[serde(default, with = "double_option")]
    format: Option<Option<FileFormat>>,
    /// It replaces the whole of the stored one.
    to: Option<Recipients>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Schedule)]
pub struct ShownSchedule {
    id: ScheduleId,
    report: ReportKind,
    query: ReportQuery,
    every: CalendarUnit,
    at: TimeOfDay,
    format: FileFormat,
    to: Recipients,
    next_at: Stamp,
    /// Null until the first try.
    last: Option<ShownResult>,
    /// When a delivery that has failed is tried again.
    retry_at: Option<Stamp>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ScheduleResult)]
struct ShownResult {
    at: Stamp,
    ok: bool,
    error: Option<String>,
}

impl ShownSchedule {
    pub const READ_ONLY: &[&str] = &["next_at", "last", "retry_at"];

    fn of(space: &Space, (id, schedule): (ScheduleId, Schedule)) -> Self {
        let (next_at, Schedule { plan, progress }) = (Stamp(schedule.next_at(&space.calendar)), schedule);
        let Plan { report, query, every, at, format, to, .. } = plan;
        let failing = progress.deliveries.iter().filter(|delivery| delivery.failing_since.is_some());
        let retry_at = failing.map(|delivery| delivery.try_at).min().map(Stamp);
        let last =
            progress.last.map(|LastResult { at, error }| ShownResult { at: Stamp(at), ok: error.is_none(), error });
        Self { id, report, query, every, at, format, to, next_at, last, retry_at }
    }
}

pub struct ScheduleService {
    pub history: Arc<History>,
    pub clock: Arc<Clock>,
    pub settings: Arc<Settings>,
    /// Tells this node's sender that something may be due.
    pub changed: Arc<Notify>,
}

impl ScheduleService {
    pub async fn list(&self, access: &Access, paging: &Paging) -> Result<List<ShownSchedule>> {
        access.caller.may_administer()?;
        let page = paging.slice(self.history.schedules(&access.space.id).await?, |(id, _)| id)?;
        Ok(page.map(|schedule| ShownSchedule::of(&access.space, schedule)))
    }

    pub async fn get(&self, access: &Access, id: &ScheduleId) -> Result<ShownSchedule> {
        access.caller.may_administer()?;
        shown(access, id, self.history.schedule(&access.space.id, id).await?)
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &ScheduleId,
        mode: EditMode,
        edit: Submitted<ScheduleEdit>,
    ) -> Result<ShownSchedule> {
        access.caller.may_administer()?;
        let (edit, now) = (edit?, self.clock.now());
        let change = |stored: Option<Schedule>, calendar: &Calendar| {
            mode.check("schedule", id, stored.is_some())?;
            let plan = self.plan(access, edit, stored.as_ref().map(|stored| &stored.plan))?;
            Ok(Some(Schedule::with_plan(stored, plan, calendar, now)))
        };
        let schedule = self.history.change_schedule((&access.space.id, id), change, Some(&access.actor()), now).await?;
        self.changed.notify_one();
        shown(access, id, schedule)
    }

    pub async fn delete(&self, access: &Access, id: &ScheduleId) -> Result<()> {
        self.get(access, id).await?;
        let (key, by) = ((&access.space.id, id), access.actor());
        Ok(self.history.change_schedule(key, |_, _| Ok(None), Some(&by), self.clock.now()).await.map(drop)?)
    }

    /// Queues a delivery, and waits a while for its first try, which any node may make.
    pub async fn run(&self, access: &Access, id: &ScheduleId) -> Result<ShownSchedule> {
        access.caller.may_administer()?;
        let (space, now, deadline) = (&access.space.id, self.clock.now(), Instant::now() + RUN_ANSWERED_WITHIN);
        let queue = |mut stored: Option<Schedule>, calendar: &Calendar| {
            stored.iter_mut().try_for_each(|schedule| schedule.run(calendar, now)).map(|()| stored)
        };
        let mut schedule = match self.history.change_schedule((space, id), queue, None, now).await {
            Err(history::Error::Fault(fault)) if fault.code == Code::OverLimit => {
                return Err(Error::OverLimit(fault.to_string()));
            }
            queued => queued?,
        };
        if let Some(Schedule { plan, .. }) = &schedule {
            self.changed.notify_one();
            let entry =
                AuditEntry::new(&access.actor(), space, "schedule.run", id).with(json!({"report": plan.report}));
            self.history.audit(vec![entry]).await?;
        }
        while schedule.as_mut().and_then(|it| it.delivery(now)).is_some_and(|it| it.failing_since.is_none())
            && Instant::now() < deadline
        {
            sleep(LOOK_EVERY).await;
            schedule = self.history.schedule(space, id).await?;
        }
        shown(access, id, schedule)
    }

    fn plan(&self, access: &Access, edit: ScheduleEdit, stored: Option<&Plan>) -> Result<Plan, Fault> {
        let missing = |field| Fault::in_field(Code::MissingField, field, "a new schedule needs it");
        let to = edit.to.map(tidied).or(stored.map(|it| it.to.clone())).ok_or_else(|| missing("to"))?;
        let keeps_webhook = |stored: &Plan| stored.is_webhook_trusted && stored.to.webhook == to.webhook;
        let plan = Plan {
            report: edit.report.or(stored.map(|it| it.report)).ok_or_else(|| missing("report"))?,
            query: edit.query.unwrap_or(stored.map(|it| it.query.clone())).unwrap_or_default(),
            every: edit.every.or(stored.map(|it| it.every)).ok_or_else(|| missing("every"))?,
            at: edit.at.or(stored.map(|it| it.at)).ok_or_else(|| missing("at"))?,
            format: edit.format.unwrap_or(stored.map(|it| it.format)).unwrap_or_default(),
            is_webhook_trusted: access.caller.is_api_key() || stored.is_some_and(keeps_webhook),
            to,
        };
        ReadQuery::of(&plan)?;
        self.check_recipients(&access.space, &plan).map(|()| plan)
    }

    fn check_recipients(&self, space: &Space, Plan { to, is_webhook_trusted, .. }: &Plan) -> Result<(), Fault> {
        let invalid = |field: &str, what: &str| Err(Fault::in_field(Code::InvalidValue, field, what));
        if to.destinations().next().is_none() {
            return invalid("to", "it needs `emails` or a `webhook`");
        } else if to.emails.len() > MOST_EMAILS {
            let fault = Fault::in_field(Code::TooMany, "to.emails", format!("a schedule may have {MOST_EMAILS}"));
            return Err(fault.limit(MOST_EMAILS as u64));
        } else if let Some((index, email)) =
            to.emails.iter().find_position(|email| email.parse::<lettre::Address>().is_err())
        {
            return invalid(
                &format!("to.emails[{index}]"),
                &format!("{email:?} is not an address such as ada@example.com"),
            );
        } else if !to.emails.is_empty() && !self.settings.mail.is_set() {
            return invalid(
                "to.emails",
                "this server cannot send mail until mail.url and mail.from are in its settings",
            );
        }
        let is_configured = |webhook: &&String| self.settings.webhooks.iter().any(|it| it.is_named(webhook, &space.id));
        let Some(webhook) = to.webhook.as_ref().filter(|webhook| !is_configured(webhook)) else { return Ok(()) };
        match Url::parse(webhook)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && webhook.len() <= URL_BYTES)
        {
            None => invalid(
                "to.webhook",
                &format!(
                    "it is not an https:// or http:// URL of up to {URL_BYTES} bytes, or a webhook's name in the settings"
                ),
            ),
            Some(url) if !is_webhook_trusted && is_private(&url) => {
                invalid("to.webhook", "only the API key may give a private address; or name a webhook of the settings")
            }
            Some(_) => Ok(()),
        }
    }
}

/// Without the spaces, blanks and repeats that a form leaves.
fn tidied(Recipients { emails, webhook }: Recipients) -> Recipients {
    let tidy = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let emails = emails.into_iter().filter_map(tidy).unique_by(|email| email.to_lowercase());
    Recipients { emails: emails.collect(), webhook: webhook.and_then(tidy) }
}

fn shown(access: &Access, id: &ScheduleId, schedule: Option<Schedule>) -> Result<ShownSchedule> {
    Ok(ShownSchedule::of(&access.space, (id.clone(), schedule.ok_or_else(|| Error::not_found("schedule", id))?)))
}
