//! Deletes a space's expired rows in small batches.
//!
//! If there is an archive, a batch is read, compressed and synced without the write lock. It is then read again under
//! the lock, and deleted only if it is still the same. Otherwise it is taken back out of the archive, and begun anew.

use std::{collections::BTreeSet, time::Duration};

use jiff::civil::Date;
use rollcall_entity::{assignment, day, month, period, session, shift, span};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::archive_files::ArchiveFiles;
use crate::{
    directory::{Space, SpaceId},
    history::{
        clickhouse::log::{self, Purge, Work},
        db::{
            database::History,
            error::Result,
            sql::{CHUNK, among, delete},
            values::date_number,
        },
        directory::spaces::stored_space,
        write::unit_totals,
    },
    time::Time,
};

/// The pause between batches, which gives writers on other nodes a chance to take the write lock.
const PAUSE: Duration = Duration::from_millis(10);
/// A batch has no more spans, unless they all belong to one period.
const SPANS_AT_ONCE: usize = 2048;

/// A kind of row, and what those that have expired end before.
#[derive(Clone, Copy)]
pub enum Expired {
    Sessions(Time),
    Assignments(Time),
    Shifts(Time),
    /// With their spans. `across` takes only the periods that began before that time and ended at it or later.
    Periods {
        before: Time,
        across: Option<Time>,
    },
    /// With their months. The date is the first of a month.
    Days(Date),
}

#[derive(Default, PartialEq)]
struct Batch {
    assignments: Vec<assignment::Model>,
    shifts: Vec<shift::Model>,
    sessions: Vec<session::Model>,
    periods: Vec<period::Model>,
    spans: Vec<span::Model>,
    days: Vec<day::Model>,
}

