//! Undoes an import of sessions or shifts, as a [job](crate::history::jobs).
//!
//! Each step takes back one part. For sessions, it takes their spans out of history. Other imports may have rows for the
//! same time that added nothing while it was taken, so their stored parts then fill the gaps again.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use itertools::Itertools;
use rollcall_entity::{correction, day, import, import_part, period, shift, span, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};
use serde_json::json;

use super::{
    drafts,
    parts::{self, Part, StoredSession, UserSessions},
    sessions::{row_of, session_ids},
    shifts,
    table::{ImportKind, ImportState, set_state},
};
use crate::{
    clock::Clock,
    directory::{Actor, DepartmentId, Space, SpaceId, UserId},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        corrections::table::overlays_where,
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{among, delete},
            values::from_word,
        },
        directory::{locks::check_open, user_rows},
        jobs::{
            run::Next,
            table::{self, Job, JobTask},
        },
        write::timelines,
    },
    time::Time,
};

const PARTS_EXPIRED_AT_ONCE: u64 = 32;

impl History {
    /// Stores a job for [`Self::undo_import`]. `None` if the space has no such import.
    pub async fn begin_undo(&self, space: &SpaceId, id: i64, by: &Actor) -> Result<Option<Job>> {
        let transaction = self.begin_write().await?;
        let (db, stored) = (&*transaction, import::Entity::find_by_id(id).filter(import::Column::Space.eq(&**space)));
        let Some(import) = stored.one(db).await? else { return Ok(None) };
        let cannot = |cause: &str| Err(Fault::new(Code::CannotUndo, cause).value(&import.state).into());
        let kind = from_word(&import.kind)?;
        match (kind, from_word(&import.state)?) {
            (ImportKind::Sessions | ImportKind::Shifts, ImportState::Done) => {}
            (ImportKind::Users, _) => {
                return cannot("an import of users cannot be undone; the audit trail shows what it changed");
            }
            (_, ImportState::Importing) => return cannot("the import is still under way; undo it when it is done"),
            (_, ImportState::Undoing | ImportState::Undone) => return cannot("the import has been undone already"),
        }
        let space =
            table::after_jobs(self.space_for_job(&transaction, space).await?, &table::in_space(db, space).await?)?;
        match kind {
            ImportKind::Shifts => shifts::check_undo(db, &space, id, Time(import.first_start)).await?,
            _ => check_spans_open(db, &space, &import).await?,
        }

        set_state(db, id, ImportState::Undoing).await?;
        let entry = AuditEntry::new(by, &space.id, "import.undone", &id.to_string());
        audit::append(&transaction, [entry.with(json!({"kind": import.kind, "rows": import.row_count}))]).await?;
        let job = table::create(&transaction, &space.id, JobTask::Undo { import: id, parts: import.parts, undone: 0 })
            .await?;
        transaction.commit().await.map(|()| Some(job))
    }

    /// Call [`Self::wait_for_turn`] first.
    pub async fn undo_import(&self, job: &Job) -> Result<()> {
        self.advance(job.id, "undoing an import", async |slice, job| {
            let JobTask::Undo { import, parts, undone } = &mut job.task else { return Ok(Next::Stop) };
            let db = &***slice;
            if undone == parts {
                return set_state(db, *import, ImportState::Undone).await.map(|()| Next::Finish);
            }
            let (space, jobs) = (self.ensure_space(slice, &job.space).await?, table::in_space(db, &job.space).await?);
            if let Some(mut part) = parts::find(db, *import, *undone).await? {
                import_part::Entity::delete_by_id((*import, *undone)).exec(db).await?;
                part.retain(|user| !jobs.iter().any(|job| job.erases(user)));
                match &part {
                    Part::Sessions(users) => {
                        let others = overlapping_parts(db, &space.id, *import, &part, &jobs).await?;
                        take_back(slice, &space, *import, users, others).await?;
                    }
                    Part::Shifts(users) => {
                        let others = overlapping_parts(db, &space.id, *import, &part, &jobs).await?;
                        shifts::take_back(db, &space.id, *import, users, others).await?;
                    }
                    Part::NewUsers(users, _) => delete_unused(db, &space.id, users).await?,
                    Part::Users(_) => {}
                }
            }
            *undone += 1;
            Ok(Next::Step)
        })
        .await
    }

