//! The log of changes that have not been copied to ClickHouse yet. It is a table in SQL.
//!
//! A counter in the database, not a node's settings, decides whether changes are logged. So even a node that has no
//! ClickHouse configured logs its writes, and cannot make the copy stale unnoticed.

use std::time::Duration;

use jiff::Timestamp;
use rollcall_entity::{space, unmirrored};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};

use crate::{
    directory::UserId,
    history::db::{
        database::History,
        error::Result,
        sql::{CHUNK, counter, insert_missing, set_counter},
        values::{date_number, from_json, to_json},
    },
    ledger::DayKey,
    time::Time,
};

/// The names of two counters: the copy's generation (zero while there is no copy), and the latest entry's version.
const GENERATION: &str = "mirror_generation";
const VERSION: &str = "mirror_version";
/// The copy is abandoned once an entry has waited this long, so that the log cannot grow for ever.
const ABANDONED_AFTER: Duration = Duration::from_secs(14 * 86_400);
/// The limits on one batch of copying: its number of entries, and its weight, which is roughly its number of rows.
const BATCH_ENTRIES: u64 = 4096;
const BATCH_WEIGHT: i32 = 20_000;

/// How far the copy has got in the log. ClickHouse stores a checkpoint, and another follows from the log in SQL.
/// Comparing the two reveals when either side has been restored from a backup.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Chosen at random when the copy is begun.
    pub generation: i64,
    pub version: i64,
}

/// A day's or a month's key within its space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DayId {
    pub user: String,
    pub date: i32,
    pub department: String,
    pub position: String,
}

impl DayId {
    pub fn new(user: &UserId, key: &DayKey) -> Self {
        Self {
            user: user.to_string(),
            date: date_number(key.date),
            department: key.department.as_deref().unwrap_or_default().into(),
            position: key.position.as_deref().unwrap_or_default().into(),
        }
    }
}

/// One entry of the log. It is stored as JSON, so renaming a variant or a field breaks existing entries.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// These days and sessions, and the months of these days, have been changed or deleted.
    Copy {
        days: Vec<DayId>,
        sessions: Vec<String>,
    },
    /// Part of the initial copy: the users whose ids sort after this one have not been copied yet.
    Fill {
        after: String,
    },
    Purge(Purge),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purge {
    /// A user, or all of the space.
    Erasure(Option<UserId>),
    /// At most [`CHUNK`] ids, of an import that was undone.
    Sessions(Vec<String>),
    SessionsBefore(Time),
    DaysBefore(i32),
}

impl Work {
    /// Cuts a `Copy` into entries of at most [`CHUNK`] rows, so that none is too large for a statement. One that has no
    /// rows gives no entry.
    fn into_entries(self) -> Vec<Self> {
        let Self::Copy { days, sessions } = self else { return vec![self] };
        if (1..=CHUNK).contains(&(days.len() + sessions.len())) {
            return vec![Self::Copy { days, sessions }];
        }
        let days = days.chunks(CHUNK).map(|days| Self::Copy { days: days.to_vec(), sessions: Vec::new() });
        days.chain(sessions.chunks(CHUNK).map(|ids| Self::Copy { days: Vec::new(), sessions: ids.to_vec() })).collect()
    }

    fn row(&self, space: &str, version: i64) -> unmirrored::Model {
        let (first_date, weight) = match self {
            Self::Copy { days, sessions } => {
                (days.iter().map(|day| day.date).fold(i32::MAX, i32::min), (days.len() + sessions.len()) as i32)
            }
            Self::Fill { .. } => (0, BATCH_WEIGHT / 16),
            // A batch's ids must fit into one query, of 256 KiB by default.
            Self::Purge(Purge::Sessions(_)) => (i32::MAX, BATCH_WEIGHT / 16),
            Self::Purge(Purge::SessionsBefore(_)) => (i32::MAX, BATCH_WEIGHT / 256),
            Self::Purge(_) => (0, BATCH_WEIGHT / 256),
        };
        let noted_at = Timestamp::now().as_millisecond();
        unmirrored::Model { version, space: space.into(), noted_at, first_date, weight, work: to_json(self) }
    }
}

/// Appends to the log, unless there is no ClickHouse copy. `db` must hold the write lock, which keeps the versions
/// consecutive and in commit order.
pub async fn append(db: &impl ConnectionTrait, space: &str, work: Work) -> Result<()> {
    append_all(db, vec![(space, work)]).await
}

/// Like [`append`], for the work of several spaces.
pub async fn append_all(db: &impl ConnectionTrait, work: Vec<(&str, Work)>) -> Result<()> {
    let cut = |(space, work)| Work::into_entries(work).into_iter().map(move |entry| (space, entry));
    let entries = Vec::from_iter(work.into_iter().flat_map(cut));
    if entries.is_empty() || counter(db, GENERATION).await? == 0 {
        return Ok(());
    }
    let latest = counter(db, VERSION).await?;
    let rows = entries.iter().zip(latest + 1..).map(|((space, entry), version)| entry.row(space, version));
    insert_missing::<unmirrored::Entity>(db, rows.collect()).await?;
    set_counter(db, VERSION, latest + entries.len() as i64).await
}