impl History {
    /// Returns how many rows it deleted.
    pub(super) async fn delete_expired(
        &self,
        space: &SpaceId,
        expired: Expired,
        archive: &mut Option<ArchiveFiles>,
    ) -> Result<usize> {
        let mut deleted = 0;
        loop {
            let seen = expired.next_batch(&self.reader, space).await?;
            if seen.len() == 0 {
                return Ok(deleted);
            }
            if let Some(archive) = archive {
                seen.save_in(archive)?;
            }
            let transaction = self.begin_write().await?;
            let batch = expired.next_batch(&*transaction, space).await?;
            if batch.len() > 0 && (archive.is_none() || batch == seen) {
                expired.delete(&*transaction, space, &batch).await?;
                archive.iter_mut().for_each(ArchiveFiles::keep);
                transaction.commit().await?;
                deleted += batch.len();
            } else {
                drop(transaction);
                archive.iter_mut().for_each(ArchiveFiles::take_back);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

impl Expired {
    /// Whether the space's row allows the deletion. It does not if the space was erased and has been created again.
    pub fn is_sealed_in(self, space: &Space) -> bool {
        match self {
            Self::Sessions(before) => before <= space.sessions_since,
            // No stored total depends on them.
            Self::Assignments(_) | Self::Shifts(_) => true,
            Self::Periods { before, .. } => before <= space.sealed_at.earliest(),
            Self::Days(before) => before <= space.sealed_before,
        }
    }

    /// The oldest rows, in an order that is the same each time.
    async fn next_batch(self, db: &impl ConnectionTrait, space: &SpaceId) -> Result<Batch> {
        if !stored_space(db, space).await?.is_some_and(|space| self.is_sealed_in(&space)) {
            return Ok(Batch::default());
        }
        match self {
            Self::Sessions(before) => oldest_sessions(db, space, before).await,
            Self::Assignments(before) => oldest_assignments(db, space, before).await,
            Self::Shifts(before) => oldest_shifts(db, space, before).await,
            Self::Periods { before, across } => oldest_periods(db, space, before, across).await,
            Self::Days(before) => oldest_days(db, space, before).await,
        }
    }

    async fn delete(self, db: &impl ConnectionTrait, space: &str, batch: &Batch) -> Result<()> {
        match self {
            Self::Sessions(before) => {
                let ids = Vec::from_iter(batch.sessions.iter().map(|session| &session.id));
                let these = among(session::Column::Id, &ids).and(session::Column::EndedAt.lt(before.0));
                session::Entity::delete_many().filter(these).exec(db).await?;
                log::append(db, space, Work::Purge(Purge::SessionsBefore(before))).await
            }
            Self::Assignments(_) => delete::<assignment::Entity>(db, &batch.assignments).await,
            Self::Shifts(_) => delete::<shift::Entity>(db, &batch.shifts).await,
            Self::Periods { before, .. } => {
                span::Entity::delete_many().filter(spans_of(space, &batch.periods)).exec(db).await?;
                let ids = Vec::from_iter(batch.periods.iter().map(|period| &period.id));
                let these = among(period::Column::Id, &ids).and(period::Column::EndedAt.lt(before.0));
                period::Entity::delete_many().filter(these).exec(db).await?;
                Ok(())
            }
            Self::Days(before) => {
                // A user's month goes in the same transaction as its days, so that the two always agree.
                let (first, users) = month_and_users(&batch.days);
                unit_totals::delete_days(db, space, days_of(space, first, &users)).await?;
                let month = month::Column::Space.eq(space).and(month::Column::Date.eq(first));
                month::Entity::delete_many().filter(month.and(among(month::Column::User, &users))).exec(db).await?;
                log::append(db, space, Work::Purge(Purge::DaysBefore(date_number(before)))).await
            }
        }
    }
}

impl Batch {
    fn len(&self) -> usize {
        let Self { assignments, shifts, sessions, periods, spans, days } = self;
        assignments.len() + shifts.len() + sessions.len() + periods.len() + spans.len() + days.len()
    }

    fn save_in(&self, archive: &mut ArchiveFiles) -> Result<()> {
        archive.append_models::<session::Entity>(&self.sessions)?;
        archive.append_models::<period::Entity>(&self.periods)?;
        archive.append_models::<span::Entity>(&self.spans)?;
        archive.append_models::<day::Entity>(&self.days)?;
        archive.append_models::<assignment::Entity>(&self.assignments)?;
        archive.append_models::<shift::Entity>(&self.shifts)?;
        archive.sync()
    }
}

async fn oldest_sessions(db: &impl ConnectionTrait, space: &str, before: Time) -> Result<Batch> {
    let old = session::Entity::find()
        .filter(session::Column::Space.eq(space))
        .filter(session::Column::StartedAt.lt(before.0).and(session::Column::EndedAt.lt(before.0)))
        .order_by_asc(session::Column::StartedAt)
        .order_by_asc(session::Column::Id);
    Ok(Batch { sessions: old.limit(CHUNK as u64).all(db).await?, ..Batch::default() })
}

async fn oldest_assignments(db: &impl ConnectionTrait, space: &str, before: Time) -> Result<Batch> {
    let old = assignment::Entity::find()
        .filter(assignment::Column::Space.eq(space).and(assignment::Column::EndedAt.lt(before.0)))
        .order_by_asc(assignment::Column::EndedAt)
        .order_by_asc(assignment::Column::Offer);
    Ok(Batch { assignments: old.limit(CHUNK as u64).all(db).await?, ..Batch::default() })
}

async fn oldest_shifts(db: &impl ConnectionTrait, space: &str, before: Time) -> Result<Batch> {
    let old = shift::Entity::find()
        .filter(shift::Column::Space.eq(space))
        .filter(shift::Column::StartedAt.lt(before.0).and(shift::Column::EndedAt.lt(before.0)))
        .order_by_asc(shift::Column::StartedAt)
        .order_by_asc(shift::Column::User);
    Ok(Batch { shifts: old.limit(CHUNK as u64).all(db).await?, ..Batch::default() })
}

async fn oldest_periods(db: &impl ConnectionTrait, space: &str, before: Time, across: Option<Time>) -> Result<Batch> {
    let across = across.map(|at| period::Column::StartedAt.lt(at.0).and(period::Column::EndedAt.gte(at.0)));
    let old = period::Entity::find()
        .filter(period::Column::Space.eq(space).and(period::Column::EndedAt.lt(before.0)))
        .filter(Condition::all().add_option(across))
        .order_by_asc(period::Column::EndedAt)
        .order_by_asc(period::Column::Id);
    let mut periods = old.limit(CHUNK as u64).all(db).await?;
    while !periods.is_empty() {
        let limit = (periods.len() > 1).then_some(SPANS_AT_ONCE as u64 + 1);
        let mut spans = span::Entity::find().filter(spans_of(space, &periods)).limit(limit).all(db).await?;
        if limit.is_none() || spans.len() <= SPANS_AT_ONCE {
            spans.sort_by(|one, other| (one.started_at, &one.user).cmp(&(other.started_at, &other.user)));
            return Ok(Batch { periods, spans, ..Batch::default() });
        }
        periods.truncate(periods.len() / 2);
    }
    Ok(Batch::default())
}

fn spans_of(space: &str, periods: &[period::Model]) -> Condition {
    let (ids, users): (Vec<_>, Vec<_>) = periods.iter().map(|period| (&period.id, &period.user)).unzip();
    let first = periods.iter().map(|period| period.started_at).min().unwrap_or_default();
    let last = periods.iter().map(|period| period.ended_at).max().unwrap_or_default();
    Condition::all()
        .add(span::Column::Space.eq(space))
        .add(among(span::Column::User, &users))
        .add(span::Column::StartedAt.between(first, last))
        .add(among(span::Column::Period, &ids))
}

/// All of the oldest month's days, for a few users.
async fn oldest_days(db: &impl ConnectionTrait, space: &str, before: Date) -> Result<Batch> {
    let in_order = || {
        let key = [day::Column::Date, day::Column::User, day::Column::Department, day::Column::Position];
        key.into_iter().fold(day::Entity::find(), QueryOrder::order_by_asc)
    };
    let old = day::Column::Space.eq(space).and(day::Column::Date.lt(date_number(before)));
    let oldest = in_order().filter(old).limit(CHUNK as u64 / 8).all(db).await?;
    if oldest.is_empty() {
        return Ok(Batch::default());
    }
    let (first, users) = month_and_users(&oldest);
    Ok(Batch { days: in_order().filter(days_of(space, first, &users)).all(db).await?, ..Batch::default() })
}

/// The first date of the first day's month, and the users of all the days. `days` must not be empty.
fn month_and_users(days: &[day::Model]) -> (i32, Vec<&String>) {
    (days[0].date / 100 * 100 + 1, Vec::from_iter(BTreeSet::from_iter(days.iter().map(|day| &day.user))))
}

fn days_of(space: &str, first: i32, users: &[&String]) -> Condition {
    Condition::all()
        .add(day::Column::Space.eq(space))
        .add(among(day::Column::User, users))
        .add(day::Column::Date.between(first, first + 30))
}
