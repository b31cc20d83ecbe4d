//! Changes a space's time zone, as a [job](crate::history::jobs) that sums every user's days again.
//!
//! It goes through the users in the order of their ids, and keeps the last one in the space's row. The live writer
//! reads that mark, so each user's days are always wholly in one zone, and no hour counts twice meanwhile. The space
//! itself gets the new zone in the last step.

use std::time::Duration;

use rollcall_entity::space;
use tokio::time::Instant;

use super::spaces::space_model;
use crate::{
    directory::{Space, SpaceId, ZoneChange},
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
/// takes twice as many if this time was enough, or else half as many.
const QUICK_STEP: Duration = Duration::from_millis(150);

impl History {
    /// Stores a job for [`Self::change_zone`], unless the space has that zone and is to keep it.
    pub async fn begin_zone_change(&self, id: &SpaceId, calendar: &Calendar) -> Result<Option<Job>> {
        let transaction = self.begin_write().await?;
        let (space, timezone) = (self.space_for_job(&transaction, id).await?, calendar.name().to_owned());
        let jobs = table::in_space(&*transaction, id).await?;
        let is_changing = jobs.iter().any(|job| matches!(job.task, JobTask::ZoneChange { .. }));
        let mut job = None;
        if is_changing || space.timezone() != timezone {
            job = Some(table::create(&transaction, id, JobTask::ZoneChange { timezone }).await?);
        }
        transaction.commit().await.map(|()| job)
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
            let began = Instant::now();
            let next = convert_next_users(slice, space, &calendar, at_once).await?;
            at_once = if began.elapsed() < QUICK_STEP { at_once * 2 } else { at_once / 2 }.clamp(1, USERS_AT_ONCE);
            Ok(next)
        })
        .await
    }

    #[cfg(test)]
    pub async fn set_zone(&self, id: &SpaceId, calendar: &Calendar) -> Result<Space> {
        if let Some(job) = self.begin_zone_change(id, calendar).await? {
            self.change_zone(&job).await?;
        }
        self.edit_space(id, |_| Ok(())).await
    }
}

async fn convert_next_users(
    transaction: &WriteTransaction<'_>,
    space: Space,
    calendar: &Calendar,
    at_once: usize,
) -> Result<Next> {
    let db = &**transaction;
    let after = space.zone_change.as_ref().map(|change| &change.done_through);
    let users = users_after(db, &space.id, after, at_once).await?;
    let changed = Space { calendar: calendar.clone(), zone_change: None, ..space.clone() };
    let Some(last) = users.last() else {
        stale_days::mark_for_new_zone(db, &changed).await?;
        stale_curves::mark_all(db, &space.id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
        upsert::<space::Entity>(db, vec![space_model(&changed)]).await?;
        return Ok(Next::Finish);
    };
    let mut drafts = whole_histories(db, &changed, &users).await?;
    drafts.values_mut().for_each(|draft| draft.sum_days(&changed));
    timelines::save(transaction, &space.id, &drafts).await?;
    let zone_change = Some(ZoneChange { calendar: calendar.clone(), done_through: last.clone() });
    upsert::<space::Entity>(db, vec![space_model(&Space { zone_change, ..space })]).await?;
    Ok(Next::Step)
}
