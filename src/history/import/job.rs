//! The stages of an import: storing its parts, applying them, and clearing up.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::import_part;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use serde_json::json;

use super::{
    parts::{self, Part, PastSession},
    preview::{Effect, effect_of},
    rota::ListedShift,
    sessions, shifts,
    table::{ImportKind, ImportState, set_state},
    warnings::Warnings,
};
use crate::{
    directory::{Actor, Space, SpaceId, UserId, key_hash},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
            sql::upsert,
            values::to_word,
        },
        directory::{
            departments::former_parents,
            user_rows,
            users::{ListedUser, UserChange, apply_edits},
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

/// An import that has been checked, as the list of imports will show it.
pub struct CheckedImport {
    pub space: SpaceId,
    pub by: Actor,
    pub rows: usize,
    pub effect: Effect,
    /// No row ends later.
    pub checked_at: Time,
}

impl History {
    /// Validates sessions, and works out what they would add. The caller must first make sure that every live change from
    /// before `now` has been written.
    pub async fn check_sessions(
        &self,
        space: &Space,
        sessions: &mut [PastSession],
        now: Time,
        warnings: &mut Warnings,
    ) -> Result<Effect> {
        sessions::check(&self.reader, space, sessions, now).await?;
        let effect = effect_of(&self.reader, space, sessions, warnings).await?;
        effect.check_unlocked(space)?;
        Ok(effect)
    }

    /// Stores checked sessions as a job for [`Self::apply_import`]. `new_users` must be sorted.
    pub async fn store_sessions(
        &self,
        import: &CheckedImport,
        sessions: &mut [PastSession],
        new_users: &[UserId],
    ) -> Result<Job> {
        let earliest = sessions.iter().min_by_key(|session| session.start).cloned();
        let first_start = earliest.as_ref().map_or(Time::NEVER, |session| session.start);
        let last_end = sessions.iter().map(|session| session.end).max().unwrap_or_default();
        let job = self.begin_import(import, ImportKind::Sessions, earliest).await?;
        let parts = parts::of_sessions(sessions).chain(parts::of_new_users(new_users, last_end));
        self.store_parts(&job, import, (ImportKind::Sessions, first_start), parts).await
    }

    /// Validates shifts, and works out what they would change.
    pub async fn check_shifts(
        &self,
        space: &Space,
        rows: &mut Vec<ListedShift>,
        warnings: &mut Warnings,
    ) -> Result<Effect> {
        let effect = shifts::check(&self.reader, space, rows, warnings).await?;
        effect.check_unlocked(space)?;
        Ok(effect)
    }

    /// As [`Self::store_sessions`], for checked shifts.
    pub async fn store_shifts(
        &self,
        import: &CheckedImport,
        rows: &[ListedShift],
        new_users: &[UserId],
    ) -> Result<Job> {
        let first_start = rows.iter().map(|row| row.line.start).min().unwrap_or(Time::NEVER);
        let last_end = rows.iter().map(|row| row.line.end).max().unwrap_or_default();
        let job = self.begin_import(import, ImportKind::Shifts, None).await?;
        let parts = shifts::parts_of(rows).chain(parts::of_new_users(new_users, last_end));
        self.store_parts(&job, import, (ImportKind::Shifts, first_start), parts).await
    }

    /// Stores edits of users, which are sorted by id, as a job for [`Self::apply_import`].
    pub async fn store_users(&self, import: &CheckedImport, users: &[ListedUser]) -> Result<Job> {
        let job = self.begin_import(import, ImportKind::Users, None).await?;
        self.store_parts(&job, import, (ImportKind::Users, Time::NEVER), parts::of_users(users)).await
    }

    async fn begin_import(
        &self,
        import: &CheckedImport,
        kind: ImportKind,
        earliest: Option<PastSession>,
    ) -> Result<Job> {
        let (transaction, checked_at, keeps_parts) =
            (self.begin_unsynced_write().await?, import.checked_at, kind != ImportKind::Users);
        let space = self.space_for_job(&transaction, &import.space).await?;
        // Retention may have sealed more days since the check. While the job exists, it seals none.
        if let Some(sealed) = earliest.filter(|session| session.start < sessions::first_unsealed(&space)) {
            sessions::check(&*transaction, &space, &[sealed], checked_at).await?;
        }
        let (stage, by) = (ImportStage::Storing, import.by.clone());
        let task = ImportTask { stage, parts: 0, applied: 0, checked_at, erased: Vec::new(), by, keeps_parts };
        let job = table::create(&transaction, &space.id, JobTask::Import(task)).await?;
        transaction.commit().await.map(|()| job)
    }

    async fn store_parts(
        &self,
        job: &Job,
        checked: &CheckedImport,
        (kind, first_start): (ImportKind, Time),
        mut parts: impl Iterator<Item = Part>,
    ) -> Result<Job> {
        let cause = "nothing was imported, because the space was erased meanwhile or the server stood still; try again";
        let mut stored = Err(Error::InUse(cause.into()));
        self.advance(job.id, "storing an import", async |slice, job| {
            let Some(import) = in_stage(&mut job.task, ImportStage::Storing) else { return Ok(Next::Stop) };
            let db = &***slice;
            if let Some(mut part) = parts.next() {
                leave_out_erased(&mut part, &job.space, import);
                parts::save(db, &job.space, job.id, import.parts, &part).await?;
                import.parts += 1;
                return Ok(Next::Step);
            }
            // A lock that is set after this waits for the import.
            let space = table::after_jobs(
                self.ensure_space(slice, &job.space).await?,
                &table::in_space(db, &job.space).await?,
            )?;
            if let Err(fault) = checked.effect.check_unlocked(&space) {
                stored = Err(fault.into());
                return Ok(Next::Stop);
            }
            let entry = AuditEntry::new(&checked.by, &job.space, "import.created", &job.id.to_string());
            let row = rollcall_entity::import::Model {
                id: job.id,
                space: job.space.to_string(),
                kind: to_word(kind),
                at: entry.at.0,
                actor_kind: to_word(checked.by.kind),
                actor_id: checked.by.id.clone(),
                row_count: checked.rows as i64,
                added_ms: checked.effect.added_ms,
                parts: import.parts,
                first_start: first_start.0,
                state: to_word(ImportState::Importing),
            };
            upsert::<rollcall_entity::import::Entity>(db, vec![row]).await?;
            audit::append(slice, [entry.with(json!({"kind": kind, "rows": checked.rows}))]).await?;
            (import.stage, job.turn) = (ImportStage::Applying, table::next_turn(slice).await?);
            stored = Ok(job.clone());
            Ok(Next::Stop)
        })
        .await?;
        if stored.is_err() {
            self.discard_partly_stored(job).await?;
        }
        stored
    }

    /// Applies the parts that are left. Call [`Self::wait_for_turn`] first, and [`Self::clear_import`] afterwards.
    pub async fn apply_import(&self, job: &Job) -> Result<()> {
        self.advance(job.id, "applying an import", async |slice, job| {
            let import = in_stage(&mut job.task, ImportStage::Applying);
            let Some(import) = import.filter(|import| import.applied < import.parts) else { return Ok(Next::Stop) };
            let mut part = parts::load(&***slice, job.id, import.applied).await?;
            leave_out_erased(&mut part, &job.space, import);
            match &mut part {
                Part::Users(edits) => {
                    let changes = apply_edits(slice, &job.space, edits).await?;
                    slice.events.extend(changes.iter().filter_map(UserChange::event));
                    // Those who are created are counted in the import's own entry.
                    let changed = changes.iter().filter(|change| change.before.is_some());
                    audit::append(slice, Vec::from_iter(changed.filter_map(|it| it.entry(&import.by, &job.space))))
                        .await?;
                }
                Part::Sessions(users) => {
                    let space = self.ensure_space(slice, &job.space).await?;
                    sessions::apply(slice, &space, users, job.id, import.checked_at).await?;
                    parts::save(&***slice, &job.space, job.id, import.applied, &part).await?;
                }
                Part::Shifts(users) => {
                    let mut space = self.ensure_space(slice, &job.space).await?;
                    space.former_parents = former_parents(&***slice, &job.space).await?;
                    shifts::apply(slice, &space, users, job.id).await?;
                    parts::save(&***slice, &job.space, job.id, import.applied, &part).await?;
                }
                Part::NewUsers(..) => {}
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
                Part::Sessions(users) => users.into_iter().for_each(|(user, own)| {
                    let end = own.extent().end;
                    last_seen.entry(user).and_modify(|latest| *latest = Ord::max(*latest, end)).or_insert(end);
                }),
                Part::Shifts(_) | Part::NewUsers(..) => {}
            }
        }
        let mut updates = Vec::from_iter(last_seen.into_iter().map(|(user, at)| (user, Input::Seen(at))));
        for (user, row) in user_rows::load(&self.reader, &job.space, &edited).await? {
            updates.push((user.clone(), Input::Directory(Box::new(user_rows::profile_of(&row)?))));
            updates.extend((!row.enabled).then_some((user, Input::Kick)));
        }
        Ok(updates)
    }

    /// Ends the job of an import that has been applied.
    pub async fn clear_import(&self, job: &Job) -> Result<()> {
        self.clear_if(job, ImportTask::is_applied).await?;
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
            if import.is_applied() {
                set_state(&***slice, job.id, ImportState::Done).await?;
                if import.keeps_parts {
                    return Ok(Next::Finish);
                }
            } else if import.stage == ImportStage::Applying {
                rollcall_entity::import::Entity::delete_by_id(job.id).exec(&***slice).await?;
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
