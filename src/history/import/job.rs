//! The stages of an import: storing its parts, applying them, and deleting them.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::import_part;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use serde_json::json;

use super::{
    parts::{self, Part, PastSession},
    sessions,
};
use crate::{
    clock::Clock,
    directory::{Actor, Space, SpaceId, UserId, key_hash},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
        },
        directory::{
            user_rows,
            users::{UserEdit, apply_edits},
        },
        jobs::{
            run::Next,
            table::{self, ImportStage, ImportTask, Job, JobTask},
        },
    },
    presence::Input,
    time::Time,
};

const PARTS_DELETED_AT_ONCE: i64 = 32;

fn audited(job: &Job, kind: &str, rows: usize, by: &Actor) -> AuditEntry {
    AuditEntry::new(by, &job.space, "import.created", &job.id.to_string()).with(json!({"kind": kind, "rows": rows}))
}

impl History {
    /// Validates sessions as [`Self::store_sessions`] does, and stores nothing.
    pub async fn check_sessions(&self, space: &Space, sessions: &[PastSession], now: Time) -> Result<()> {
        sessions::check(&self.reader, space, sessions, now).await
    }

    /// Validates sessions, and stores them as a job for [`Self::apply_import`]. The caller must first make sure that
    /// every live change from before `now` has been written.
    pub async fn store_sessions(
        &self,
        space: &Space,
        mut sessions: Vec<PastSession>,
        now: Time,
        by: &Actor,
    ) -> Result<Job> {
        self.check_sessions(space, &sessions, now).await?;
        let earliest = sessions.iter().min_by_key(|session| session.start).cloned();
        let job = self.begin_import(&space.id, earliest, now, None).await?;
        let entry = audited(&job, "sessions", sessions.len(), by);
        self.store_parts(&job, parts::of_sessions(&mut sessions), entry).await
    }

    /// Stores edits of users as a job for [`Self::apply_import`].
    pub async fn store_users(&self, space: &SpaceId, users: BTreeMap<UserId, UserEdit>, by: &Actor) -> Result<Job> {
        let job = self.begin_import(space, None, Clock::wall(), Some(by.clone())).await?;
        let entry = audited(&job, "users", users.len(), by);
        self.store_parts(&job, parts::of_users(users), entry).await
    }

    async fn begin_import(
        &self,
        space: &SpaceId,
        earliest: Option<PastSession>,
        checked_at: Time,
        by: Option<Actor>,
    ) -> Result<Job> {
        let transaction = self.begin_unsynced_write().await?;
        let space = self.space_for_job(&transaction, space).await?;
        // Retention may have sealed more days since the check. While the job exists, it seals none.
        if let Some(sealed) = earliest.filter(|session| session.start < sessions::first_unsealed(&space)) {
            sessions::check(&*transaction, &space, &[sealed], checked_at).await?;
        }
        let task = ImportTask { stage: ImportStage::Storing, parts: 0, applied: 0, checked_at, erased: Vec::new(), by };
        let job = table::create(&transaction, &space.id, JobTask::Import(task)).await?;
        transaction.commit().await.map(|()| job)
    }

    async fn store_parts(&self, job: &Job, mut parts: impl Iterator<Item = Part>, entry: AuditEntry) -> Result<Job> {
        let mut stored = None;
        self.advance(job.id, "storing an import", async |slice, job| {
            let Some(import) = in_stage(&mut job.task, ImportStage::Storing) else { return Ok(Next::Stop) };
            let Some(mut part) = parts.next() else {
                import.stage = ImportStage::Applying;
                job.turn = table::next_turn(slice).await?;
                audit::append(slice, [entry.clone()]).await?;
                stored = Some(job.clone());
                return Ok(Next::Stop);
            };
            leave_out_erased(&mut part, &job.space, import);
            parts::save(&***slice, &job.space, job.id, import.parts, &part).await?;
            import.parts += 1;
            Ok(Next::Step)
        })
        .await?;
        let cause = "nothing was imported, because the space was erased meanwhile or the server stood still; try again";
        stored.ok_or_else(|| Error::InUse(cause.into()))
    }

    /// Applies the parts that are left. Call [`Self::wait_for_turn`] first, and [`Self::clear_import`] afterwards.
    pub async fn apply_import(&self, job: &Job) -> Result<()> {
        self.advance(job.id, "applying an import", async |slice, job| {
            let import = in_stage(&mut job.task, ImportStage::Applying);
            let Some(import) = import.filter(|import| import.applied < import.parts) else { return Ok(Next::Stop) };
            let mut part = parts::load(&***slice, job.id, import.applied).await?;
            leave_out_erased(&mut part, &job.space, import);
            match part {
                Part::Users(edits) => {
                    // Those who are created are counted in the import's own entry.
                    let changes =
                        apply_edits(slice, &job.space, &edits).await?.into_iter().filter(|it| it.before.is_some());
                    let entries = changes.filter_map(|change| change.entry(import.by.as_ref()?, &job.space));
                    audit::append(slice, Vec::from_iter(entries)).await?;
                }
                Part::Sessions(users) => {
                    let space = self.ensure_space(slice, &job.space).await?;
                    sessions::apply(slice, &space, &users, import.checked_at).await?;
                }
            }
            import.applied += 1;
            Ok(Next::Step)
        })
        .await
    }

