//! Changes a space's time zone, as a [job](crate::history::jobs) that sums every user's days again.
//!
//! It goes through the users in the order of their ids, and keeps the last one in the space's row. The live writer
//! reads that mark, so each user's days are always wholly in one zone, and no hour counts twice meanwhile. The space
//! itself gets the new zone in the last step.

use rollcall_entity::space;

use super::spaces::space_model;
use crate::{
    directory::{Space, SpaceId, UserId, ZoneChange},
    history::{
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::upsert,
            values::unreadable,
        },
        jobs::{
            run::Next,
            table::{self, Job, JobTask},
        },
        sites::stale_days,
        upkeep::rebuild::{USERS_AT_ONCE, users_after, whole_histories},
        write::{
            stale_curves::{self, Counted},
            timelines,
        },
    },
    time::Calendar,
};

/// A step loads its users' whole histories, which may be of any size. So the first step takes one user, and the next
/// takes twice as many if it loaded fewer spans than this, or else half as many.
const SPANS_AT_ONCE: usize = 4096;

impl History {
    /// Stores a job for [`Self::change_zone`], unless the space has that zone and is to keep it.
    pub(super) async fn begin_zone_change(
        &self,
        transaction: &WriteTransaction<'_>,
        id: &SpaceId,
        calendar: &Calendar,
    ) -> Result<Option<Job>> {
        let (space, timezone) = (self.space_for_job(transaction, id).await?, calendar.name().to_owned());
        let jobs = table::in_space(&**transaction, id).await?;
        let is_changing = jobs.iter().any(|job| matches!(job.task, JobTask::ZoneChange { .. }));
        if !is_changing && space.timezone() == timezone {
            return Ok(None);
        }
        table::create(transaction, id, JobTask::ZoneChange { timezone }).await.map(Some)
    }

    /// The space, with the zone that it will have once its pending jobs are done.
    pub async fn space_after_jobs(&self, id: &SpaceId) -> Result<Space> {
        // In this order, so that a job which ends meanwhile is seen in one or the other.
        let jobs = table::in_space(&self.reader, id).await?;
        let mut space = self.space(id).await?.unwrap_or_else(|| self.new_space(id));
        for job in jobs {
            if let JobTask::ZoneChange { timezone } = job.task {
                space.calendar = Calendar::named(&timezone).map_err(unreadable)?;
            }
        }
        Ok(space)
    }

    /// Sums the days that are not sealed in the new zone. Call [`Self::wait_for_turn`] first.
    pub async fn change_zone(&self, job: &Job) -> Result<()> {
        let JobTask::ZoneChange { timezone } = &job.task else { return Ok(()) };
        let (calendar, mut at_once) = (Calendar::named(timezone).map_err(unreadable)?, 1);
        self.advance(job.id, "changing a zone", async |slice, job| {
            let space = self.ensure_space(slice, &job.space).await?;
            if space.timezone() == timezone {
                return Ok(Next::Finish);
            }
            let after = space.zone_change.as_ref().map(|change| &change.done_through);
            let users = users_after(&***slice, &space.id, after, at_once).await?;
            let changed = Space { calendar: calendar.clone(), zone_change: None, ..space.clone() };
            let Some(last) = users.last() else { return switch_to(slice, &changed).await.map(|()| Next::Finish) };

            let spans = sum_days_again(slice, &changed, &users).await?;
            at_once = if spans < SPANS_AT_ONCE { at_once * 2 } else { at_once / 2 }.clamp(1, USERS_AT_ONCE);
            let zone_change = Some(ZoneChange { calendar: calendar.clone(), done_through: last.clone() });
            upsert::<space::Entity>(&***slice, vec![space_model(&Space { zone_change, ..space })]).await?;
            Ok(Next::Step)
        })
        .await
    }

    #[cfg(test)]
    pub async fn set_zone(&self, id: &SpaceId, calendar: &Calendar) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let job = self.begin_zone_change(&transaction, id, calendar).await?;
        transaction.commit().await?;
        if let Some(job) = job {
            self.change_zone(&job).await?;
        }
        self.create_space(id).await
    }
}

/// Returns how many spans that took.
async fn sum_days_again(transaction: &WriteTransaction<'_>, space: &Space, users: &[UserId]) -> Result<usize> {
    let mut drafts = whole_histories(&**transaction, space, users).await?;
    drafts.values_mut().for_each(|draft| draft.sum_days(space));
    timelines::save(transaction, &space.id, &drafts).await?;
    Ok(drafts.values().map(|draft| draft.stored.spans.len()).sum())
}

/// Stores the space with its new zone, and marks as stale the caches that follow the zone.
async fn switch_to(transaction: &WriteTransaction<'_>, space: &Space) -> Result<()> {
    let db = &**transaction;
    stale_days::mark_for_new_zone(db, space).await?;
    stale_curves::mark_all(db, &space.id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
    upsert::<space::Entity>(db, vec![space_model(space)]).await
}