/// Where the log starts and ends in one snapshot.
#[derive(Clone, Copy)]
pub struct LogBounds {
    /// Everything up to here has been copied, and deleted from the log.
    pub copied: Checkpoint,
    pub latest: i64,
}

impl LogBounds {
    pub async fn of(snapshot: &impl ConnectionTrait) -> Result<Self> {
        let (generation, latest) = (counter(snapshot, GENERATION).await?, counter(snapshot, VERSION).await?);
        let first =
            in_order().select_only().column(unmirrored::Column::Version).into_tuple::<i64>().one(snapshot).await?;
        Ok(Self { copied: Checkpoint { generation, version: first.map_or(latest, |first| first - 1) }, latest })
    }

    /// Whether a copy at this checkpoint can continue from this log. It must be of the same generation, have every
    /// entry that was deleted from the log, and not be ahead of the log.
    pub fn can_resume_from(&self, checkpoint: Checkpoint) -> bool {
        checkpoint.generation == self.copied.generation
            && (self.copied.version..=self.latest).contains(&checkpoint.version)
    }
}

fn in_order() -> sea_orm::Select<unmirrored::Entity> {
    unmirrored::Entity::find().order_by_asc(unmirrored::Column::Version)
}

/// The next batch to copy: the oldest entries, each with its space.
pub async fn oldest(db: &impl ConnectionTrait) -> Result<Vec<(String, Work)>> {
    let weights = in_order().select_only().column(unmirrored::Column::Weight).limit(BATCH_ENTRIES);
    let mut room = BATCH_WEIGHT;
    let fits = |weight: &&i32| {
        let fits = room > 0;
        room -= **weight;
        fits
    };
    let count = weights.into_tuple::<i32>().all(db).await?.iter().take_while(fits).count();
    let entries = in_order().limit(count as u64).all(db).await?;
    entries.into_iter().map(|entry| Ok((entry.space, from_json(&entry.work)?))).collect()
}

pub async fn delete_through(db: &impl ConnectionTrait, through: i64) -> Result<()> {
    unmirrored::Entity::delete_many().filter(unmirrored::Column::Version.lte(through)).exec(db).await?;
    Ok(())
}

/// The earliest date of a space that a pending entry affects. From that date on, the copy may be out of date.
pub async fn first_pending_date(db: &impl ConnectionTrait, space: &str) -> Result<Option<i32>> {
    let dates = unmirrored::Entity::find().select_only().column(unmirrored::Column::FirstDate);
    let dates = dates.filter(unmirrored::Column::Space.eq(space)).order_by_asc(unmirrored::Column::FirstDate);
    Ok(dates.into_tuple().one(db).await?)
}

impl History {
    /// Starts a new generation of the copy: empties the log, and appends a [`Work::Fill`] for every space.
    pub(in crate::history) async fn begin_copy(&self) -> Result<Checkpoint> {
        let transaction = self.begin_unsynced_write().await?;
        let checkpoint =
            Checkpoint { generation: rand::random_range(1..i64::MAX), version: counter(&*transaction, VERSION).await? };
        delete_through(&*transaction, checkpoint.version).await?;
        set_counter(&*transaction, GENERATION, checkpoint.generation).await?;
        for space in space::Entity::find().all(&*transaction).await? {
            append(&*transaction, &space.id, Work::Fill { after: String::new() }).await?;
        }
        transaction.commit().await.map(|()| checkpoint)
    }

    /// The copy's generation, and whether its initial copy of the existing rows is complete.
    pub async fn copy_progress(&self) -> Result<(i64, bool)> {
        let db = &self.snapshot().await?;
        let filling = unmirrored::Entity::find().filter(unmirrored::Column::FirstDate.eq(0)).count(db).await?;
        Ok((counter(db, GENERATION).await?, filling == 0))
    }

    /// Empties the log and stops logging if the oldest entry has waited too long. Returns whether this call did so.
    pub async fn give_up_stale_copy(&self, now: Time) -> Result<bool> {
        let oldest =
            in_order().select_only().column(unmirrored::Column::NotedAt).into_tuple().one(&self.reader).await?;
        if oldest.is_none_or(|noted_at| now.since(Time(noted_at)) < ABANDONED_AFTER) {
            return Ok(false);
        }
        let transaction = self.begin_unsynced_write().await?;
        delete_through(&*transaction, i64::MAX).await?;
        set_counter(&*transaction, GENERATION, 0).await?;
        transaction.commit().await.map(|()| true)
    }
}