    /// What to tell the live record of each of `users` whom an applied import has changed.
    pub async fn live_updates(&self, job: &Job, users: &BTreeSet<UserId>) -> Result<Vec<(UserId, Input)>> {
        let task = table::load(&self.reader, job.id).await?.map(|job| job.task);
        let Some(JobTask::Import(import)) = task.filter(|_| !users.is_empty()) else { return Ok(Vec::new()) };
        let (mut edited, mut last_seen) = (Vec::new(), BTreeMap::<UserId, Time>::new());
        for number in 0..import.applied {
            // If a part is gone, another node has made these updates already.
            let Some(mut part) = parts::find(&self.reader, job.id, number).await? else { return Ok(Vec::new()) };
            part.retain(|user| users.contains(user));
            leave_out_erased(&mut part, &job.space, &import);
            match part {
                Part::Users(edits) => edited.extend(edits.into_keys()),
                Part::Sessions(users) => users.into_iter().for_each(|(user, rows)| {
                    let end = sessions::extent(&rows).end;
                    last_seen.entry(user).and_modify(|latest| *latest = Ord::max(*latest, end)).or_insert(end);
                }),
            }
        }
        let mut updates = Vec::from_iter(last_seen.into_iter().map(|(user, at)| (user, Input::Seen(at))));
        for (user, row) in user_rows::load(&self.reader, &job.space, &edited).await? {
            updates.push((user.clone(), Input::Directory(Box::new(user_rows::profile_of(&row)?))));
            updates.extend((!row.enabled).then_some((user, Input::Kick)));
        }
        Ok(updates)
    }

    /// Deletes an import that has been applied.
    pub async fn clear_import(&self, job: &Job) -> Result<()> {
        self.clear_if(job, |import| import.stage == ImportStage::Applying && import.applied == import.parts).await?;
        Ok(())
    }

    /// Deletes an import unless it has been stored whole meanwhile.
    pub async fn discard_partly_stored(&self, job: &Job) -> Result<()> {
        self.clear_if(job, |import| import.stage == ImportStage::Storing).await?;
        Ok(())
    }

    /// Deletes an import if none of it has been applied, and returns whether it did.
    pub async fn discard_unapplied(&self, job: &Job) -> Result<bool> {
        self.clear_if(job, |import| import.applied == 0).await
    }

    async fn clear_if(&self, job: &Job, may_go: impl Fn(&ImportTask) -> bool) -> Result<bool> {
        let mut cleared = false;
        self.advance(job.id, "clearing an import", async |slice, job| {
            let JobTask::Import(import) = &mut job.task else { return Ok(Next::Stop) };
            cleared = import.stage == ImportStage::Clearing || may_go(import);
            if !cleared {
                return Ok(Next::Stop);
            }
            (import.stage, import.parts) = (ImportStage::Clearing, Ord::max(0, import.parts - PARTS_DELETED_AT_ONCE));
            let last = import_part::Column::Job.eq(job.id).and(import_part::Column::Number.gte(import.parts));
            import_part::Entity::delete_many().filter(last).exec(&***slice).await?;
            Ok(if import.parts == 0 { Next::Finish } else { Next::Step })
        })
        .await?;
        Ok(cleared)
    }

    /// Removes a user's rows from the stored parts of imports, once [`note_erased`] keeps more from being stored.
    pub(in crate::history) async fn remove_from_imports(&self, erasure: &Job, user: &UserId) -> Result<()> {
        use import_part::Column;

        let theirs = import_part::Entity::find()
            .select_only()
            .columns([Column::Job, Column::Number])
            .filter(Column::Space.eq(&*erasure.space).and(Column::Job.lt(erasure.id)))
            .filter(Column::FirstUser.lte(&**user).and(Column::LastUser.gte(&**user)));
        let mut theirs = theirs.into_tuple::<(i64, i64)>().all(&self.reader).await?;
        if theirs.is_empty() {
            return Ok(());
        }
        self.advance(erasure.id, "erasing from imports", async |slice, erasure| {
            let Some((job, number)) = theirs.pop() else { return Ok(Next::Stop) };
            if let Some(mut part) = parts::find(&***slice, job, number).await? {
                part.retain(|other| other != user);
                parts::save(&***slice, &erasure.space, job, number, &part).await?;
            }
            Ok(Next::Step)
        })
        .await
    }
}

/// Makes the imports among `jobs` store and apply no more rows of this user.
pub async fn note_erased(transaction: &WriteTransaction<'_>, jobs: Vec<Job>, user: &UserId) -> Result<()> {
    for mut job in jobs {
        if let JobTask::Import(import) = &mut job.task {
            import.erased.push(key_hash(&job.space, Some(user)));
            table::save(transaction, &job).await?;
        }
    }
    Ok(())
}

fn in_stage(task: &mut JobTask, stage: ImportStage) -> Option<&mut ImportTask> {
    match task {
        JobTask::Import(import) if import.stage == stage => Some(import),
        _ => None,
    }
}

fn leave_out_erased(part: &mut Part, space: &SpaceId, import: &ImportTask) {
    if !import.erased.is_empty() {
        part.retain(|user| !import.erased.contains(&key_hash(space, Some(user))));
    }
}
