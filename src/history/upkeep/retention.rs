//! Deletes old rows in small batches. Each kind of row that expires is a step of [`History::expire`].
//!
//! Daily totals are normally recomputed from spans. So before a day's spans are deleted, the day is *sealed*: the space
//! records that its totals are final. A period is deleted together with its spans.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::Path,
    time::Duration,
};

use flate2::{Compression, write::GzEncoder};
use jiff::civil::Date;
use rollcall_entity::{day, month, period, session, span};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, IdenStatic, Iterable, ModelTrait, QueryFilter, QueryOrder,
    QuerySelect, Value,
};
use serde_json::json;
use uuid::Uuid;

use crate::{
    directory::{Space, SpaceId},
    history::{
        clickhouse::log::{self, Purge, Work},
        db::{
            database::History,
            error::{Error, Result},
            guard::Transaction,
            sql::{CHUNK, among, upsert},
            values::{date_number, to_json},
        },
        directory::spaces::{space_model, stored_space},
        query::{filter::Filter, open::open_spans},
        write::stale_curves::Counted,
    },
    private_files,
    time::Time,
};

/// The pause between batches, which gives writers on other nodes a chance to take the write lock.
const PAUSE: Duration = Duration::from_millis(10);

/// How long each kind of row is kept; `None` is for ever. Sessions must not be kept longer than spans, nor spans longer
/// than days.
#[derive(Clone, Copy, Debug)]
pub struct Keep {
    pub sessions: Duration,
    pub spans: Option<Duration>,
    pub days: Option<Duration>,
}

impl History {
    /// Deletes a space's expired rows, and returns how many. If `archive` names a folder, they are saved there first.
    pub async fn expire(&self, space: &SpaceId, keep: Keep, archive: Option<&Path>, now: Time) -> Result<usize> {
        let Some(space) = self.seal(space, keep, now).await? else { return Ok(0) };
        let date = |kept| Ord::min(space.calendar.date_of(now - kept), space.sealed_before);
        let time = |kept| Ord::min(space.calendar.start_of(date(kept)), space.sealed_at);
        let mut run = RetentionRun { space: &space.id, archive, id: Uuid::now_v7(), removed: 0 };
        self.seal_curves(&space.id, Counted::Sessions, space.sessions_since, now).await?;
        self.in_batches(async |db| run.sessions(db, space.sessions_since).await).await?;
        if let Some(kept) = keep.spans {
            self.seal_curves(&space.id, Counted::Users, time(kept), now).await?;
            self.in_batches(async |db| run.periods(db, time(kept)).await).await?;
        }
        if let Some(kept) = keep.days {
            self.in_batches(async |db| run.days(db, date(kept).first_of_month()).await).await?;
        }
        Ok(run.removed)
    }

    /// Records in the space's row the cutoffs before which rows will be deleted, and returns the updated space. Returns
    /// `None` if nothing is old enough. A cutoff moves only if there are rows before it, because sealed days refuse
    /// imports, and a new space must still be able to import its past.
    async fn seal(&self, id: &SpaceId, keep: Keep, now: Time) -> Result<Option<Space>> {
        let Some(space) = stored_space(&self.reader, id).await? else { return Ok(None) };
        if !self.has_rows_before(&space, now - keep.sessions).await? {
            return Ok(None);
        }
        let spans = match keep.spans {
            Some(kept) if self.has_rows_before(&space, now - kept).await? => Some(kept),
            _ => None,
        };
        let transaction = self.begin_write().await?;
        let Some(mut space) = stored_space(&*transaction, id).await? else { return Ok(None) };
        // The daily totals do not include open spans yet, so no cutoff may pass the start of one.
        let open = open_spans(&*transaction, &Filter::all(id.clone()), None).await?;
        let date = |kept| space.calendar.date_of(open.values().map(|span| span.started_at).fold(now - kept, Ord::min));
        let (sessions_before, spans_before) = (date(keep.sessions), spans.map(date));
        space.sessions_since = Ord::max(space.sessions_since, space.calendar.start_of(sessions_before));
        if let Some(before) = spans_before.filter(|before| *before > space.sealed_before) {
            (space.sealed_before, space.sealed_at) =
                (before, Ord::max(space.sealed_at, space.calendar.start_of(before)));
        }
        upsert::<rollcall_entity::space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        transaction.commit().await?;
        Ok(Some(space))
    }

    /// Whether any day before that of `time` has history.
    async fn has_rows_before(&self, space: &Space, time: Time) -> Result<bool> {
        let (id, date) = (&*space.id, space.calendar.date_of(time));
        let days = day::Column::Space.eq(id).and(day::Column::Date.lt(date_number(date)));
        // A period of zero length creates no row in `days`.
        let periods = period::Column::Space.eq(id).and(period::Column::EndedAt.lt(space.calendar.start_of(date).0));
        Ok(day::Entity::find().filter(days).one(&self.reader).await?.is_some()
            || period::Entity::find().filter(periods).one(&self.reader).await?.is_some())
    }

    /// Runs `batch` in a transaction of its own for as long as it finds rows.
    async fn in_batches(&self, mut batch: impl AsyncFnMut(&Transaction) -> Result<bool>) -> Result<()> {
        loop {
            let transaction = self.begin_write().await?;
            if !batch(&transaction).await? {
                return Ok(());
            }
            transaction.commit().await?;
            tokio::time::sleep(PAUSE).await;
        }
    }
}

