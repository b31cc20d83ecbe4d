//! The `pending_jobs` table. Field names are stored as JSON, so they must not change.

use jiff::civil::Date;
use rollcall_entity::pending_job;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};

use crate::{
    directory::{Actor, Space, SpaceId, UserId, Zones},
    history::db::{
        database::{History, WriteTransaction},
        error::Result,
        sql::{counter, set_counter, upsert},
        values::{from_json, parse, to_json, unreadable},
    },
    time::{Calendar, Time},
};

/// The counter from which ids and turns are taken.
const SERIAL: &str = "jobs";

#[derive(Clone, Debug)]
pub struct Job {
    pub id: i64,
    pub space: SpaceId,
    pub(in crate::history) turn: i64,
    /// Rises whenever anyone works on the job.
    pub slices: i64,
    pub task: JobTask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobTask {
    Import(ImportTask),
    /// Its progress is in the space's row, where the live writer sees it.
    ZoneChange {
        timezone: String,
    },
    /// Gives the departments these zones, in the same way.
    DepartmentZones(Zones),
    /// Its progress is in the space's row too. `None` lifts the lock.
    Lock {
        through: Option<Date>,
    },
    Erasure(ErasureTask),
    /// Takes an import of sessions or shifts back, a part at a time.
    Undo {
        import: i64,
        parts: i64,
        undone: i64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportTask {
    pub stage: ImportStage,
    /// How many parts are stored, and how many of them have been applied.
    pub parts: i64,
    pub applied: i64,
    /// When the rows were checked. None ends later.
    pub checked_at: Time,
    /// The key hashes of the users who have been erased since the import began. Their rows are left out.
    pub erased: Vec<String>,
    /// For the audit trail.
    pub by: Actor,
    /// Whether the parts stay once they are applied, as those of sessions and shifts do.
    pub keeps_parts: bool,
}

impl ImportTask {
    pub fn is_applied(&self) -> bool {
        self.stage == ImportStage::Applying && self.applied == self.parts
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportStage {
    /// Its rows are being stored as parts. If that stops, the import is discarded.
    Storing,
    /// All parts are stored, so the import will be finished.
    Applying,
    /// The parts are being deleted.
    Clearing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErasureTask {
    /// `None` for the whole space.
    pub user: Option<UserId>,
    /// The feed's cursor before the users were disconnected.
    pub began: i64,
    pub tables_done: usize,
    /// The events up to this cursor have been dealt with.
    pub events_done: i64,
    /// The id under which a user's locked days are kept, or all their days if they are `anonymized`.
    pub kept_as: UserId,
    pub anonymized: bool,
}

impl Job {
    /// Whether this is an import that only the node with its file can go on with.
    pub fn is_storing(&self) -> bool {
        matches!(&self.task, JobTask::Import(import) if import.stage == ImportStage::Storing)
    }

    pub fn erases(&self, user: &UserId) -> bool {
        matches!(&self.task, JobTask::Erasure(erasure) if erasure.user.as_ref().is_none_or(|erased| erased == user))
    }

    /// The jobs of a space run in turn, except that an erasure waits for nothing.
    pub fn waits_for(&self, other: &Self) -> bool {
        let waits = !matches!(self.task, JobTask::Erasure(_)) && !self.is_storing();
        let is_ahead = match &other.task {
            JobTask::Import(import) => import.stage == ImportStage::Applying && import.applied < import.parts,
            _ => true,
        };
        waits && is_ahead && other.space == self.space && other.turn < self.turn
    }

    fn of(row: &pending_job::Model) -> Result<Self> {
        Ok(Self {
            id: row.id,
            space: parse(&row.space)?,
            turn: row.turn,
            slices: row.slices,
            task: from_json(&row.task)?,
        })
    }
}

impl History {
    /// The jobs of all spaces.
    pub async fn pending_jobs(&self) -> Result<Vec<Job>> {
        let rows = pending_job::Entity::find().order_by_asc(pending_job::Column::Turn).all(&self.lookup).await?;
        rows.iter().map(Job::of).collect()
    }
}

pub async fn in_space(db: &impl ConnectionTrait, space: &SpaceId) -> Result<Vec<Job>> {
    let rows = pending_job::Entity::find().filter(pending_job::Column::Space.eq(&**space));
    rows.order_by_asc(pending_job::Column::Turn).all(db).await?.iter().map(Job::of).collect()
}

/// The space with the zones and the lock that it will have once its `jobs` are done.
pub fn after_jobs(mut space: Space, jobs: &[Job]) -> Result<Space> {
    for job in jobs {
        match &job.task {
            JobTask::ZoneChange { timezone } => space.calendar = Calendar::named(timezone).map_err(unreadable)?,
            JobTask::Lock { through } => space.lock = space.lock_through(*through),
            JobTask::DepartmentZones(zones) => space.zones = zones.clone(),
            JobTask::Import(_) | JobTask::Erasure(_) | JobTask::Undo { .. } => {}
        }
    }
    Ok(space)
}

pub async fn load(db: &impl ConnectionTrait, id: i64) -> Result<Option<Job>> {
    pending_job::Entity::find_by_id(id).one(db).await?.as_ref().map(Job::of).transpose()
}

/// Adds a job behind all others.
pub async fn create(transaction: &WriteTransaction<'_>, space: &SpaceId, task: JobTask) -> Result<Job> {
    let turn = next_turn(transaction).await?;
    let job = Job { id: turn, space: space.clone(), turn, slices: 0, task };
    save(transaction, &job).await?;
    Ok(job)
}

pub async fn next_turn(transaction: &WriteTransaction<'_>) -> Result<i64> {
    let turn = counter(&**transaction, SERIAL).await? + 1;
    set_counter(&**transaction, SERIAL, turn).await?;
    Ok(turn)
}

pub async fn save(transaction: &WriteTransaction<'_>, job: &Job) -> Result<()> {
    let &Job { id, ref space, turn, slices, ref task } = job;
    let row = pending_job::Model { id, space: space.to_string(), turn, slices, task: to_json(task) };
    upsert::<pending_job::Entity>(&**transaction, vec![row]).await
}

pub async fn delete(transaction: &WriteTransaction<'_>, id: i64) -> Result<()> {
    pending_job::Entity::delete_by_id(id).exec(&**transaction).await?;
    Ok(())
}