    /// Deletes the stored rows of imports that ended before `before`, in short transactions.
    pub(in crate::history) async fn expire_imported_rows(&self, space: &SpaceId, before: Time) -> Result<()> {
        use import_part::Column::{EndedAt, Job, Number, Space};

        let old = import_part::Entity::find().select_only().columns([Job, Number]);
        let old = old.filter(Space.eq(&**space).and(EndedAt.lt(before.0))).limit(PARTS_EXPIRED_AT_ONCE);
        loop {
            let transaction = self.begin_unsynced_write().await?;
            // A part whose users were erased has no times, and its import may still need it.
            let pending = table::in_space(&*transaction, space).await?.into_iter().map(|job| job.id);
            let keys: Vec<(i64, i64)> =
                old.clone().filter(Job.is_not_in(pending)).into_tuple().all(&*transaction).await?;
            if keys.is_empty() {
                return Ok(());
            }
            for key in keys {
                import_part::Entity::delete_by_id(key).exec(&*transaction).await?;
            }
            transaction.commit().await?;
        }
    }
}

/// Fails if an undo of sessions would change a day that is locked or sealed.
async fn check_spans_open(db: &impl ConnectionTrait, space: &Space, import: &import::Model) -> Result<()> {
    use span::Column::{Space, StartedAt, Version};

    if Time(import.first_start) < space.sealed_at.earliest() {
        check_open(space, None, Time(import.first_start))?;
    }
    let (first_end, last_end) = space.fixed_between().into_inner();
    let added = span::Entity::find().filter(Space.eq(&*space.id).and(Version.eq(import.id)));
    let surely = added.clone().filter(StartedAt.gte(import.first_start).and(StartedAt.lt(first_end.0))).one(db).await?;
    let perhaps = added.filter(StartedAt.gte(first_end.0).and(StartedAt.lt(last_end.0))).all(db).await?;
    let mut freed = BTreeMap::<String, Vec<Range<Time>>>::new();
    for span in surely.into_iter().chain(perhaps) {
        check_open(space, span.department.as_deref().map(DepartmentId::stored).as_ref(), Time(span.started_at))?;
        freed.entry(span.user).or_default().push(Time(span.started_at)..Time(span.ended_at));
    }
    if freed.is_empty() { Ok(()) } else { check_freed_open(db, space, import.id, &freed).await }
}

/// Fails if time that an undo frees would go to a department for which it is locked, by a correction or another import's row.
/// `freed` is each user's time that is locked for some departments only.
async fn check_freed_open(
    db: &impl ConnectionTrait,
    space: &Space,
    import: i64,
    freed: &BTreeMap<String, Vec<Range<Time>>>,
) -> Result<()> {
    use import_part::Column::{EndedAt, Job, Number, Space, StartedAt};

    let ((start, end), of) = (space.fixed_between().into_inner(), |user: &str| freed.get(user).into_iter().flatten());
    let in_space = Condition::all().add(correction::Column::Space.eq(&*space.id));
    for (user, overlays) in overlays_where(db, in_space, &(start..end)).await? {
        for (overlay, times) in overlays.iter().cartesian_product(of(&user)) {
            overlay.departments_within(times).try_for_each(|(department, at)| check_open(space, department, at))?;
        }
    }
    let others = import_part::Entity::find().select_only().columns([Job, Number]).filter(Job.ne(import));
    let others = others.filter(Space.eq(&*space.id).and(EndedAt.gte(start.0)).and(StartedAt.lte(end.0)));
    for (other, number) in others.into_tuple().all(db).await? {
        let Some(Part::Sessions(users)) = parts::find(db, other, number).await? else { continue };
        for (user, own) in &users {
            for (StoredSession(start, end, _, placement), times) in own.rows.iter().cartesian_product(of(user)) {
                let department = placement.as_ref().and_then(|it| it.department.as_ref()).unwrap_or(&own.department);
                if *start < times.end && *end > times.start {
                    check_open(space, department.as_ref(), times.start.max(*start))?;
                }
            }
        }
    }
    Ok(())
}

