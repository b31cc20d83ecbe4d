//! Changes the time zone of a space or of its departments, as a [job](crate::history::jobs) that sums every user's days again.
//!
//! It goes through the users in the order of their ids, and keeps the last one in the space's row. The live writer
//! reads that mark, so each user's days are always wholly in one zone, and no hour counts twice meanwhile. The space
//! itself gets the new zone in the last step.

use rollcall_entity::space;

use super::spaces::space_model;
use crate::{
    directory::Space,
    history::{
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::upsert,
        },
        jobs::{
            run::Next,
            table::{Job, after_jobs},
        },
        schedules,
        sites::stale_days,
        upkeep::rebuild::{Rebuilder, users_after},
        write::stale_curves::{self, Counted},
    },
    time::Time,
};

impl History {
    /// Sums the days that are not fixed in the new zones. Call [`Self::wait_for_turn`] first.
    pub async fn change_zone(&self, job: &Job) -> Result<()> {
        let mut rebuilder = Rebuilder::default();
        self.advance(job.id, "changing a zone", async |slice, job| {
            let space = self.ensure_space(slice, &job.space).await?;
            let changed = after_jobs(Space { rebuild: None, ..space.clone() }, std::slice::from_ref(job))?;
            if (&space.calendar, &space.zones) == (&changed.calendar, &changed.zones) {
                return Ok(Next::Finish);
            }
            let after = space.rebuild.as_ref().map(|rebuild| &rebuild.done_through);
            let users = users_after(&***slice, &space.id, after, rebuilder.at_once()).await?;
            if users.is_empty() {
                if space.calendar != changed.calendar {
                    follow_new_zone(slice, &changed).await?;
                }
                return upsert::<space::Entity>(&***slice, vec![space_model(&changed)]).await.map(|()| Next::Finish);
            }
            let always = Time::default()..Time::NEVER;
            rebuilder.edit_days(slice, [&space, &changed], &users, always, |draft| draft.sum_days(&changed)).await?;
            Ok(Next::Step)
        })
        .await
    }
}

/// Marks as stale what depends on the space's own zone.
async fn follow_new_zone(transaction: &WriteTransaction<'_>, space: &Space) -> Result<()> {
    let db = &**transaction;
    stale_days::mark_for_new_zone(db, space).await?;
    stale_curves::mark_all(db, &space.id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
    schedules::plan_again(db, &space.id).await
}
