//! Changes a space's settings and its statuses.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::civil::Date;
use rollcall_entity::space;
use serde_json::{Value, json};

use super::{
    alerts::check_no_alerts,
    spaces::{space_model, stored_space},
};
use crate::{
    alerts::{Condition, Rule},
    clock::Clock,
    directory::{Actor, EditMode, Space, SpaceId, Status},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{database::History, error::Result, sql::upsert},
        jobs::table::{self, Job, JobTask},
    },
    time::Calendar,
};

/// The settings that decide how days are summed. `None` leaves one as it is.
pub struct DaysEdit {
    pub calendar: Option<Calendar>,
    pub locked_through: Option<Option<Date>>,
}

impl DaysEdit {
    /// The lock moves first, so the days that it takes keep their zone. A value that the space has needs no job, unless
    /// one of `pending` changes it: the caller must then wait for that.
    fn tasks(self, space: &Space, pending: &[Job]) -> Result<Vec<JobTask>> {
        let is_locking = pending.iter().any(|job| matches!(job.task, JobTask::Lock { .. }));
        let is_rezoning = pending.iter().any(|job| matches!(job.task, JobTask::ZoneChange { .. }));
        let through = self.locked_through.filter(|through| is_locking || *through != space.lock.through());
        let zone = self.calendar.filter(|calendar| is_rezoning || calendar.name() != space.timezone());
        if let Some(Some(date)) = through {
            let space = table::after_jobs(space.clone(), pending)?;
            if date.year() < 1970 || space.lock_through(Some(date)).end().latest() > Clock::wall() {
                let zones = space.calendars().map(Calendar::name).join(" and ");
                let what = format!("it must be a date since 1970 that is over in {zones}");
                return Err(Fault::in_field(Code::NotOver, "locked_through", what).into());
            }
        }
        let zone = zone.map(|calendar| JobTask::ZoneChange { timezone: calendar.name().into() });
        Ok(through.map(|through| JobTask::Lock { through }).into_iter().chain(zone).collect())
    }
}

fn audited(space: &Space) -> Value {
    let Space { name, public_availability, site, retention, capacity, .. } = space;
    let policy = space.policy.clone().unwrap_or_default();
    json!({
        "name": name, "timezone": space.timezone(), "public_availability": public_availability, "visitors": site,
        "locked_through": space.lock.through(), "presence": policy.presence, "history": policy.history,
        "retention": retention, "capacity": capacity,
    })
}

impl History {
    /// Returns the space, without its departments or users. It is created if it does not exist.
    pub async fn create_space(&self, id: &SpaceId) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let space = self.ensure_space(&transaction, id).await?;
        transaction.commit().await.map(|()| space)
    }

    /// The space, with the zone and the lock that it will have once its pending jobs are done.
    pub async fn space_after_jobs(&self, id: &SpaceId) -> Result<Space> {
        // In this order, so that a job which ends meanwhile is seen in one or the other.
        let jobs = table::in_space(&self.reader, id).await?;
        table::after_jobs(self.space(id).await?.unwrap_or_else(|| self.new_space(id)), &jobs)
    }

    /// Creates or changes a space. `edit` gets it without departments or users, and must not change its zone or its lock.
    /// Those take jobs, which are returned in their order for [`Self::rebuild_days`].
    pub async fn edit_space(
        &self,
        id: &SpaceId,
        mode: EditMode,
        edit: impl FnOnce(&mut Space) -> Result<(), Fault>,
        days: DaysEdit,
        by: &Actor,
    ) -> Result<(Space, Vec<Job>)> {
        let transaction = self.begin_write().await?;
        let (before, mut jobs) = (stored_space(&*transaction, id).await?, table::in_space(&*transaction, id).await?);
        mode.check("space", id, before.is_some())?;
        let mut space = self.ensure_space(&transaction, id).await?;
        edit(&mut space)?;
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        let (before, ahead) = (before.map(|space| table::after_jobs(space, &jobs)).transpose()?, jobs.len());
        for task in days.tasks(&space, &jobs)? {
            self.space_for_job(&transaction, id).await?;
            jobs.push(table::create(&transaction, id, task).await?);
        }
        let space = table::after_jobs(space, &jobs)?;
        let values = [before.as_ref().map(audited), Some(audited(&space))];
        audit::append(&transaction, AuditEntry::of_edit(by, id, "space", id, values)).await?;
        transaction.commit().await.map(|()| (space, jobs.split_off(ahead)))
    }

    /// Call [`Self::wait_for_turn`] first.
    pub async fn rebuild_days(&self, job: &Job) -> Result<()> {
        match job.task {
            JobTask::Lock { .. } => self.move_lock(job).await,
            _ => self.change_zone(job).await,
        }
    }

    #[cfg(test)]
    pub async fn edit_days(&self, id: &SpaceId, days: DaysEdit) -> Result<Space> {
        let (space, jobs) =
            self.edit_space(id, EditMode::CreateOrChange, |_| Ok(()), days, &Actor::command("test")).await?;
        for job in jobs {
            self.rebuild_days(&job).await?;
        }
        Ok(space)
    }

    #[cfg(test)]
    pub async fn set_zone(&self, id: &SpaceId, calendar: &Calendar) -> Result<Space> {
        self.edit_days(id, DaysEdit { calendar: Some(calendar.clone()), locked_through: None }).await
    }

    pub async fn edit_statuses(
        &self,
        id: &SpaceId,
        edit: impl FnOnce(&mut Vec<Status>) -> Result<(), Fault>,
        by: &Actor,
    ) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let before = self.ensure_space(&transaction, id).await?;
        let mut space = before.clone();
        edit(&mut space.statuses)?;
        for Status { id: deleted, .. } in before.statuses.iter().filter(|status| space.status(&status.id).is_none()) {
            let watches_it =
                |rule: &Rule| matches!(&rule.condition, Condition::Overrun { status, .. } if status == deleted);
            check_no_alerts(&*transaction, id, ("status", deleted), watches_it).await?;
        }
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        let statuses = BTreeSet::from_iter(before.statuses.iter().chain(&space.statuses).map(|status| &status.id));
        let entries = statuses.into_iter().filter_map(|status| {
            let values = [&before, &space].map(|space| space.status(status).map(|status| json!(status)));
            AuditEntry::of_edit(by, id, "status", status, values)
        });
        audit::append(&transaction, Vec::from_iter(entries)).await?;
        transaction.commit().await.map(|()| space)
    }
}