/// The keys of the applied parts of other imports that may have rows for the same users and times, oldest first.
async fn overlapping_parts(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    import: i64,
    part: &Part,
    jobs: &[Job],
) -> Result<Vec<(i64, i64)>> {
    use import_part::Column::{EndedAt, FirstUser, Job, LastUser, Number, Space, StartedAt};

    let (times, (first, last)) = (part.times(), part.first_and_last_user());
    let unapplied = jobs.iter().filter(|job| !matches!(&job.task, JobTask::Import(import) if import.is_applied()));
    let parts = import_part::Entity::find()
        .select_only()
        .columns([Job, Number])
        .filter(Space.eq(&**space).and(EndedAt.gte(times.start.0)).and(StartedAt.lte(times.end.0)))
        .filter(FirstUser.lte(last).and(LastUser.gte(first)))
        .filter(Job.is_not_in(unapplied.map(|job| job.id).chain([import])));
    Ok(parts.order_by_asc(Job).order_by_asc(Number).into_tuple().all(db).await?)
}

async fn take_back(
    transaction: &WriteTransaction<'_>,
    space: &Space,
    import: i64,
    sessions: &BTreeMap<UserId, UserSessions>,
    others: Vec<(i64, i64)>,
) -> Result<()> {
    let (db, now, mut ids) = (&**transaction, Clock::wall(), session_ids());
    let extents = BTreeMap::from_iter(sessions.iter().map(|(user, own)| (user, own.extent())));
    let mut drafts = drafts::load(db, space, &extents).await?;
    drafts.retain(|user, draft| draft.timeline.unfill(import.cast_unsigned(), &extents[user]));
    if drafts.is_empty() {
        return Ok(());
    }
    for (other, number) in others {
        let Some(Part::Sessions(users)) = parts::find(db, other, number).await? else { continue };
        for (user, own) in &users {
            let Some((draft, times)) = drafts.get_mut(user).zip(extents.get(user)) else { continue };
            let rows =
                own.rows.iter().filter(|StoredSession(start, end, ..)| *start <= times.end && *end >= times.start);
            let rows = rows.zip(&mut ids).map(|(session, id)| row_of(session, id, own));
            draft.timeline.fill(rows, other.cast_unsigned());
            draft.timeline.tile(now);
        }
    }
    drafts.values_mut().for_each(|draft| draft.sum_days(space));
    timelines::save(transaction, &space.id, &drafts).await
}

/// Deletes those of `users` of whom nothing else is known.
async fn delete_unused(db: &impl ConnectionTrait, space: &SpaceId, users: &BTreeSet<UserId>) -> Result<()> {
    async fn with_rows<E: EntityTrait>(
        db: &impl ConnectionTrait,
        space: &str,
        user: E::Column,
        users: &[UserId],
    ) -> Result<Vec<String>> {
        let rows = E::find().select_only().column(user).distinct().filter(Expr::col("space").eq(space));
        Ok(rows.filter(among(user, users)).into_tuple().all(db).await?)
    }
    let users = Vec::from_iter(users.iter().cloned());
    if users.is_empty() {
        return Ok(());
    }
    let mut used = with_rows::<period::Entity>(db, space, period::Column::User, &users).await?;
    used.extend(with_rows::<day::Entity>(db, space, day::Column::User, &users).await?);
    used.extend(with_rows::<correction::Entity>(db, space, correction::Column::User, &users).await?);
    used.extend(with_rows::<shift::Entity>(db, space, shift::Column::User, &users).await?);
    // The import gave them a record, for the time at which they were last seen.
    let is_unused = |(user, row): &(UserId, user::Model)| {
        !used.contains(&row.id) && *row == user::Model { record: row.record.clone(), ..user_rows::blank(space, user) }
    };
    let unused = user_rows::load(db, space, &users).await?.into_iter().filter(is_unused).map(|(_, row)| row);
    delete::<user::Entity>(db, &Vec::from_iter(unused)).await
}