/// One run of retention in one space. `sessions`, `periods` and `days` each delete one batch, and return whether they
/// found any rows.
struct RetentionRun<'a> {
    space: &'a SpaceId,
    archive: Option<&'a Path>,
    /// Part of the archive files' names, so that no run appends to another's. A crash can then damage only the last
    /// batch of a file, whose rows have not been deleted yet.
    id: Uuid,
    removed: usize,
}

impl RetentionRun<'_> {
    async fn sessions(&mut self, db: &impl ConnectionTrait, before: Time) -> Result<bool> {
        let old = session::Entity::find()
            .filter(session::Column::Space.eq(&**self.space))
            .filter(session::Column::StartedAt.lt(before.0).and(session::Column::EndedAt.lt(before.0)));
        let old = old.order_by_asc(session::Column::StartedAt).limit(CHUNK as u64).all(db).await?;
        let ids: Vec<&String> = old.iter().map(|session| &session.id).collect();
        if self.count_and_archive::<session::Entity>(&old)? {
            session::Entity::delete_many().filter(among(session::Column::Id, &ids)).exec(db).await?;
            log::append(db, self.space, Work::Purge(Purge::SessionsBefore(before))).await?;
        }
        Ok(!old.is_empty())
    }

    async fn periods(&mut self, db: &impl ConnectionTrait, before: Time) -> Result<bool> {
        let old = period::Column::Space.eq(&**self.space).and(period::Column::EndedAt.lt(before.0));
        let old = period::Entity::find()
            .filter(old)
            .order_by_asc(period::Column::EndedAt)
            .limit(CHUNK as u64)
            .all(db)
            .await?;
        let Some(last) = old.last() else { return Ok(false) };
        let (ids, users): (Vec<_>, Vec<_>) = old.iter().map(|period| (&period.id, &period.user)).unzip();
        let theirs = span::Column::Space
            .eq(&**self.space)
            .and(among(span::Column::User, &users))
            .and(span::Column::StartedAt.lt(last.ended_at))
            .and(among(span::Column::Period, &ids));
        self.count_and_archive::<span::Entity>(&span::Entity::find().filter(theirs.clone()).all(db).await?)?;
        self.count_and_archive::<period::Entity>(&old)?;
        span::Entity::delete_many().filter(theirs).exec(db).await?;
        period::Entity::delete_many().filter(among(period::Column::Id, &ids)).exec(db).await?;
        Ok(true)
    }

    /// Deletes a user's month in the same transaction as its days, so that the two always agree.
    async fn days(&mut self, db: &impl ConnectionTrait, before: Date) -> Result<bool> {
        let old = day::Column::Space.eq(&**self.space).and(day::Column::Date.lt(date_number(before)));
        let oldest =
            day::Entity::find().filter(old).order_by_asc(day::Column::Date).limit(CHUNK as u64 / 8).all(db).await?;
        let Some(first) = oldest.first().map(|day| day.date / 100 * 100 + 1) else { return Ok(false) };
        let users = Vec::from_iter(BTreeSet::from_iter(oldest.iter().map(|day| &day.user)));
        let theirs = day::Column::Space
            .eq(&**self.space)
            .and(among(day::Column::User, &users))
            .and(day::Column::Date.between(first, first + 30));
        self.count_and_archive::<day::Entity>(&day::Entity::find().filter(theirs.clone()).all(db).await?)?;
        day::Entity::delete_many().filter(theirs).exec(db).await?;
        log::append(db, self.space, Work::Purge(Purge::DaysBefore(date_number(before)))).await?;
        let month = month::Column::Space.eq(&**self.space).and(month::Column::Date.eq(first));
        month::Entity::delete_many().filter(month.and(among(month::Column::User, &users))).exec(db).await?;
        Ok(true)
    }

    /// Counts rows that are about to be deleted and, if archiving is on, writes and syncs them to disk. Returns whether
    /// there are any.
    fn count_and_archive<E: EntityTrait>(&mut self, rows: &[E::Model]) -> Result<bool> {
        self.removed += rows.len();
        if let Some(folder) = self.archive.filter(|_| !rows.is_empty()) {
            let file = folder.join(format!("{}-{}.jsonl.gz", E::default().table_name(), self.id));
            append::<E>(folder, &file, rows).map_err(|cause| Error::File { path: file, cause })?;
        }
        Ok(!rows.is_empty())
    }
}

/// Adds a gzip member with a line of JSON for each row.
fn append<E: EntityTrait>(folder: &Path, file: &Path, rows: &[E::Model]) -> io::Result<()> {
    private_files::create_folder(folder)?;
    let mut member =
        GzEncoder::new(private_files::options().create(true).append(true).open(file)?, Compression::default());
    for row in rows {
        let field = |column: E::Column| {
            let value = match row.get(column) {
                Value::String(text) => json!(text),
                Value::BigInt(number) => json!(number),
                Value::Int(number) => json!(number),
                Value::Bool(flag) => json!(flag),
                other => json!(other.to_string()),
            };
            (column.as_str().to_owned(), value)
        };
        writeln!(member, "{}", to_json(&E::Column::iter().map(field).collect::<serde_json::Map<_, _>>()))?;
    }
    member.finish()?.sync_all()
}
