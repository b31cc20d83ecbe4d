//! Changes a space's time zone, as a [job](crate::history::jobs) that sums every user's days again.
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
            values::unreadable,
        },
        jobs::{
            run::Next,
            table::{Job, JobTask},
        },
        sites::stale_days,
        upkeep::rebuild::{Rebuilder, users_after},
        write::stale_curves::{self, Counted},
    },
    time::{Calendar, Time},
};

impl History {
    /// Sums the days that are not fixed in the new zone. Call [`Self::wait_for_turn`] first.
    pub async fn change_zone(&self, job: &Job) -> Result<()> {
        let JobTask::ZoneChange { timezone } = &job.task else { return Ok(()) };
        let (calendar, mut rebuilder) = (Calendar::named(timezone).map_err(unreadable)?, Rebuilder::default());
        self.advance(job.id, "changing a zone", async |slice, job| {
            let space = self.ensure_space(slice, &job.space).await?;
            if space.timezone() == timezone {
                return Ok(Next::Finish);
            }
            let after = space.rebuild.as_ref().map(|rebuild| &rebuild.done_through);
            let users = users_after(&***slice, &space.id, after, rebuilder.at_once()).await?;
            let changed = Space { calendar: calendar.clone(), rebuild: None, ..space.clone() };
            if users.is_empty() {
                return switch_to(slice, &changed).await.map(|()| Next::Finish);
            }
            let always = Time::default()..Time::NEVER;
            rebuilder.edit_days(slice, [&space, &changed], &users, always, |draft| draft.sum_days(&changed)).await?;
            Ok(Next::Step)
        })
        .await
    }
}

/// Stores the space with its new zone, and marks as stale the caches that follow the zone.
async fn switch_to(transaction: &WriteTransaction<'_>, space: &Space) -> Result<()> {
    let db = &**transaction;
    stale_days::mark_for_new_zone(db, space).await?;
    stale_curves::mark_all(db, &space.id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
    upsert::<space::Entity>(db, vec![space_model(space)]).await
}
