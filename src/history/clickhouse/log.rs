//! The work that waits for the mirror, in SQL. Whether it is noted depends on the database, not on any node's
//! settings, so no writer can leave the mirror stale unawares.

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
        sql::{counter, insert_missing, set_counter},
        values::{date_number, from_json, to_json},
    },
    ledger::DayKey,
    time::Time,
};

/// Counters: the copy's generation, or zero while there is none, and the version of the latest entry.
const GENERATION: &str = "mirror_generation";
const VERSION: &str = "mirror_version";
/// A mirror that leaves work undone for this long is given up, which bounds the log.
const ABANDONED_AFTER: Duration = Duration::from_secs(14 * 86_400);
/// The most entries, and about the most rows, that are copied at once.
const ENTRIES: u64 = 4096;
const WEIGHT: i32 = 20_000;

/// How far a copy has got. ClickHouse keeps one and SQL implies one, so a restored backup on either side shows.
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

/// Its JSON form is stored.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// These rows, and the months of these days, have changed or gone.
    Copy {
        days: Vec<DayId>,
        sessions: Vec<String>,
    },
    /// The users after this one have not been copied yet.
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
    SessionsBefore(Time),
    DaysBefore(i32),
}

/// Must be called in a turn.
pub async fn note(db: &impl ConnectionTrait, space: &str, work: Work) -> Result<()> {
    let (first_date, weight) = match &work {
        Work::Copy { days, sessions } => {
            (days.iter().map(|day| day.date).fold(i32::MAX, i32::min), (days.len() + sessions.len()) as i32)
        }
        Work::Fill { .. } => (0, WEIGHT / 16),
        Work::Purge(Purge::SessionsBefore(_)) => (i32::MAX, WEIGHT / 256),
        Work::Purge(_) => (0, WEIGHT / 256),
    };
    if weight == 0 || counter(db, GENERATION).await? == 0 {
        return Ok(());
    }
    let (version, noted_at) = (counter(db, VERSION).await? + 1, Timestamp::now().as_millisecond());
    let entry = unmirrored::Model { version, space: space.into(), noted_at, first_date, weight, work: to_json(&work) };
    insert_missing::<unmirrored::Entity>(db, vec![entry]).await?;
    set_counter(db, VERSION, version).await
}

/// The log at one moment.
#[derive(Clone, Copy)]
pub struct LogBounds {
    /// What has been copied and struck off.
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

    /// Whether a copy with this mark has all that was struck off, and nothing that this log has not told it.
    pub fn admit(&self, mark: Checkpoint) -> bool {
        mark.generation == self.copied.generation && (self.copied.version..=self.latest).contains(&mark.version)
    }
}

fn in_order() -> sea_orm::Select<unmirrored::Entity> {
    unmirrored::Entity::find().order_by_asc(unmirrored::Column::Version)
}

/// The oldest entries: spaces with their work.
pub async fn oldest(db: &impl ConnectionTrait) -> Result<Vec<(String, Work)>> {
    let weights = in_order().select_only().column(unmirrored::Column::Weight).limit(ENTRIES);
    let mut room = WEIGHT;
    let fits = |weight: &&i32| {
        let fits = room > 0;
        room -= **weight;
        fits
    };
    let count = weights.into_tuple::<i32>().all(db).await?.iter().take_while(fits).count();
    let entries = in_order().limit(count as u64).all(db).await?;
    entries.into_iter().map(|entry| Ok((entry.space, from_json(&entry.work)?))).collect()
}

pub async fn strike_off(db: &impl ConnectionTrait, through: i64) -> Result<()> {
    unmirrored::Entity::delete_many().filter(unmirrored::Column::Version.lte(through)).exec(db).await?;
    Ok(())
}

/// The earliest date of a space that the mirror may have wrong.
pub async fn first_unsettled(db: &impl ConnectionTrait, space: &str) -> Result<Option<i32>> {
    let dates = unmirrored::Entity::find().select_only().column(unmirrored::Column::FirstDate);
    let dates = dates.filter(unmirrored::Column::Space.eq(space)).order_by_asc(unmirrored::Column::FirstDate);
    Ok(dates.into_tuple().one(db).await?)
}

impl History {
    /// Starts a new copy, with every space still to be filled in.
    pub(in crate::history) async fn begin_copy(&self) -> Result<Checkpoint> {
        let transaction = self.begin_write().await?;
        let mark =
            Checkpoint { generation: rand::random_range(1..i64::MAX), version: counter(&*transaction, VERSION).await? };
        strike_off(&*transaction, mark.version).await?;
        set_counter(&*transaction, GENERATION, mark.generation).await?;
        for space in space::Entity::find().all(&*transaction).await? {
            note(&*transaction, &space.id, Work::Fill { after: String::new() }).await?;
        }
        transaction.commit().await.map(|()| mark)
    }

    /// The copy's generation, and whether all that SQL held when that began is in it.
    pub async fn copy_progress(&self) -> Result<(i64, bool)> {
        let db = &self.snapshot().await?;
        let filling = unmirrored::Entity::find().filter(unmirrored::Column::FirstDate.eq(0)).count(db).await?;
        Ok((counter(db, GENERATION).await?, filling == 0))
    }

    /// Stops noting work that nobody does. True if it has done so now.
    pub async fn give_up_stale_copy(&self, now: Time) -> Result<bool> {
        let oldest =
            in_order().select_only().column(unmirrored::Column::NotedAt).into_tuple().one(&self.reader).await?;
        if oldest.is_none_or(|noted_at| now.since(Time(noted_at)) < ABANDONED_AFTER) {
            return Ok(false);
        }
        let transaction = self.begin_write().await?;
        strike_off(&*transaction, i64::MAX).await?;
        set_counter(&*transaction, GENERATION, 0).await?;
        transaction.commit().await.map(|()| true)
    }
}
