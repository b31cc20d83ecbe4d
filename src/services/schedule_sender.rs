//! Sends the scheduled reports that are due.
//!
//! A due time is stored as a delivery before anything is sent, and each recipient is stored once they have it. So only a
//! crash between the sending and the storing repeats a message, and then with the same id.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{common::error::Result, scheduled_reports::ScheduledReports};
use crate::{
    actors::persistence::Persistence,
    auth::{Access, Caller},
    clock::Clock,
    directory::{Actor, ScheduleId, SpaceId, Text},
    history::{self, AuditEntry, History, SpaceCache, fingerprint},
    jobs::{LeasedJob, ReportFile},
    schedules::{Delivery, Plan, Schedule},
    settings::Settings,
    time::Calendar,
};

/// How soon a node learns of what another has scheduled, in case that one stops.
const LOOK_EVERY: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const TAKEN_AT_ONCE: u64 = 64;
/// Each has its file in memory.
const SENT_AT_ONCE: usize = 4;

type ScheduleKey<'a> = (&'a SpaceId, &'a ScheduleId);

pub struct ScheduleSender {
    pub history: Arc<History>,
    pub spaces: Arc<SpaceCache>,
    pub persistence: Persistence,
    pub clock: Arc<Clock>,
    pub reports: ScheduledReports,
    pub settings: Arc<Settings>,
    pub changed: Arc<Notify>,
    pub stopping: CancellationToken,
}

impl ScheduleSender {
    /// Until the node stops. It holds the lease only while something is due.
    pub async fn run(&self) {
        while self.stopping.run_until_cancelled(self.until_due()).await.is_some() {
            let send = async || {
                if let Err(error) = self.send_due().await {
                    tracing::debug!(error = ?error.to_string(), "scheduled reports have to wait");
                    self.stopping.run_until_cancelled(sleep(RETRY_AFTER)).await;
                }
            };
            LeasedJob::new(&self.history, "schedules", &self.settings).hold_if_in_cluster(&self.stopping, send).await;
        }
    }

    async fn until_due(&self) {
        loop {
            let next = self.history.schedules_due(self.clock.now() + LOOK_EVERY, 1).await.unwrap_or_default();
            match next.first().map_or(LOOK_EVERY, |(.., at)| at.since(self.clock.now())) {
                Duration::ZERO => return,
                pause => _ = timeout(pause, self.changed.notified()).await,
            }
        }
    }

    async fn send_due(&self) -> history::Result<()> {
        let due = self.history.schedules_due(self.clock.now(), TAKEN_AT_ONCE).await?;
        let sent = stream::iter(&due).map(|(space, id, _)| self.send((space, id))).buffer_unordered(SENT_AT_ONCE);
        sent.collect::<Vec<_>>().await.into_iter().collect()
    }

    /// Makes one try at the oldest delivery that is due.
    async fn send(&self, key @ (space, id): ScheduleKey<'_>) -> history::Result<()> {
        let now = self.clock.now();
        let Some(Schedule { plan, progress }) = self.change(key, |it, calendar| it.advance(calendar, now)).await?
        else {
            return Ok(());
        };
        let Some(delivery) = progress.deliveries.iter().find(|delivery| delivery.try_at <= now) else { return Ok(()) };
        let Some(file) = self.stopping.run_until_cancelled(self.file(key, &plan, delivery)).await else {
            return Ok(());
        };
        let mut errors = Vec::from_iter(file.as_ref().err().map(|error| format!("the report: {error}")));
        for (file, to) in file.iter().flat_map(|file| plan.to.destinations().map(move |to| (file, to))) {
            if self.stopping.is_cancelled() {
                return Ok(());
            } else if delivery.reached.contains(&to) {
                continue;
            } else if let Err(error) = file.send(&to, (space, &plan), &self.settings).await {
                errors.push(error);
                continue;
            }
            let note = |it: &mut Schedule, _: &Calendar| {
                it.delivery(delivery.due_at).into_iter().for_each(|it| it.reached.push(to.clone()))
            };
            // Giving up now would send it again.
            while self.change(key, note).await.is_err() && !self.stopping.is_cancelled() {
                sleep(RETRY_AFTER).await;
            }
        }
        if file.is_err() && self.stopping.is_cancelled() {
            return Ok(());
        }
        let error = (!errors.is_empty()).then(|| Text::from(&*errors.join("; ")).to_string());
        let (space_name, schedule) = (&**space, &**id);
        match &error {
            Some(error) => tracing::warn!(space = ?space_name, ?schedule, ?error, "a scheduled report was not sent"),
            None => {
                self.reports
                    .exports
                    .audit
                    .note(AuditEntry::new(&Actor::command("schedule"), space, "schedule.sent", id))
                    .await
            }
        }
        self.change(key, |it, _| it.note_result(delivery.due_at, error.clone(), self.clock.now())).await.map(drop)
    }

    /// `None` if the schedule has been deleted.
    async fn change(
        &self,
        key: ScheduleKey<'_>,
        change: impl Fn(&mut Schedule, &Calendar),
    ) -> history::Result<Option<Schedule>> {
        let change = |mut stored: Option<Schedule>, calendar: &Calendar| {
            stored.iter_mut().for_each(|schedule| change(schedule, calendar));
            Ok(stored)
        };
        self.history.change_schedule(key, change, None, self.clock.now()).await
    }

    async fn file(
        &self,
        (space, id): ScheduleKey<'_>,
        plan: &Plan,
        Delivery { due_at, dates, .. }: &Delivery,
    ) -> Result<ReportFile> {
        self.persistence.flush().await?;
        let (caller, space) = (Caller::of_api_key(space.clone()), self.spaces.get(space).await?);
        let access = Access { caller, claims: Default::default(), space, ip: None };
        let dates_joined = |between| match (dates.start(), dates.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}{between}{last}"),
        };
        let sender = access.space.name.as_deref().unwrap_or("Rollcall");
        Ok(ReportFile {
            id: format!("rpt_{:x}{}", due_at.0, fingerprint(&(&access.space.id, id))),
            subject: format!("{sender}: {id}, {}", dates_joined(" to ")).replace(char::is_control, " "),
            name: format!("rollcall-{}-{}.{}", plan.report, dates_joined("-to-"), plan.format.extension()),
            content: self.reports.write(&access, plan, dates).await?,
        })
    }
}
