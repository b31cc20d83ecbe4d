//! Erases a user, or a whole space, as a [job](crate::history::jobs). Every table that refers to either must be listed
//! in [`LARGE_TABLES`] or in [`Erasure::delete_the_rest`].
//!
//! The users are barred from the first transaction to the last. The last one goes through all tables again, for the few
//! rows that were written meanwhile.

use rollcall_entity::{
    access_key, alert, alerted_user, assignment, correction, curve, day, department, event, former_department, import,
    import_part, month, period, position, schedule, session, shift, site_day, space, span, tombstone, unit_total, user,
    view, visit,
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    TryGetable, Value, sea_query::Expr,
};

use super::anonymize::keep_days;
use crate::{
    clock::Clock,
    directory::{Actor, Key, SpaceId, UserId, key_hash},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        clickhouse::log::{self, Purge, Work},
        corrections,
        db::{
            database::{History, WriteTransaction},
            error::Result,
            slices::Slice,
            sql::{insert_missing, upsert},
            values::to_word,
        },
        directory::spaces::stored_space,
        feed::events::{anonymised, erased_row},
        import::job::note_erased,
        jobs::{
            run::Next,
            table::{self, ErasureTask, Job, JobTask},
        },
        write::{
            stale_curves::{self, Counted},
            unit_totals,
        },
    },
    presence::EventType,
};

/// About how many rows one step deletes.
const ROWS_AT_ONCE: u64 = 2048;
/// Each part of an import holds many rows.
const PARTS_AT_ONCE: u64 = 32;

/// The tables whose rows are deleted in batches, in that order. Days come first, while they are as they were summed.
const LARGE_TABLES: [Table; 15] = {
    use Table::*;
    [
        Days,
        Events,
        Sessions,
        Periods,
        Spans,
        Corrections,
        Months,
        UnitTotals,
        ImportParts,
        Users,
        Views,
        Visits,
        Audit,
        Assignments,
        Shifts,
    ]
};

#[derive(Clone, Copy)]
enum Table {
    Events,
    Sessions,
    Periods,
    Spans,
    Corrections,
    Assignments,
    Shifts,
    Days,
    Months,
    UnitTotals,
    ImportParts,
    Users,
    Views,
    Visits,
    /// Its rows stay, without their personal values.
    Audit,
}

/// Whom to erase.
#[derive(Clone, Debug)]
pub struct Erasure {
    pub space: SpaceId,
    /// `None` for the space itself, with everyone in it.
    pub user: Option<UserId>,
}

impl Erasure {
    /// The condition for the rows to erase. `user` is the name of the table's column of user ids, and is ignored when a
    /// whole space is erased.
    fn rows(&self, user: &'static str) -> Condition {
        let user = self.user.as_ref().map(|id| Expr::col(user).eq(&**id));
        Condition::all().add(Expr::col("space").eq(&*self.space)).add_option(user)
    }

    async fn delete<E: EntityTrait>(&self, db: &impl ConnectionTrait) -> Result<()> {
        E::delete_many().filter(self.rows("user")).exec(db).await?;
        Ok(())
    }

    /// Disables the user or bars the space's users, and keeps the space's other `jobs` from writing their rows.
    async fn bar(&self, transaction: &WriteTransaction<'_>, jobs: Vec<Job>) -> Result<()> {
        if let Some(user) = &self.user {
            let disabled = user::Entity::update_many().col_expr(user::Column::Enabled, Expr::val(false));
            disabled.filter(self.rows("id")).exec(&**transaction).await?;
            return note_erased(transaction, jobs, user).await;
        }
        let erasing = space::Entity::update_many().col_expr(space::Column::Erasing, Expr::val(true));
        erasing.filter(space::Column::Id.eq(&*self.space)).exec(&**transaction).await?;
        for job in jobs.iter().filter(|job| !matches!(job.task, JobTask::Erasure(_))) {
            table::delete(transaction, job.id).await?;
        }
        Ok(())
    }

    /// Deletes a batch of a table's rows, and returns whether there may be more.
    async fn delete_batch(
        &self,
        slice: &mut Slice<'_>,
        table: Table,
        task: &mut ErasureTask,
        version: i64,
    ) -> Result<bool> {
        let db = &***slice;
        // A user's rows are indexed by their end, and a space's by their start.
        let time = if self.user.is_some() { "ended_at" } else { "started_at" };
        match (table, &self.user) {
            (Table::Events, _) => self.delete_events(db, task).await,
            (Table::Sessions, _) => self.delete_first::<session::Entity, i64>(db, time, ROWS_AT_ONCE).await,
            (Table::Periods, _) => self.delete_first::<period::Entity, i64>(db, time, ROWS_AT_ONCE).await,
            (Table::Spans, _) => self.delete_first::<span::Entity, i64>(db, "started_at", ROWS_AT_ONCE).await,
            (Table::Assignments, _) => self.delete_first::<assignment::Entity, i64>(db, "ended_at", ROWS_AT_ONCE).await,
            (Table::Shifts, _) => self.delete_first::<shift::Entity, i64>(db, "started_at", ROWS_AT_ONCE).await,
            (Table::Corrections, _) => {
                Ok(corrections::table::delete_some(db, &self.space, self.rows("user")).await? > 0)
            }
            (Table::Days, Some(user)) => {
                let (days, more) = self.first_rows::<day::Entity, i32>(db, "date", ROWS_AT_ONCE).await?;
                // Days that only the last step finds were summed again from rows that were about to be deleted.
                if task.tables_done < LARGE_TABLES.len() {
                    keep_days(slice, Key { space: self.space.clone(), user: user.clone() }, days.clone(), task).await?;
                }
                unit_totals::delete_days(db, &self.space, days).await.map(|()| more)
            }
            (Table::Days, None) => self.delete_first::<day::Entity, i32>(db, "date", ROWS_AT_ONCE).await,
            (Table::Months, _) => self.delete_first::<month::Entity, String>(db, "user", ROWS_AT_ONCE).await,
            (Table::Audit, user) => audit::remove_personal_values(db, &self.space, user.as_ref()).await,
            (_, Some(_)) => Ok(false),
            (Table::UnitTotals, _) => self.delete_first::<unit_total::Entity, i32>(db, "date", ROWS_AT_ONCE).await,
            (Table::ImportParts, _) => self.delete_first::<import_part::Entity, i64>(db, "number", PARTS_AT_ONCE).await,
            (Table::Users, _) => self.delete_users(slice, version).await,
            (Table::Views, _) => self.delete_first::<view::Entity, i64>(db, time, ROWS_AT_ONCE).await,
            (Table::Visits, _) => self.delete_first::<visit::Entity, i64>(db, time, ROWS_AT_ONCE).await,
        }
    }

    /// Deletes the [first rows](Self::first_rows), and returns whether there may be more.
    async fn delete_first<E: EntityTrait, V: TryGetable + Into<Value>>(
        &self,
        db: &impl ConnectionTrait,
        column: &'static str,
        count: u64,
    ) -> Result<bool> {
        let (rows, more) = self.first_rows::<E, V>(db, column, count).await?;
        E::delete_many().filter(rows).exec(db).await?;
        Ok(more)
    }

    /// The condition for the first `count` rows in the order of `column`, which has the type `V`, and those that tie
    /// with them; and whether there may be more.
    async fn first_rows<E: EntityTrait, V: TryGetable + Into<Value>>(
        &self,
        db: &impl ConnectionTrait,
        column: &'static str,
        count: u64,
    ) -> Result<(Condition, bool)> {
        let sorted = E::find().select_only().expr(Expr::col(column)).filter(self.rows("user"));
        let last: Option<V> =
            sorted.order_by(Expr::col(column), Order::Asc).offset(count - 1).into_tuple().one(db).await?;
        let more = last.is_some();
        Ok((self.rows("user").add_option(last.map(|last| Expr::col(column).lte(Expr::val(last)))), more))
    }

    /// Keeps the `user.erased` events, and the `user.offline` and `assignment.ended` events since the erasure began,
    /// which may not have been delivered yet.
    async fn delete_events(&self, db: &impl ConnectionTrait, task: &mut ErasureTask) -> Result<bool> {
        use event::Column::{Cursor, Kind};

        let left = self.rows("user").add(Cursor.gt(task.events_done)).add(Kind.ne(to_word(EventType::UserErased)));
        let cursors = event::Entity::find().select_only().column(Cursor).filter(left.clone()).order_by_asc(Cursor);
        let cursors: Vec<i64> = cursors.limit(ROWS_AT_ONCE).into_tuple().all(db).await?;
        let Some(&last) = cursors.last() else { return Ok(false) };
        let batch = left.add(Cursor.lte(last));
        let ends =
            Cursor.gt(task.began).and(Kind.is_in([EventType::UserOffline, EventType::AssignmentEnded].map(to_word)));
        let kept = event::Entity::find().filter(batch.clone()).filter(ends).all(db).await?;
        event::Entity::delete_many().filter(batch).exec(db).await?;
        insert_missing::<event::Entity>(db, kept.into_iter().map(anonymised).collect::<Result<_>>()?).await?;
        task.events_done = last;
        Ok(cursors.len() as u64 == ROWS_AT_ONCE)
    }

    /// Replaces a batch of users with the tombstone, and announces `user.erased` for each.
    async fn delete_users(&self, slice: &mut Slice<'_>, version: i64) -> Result<bool> {
        use user::Column::{Id, RecordVersion, RevokedAt};

        let db = &***slice;
        let users = user::Entity::find().select_only().columns([Id, RecordVersion, RevokedAt]).filter(self.rows("id"));
        let users: Vec<(String, i64, Option<i64>)> =
            users.order_by_asc(Id).limit(ROWS_AT_ONCE).into_tuple().all(db).await?;
        let version = users.iter().map(|(_, stored, _)| stored + 1).fold(version, Ord::max);
        let now = Clock::wall();
        let erased_at = users.iter().filter_map(|(.., revoked_at)| *revoked_at).fold(now.0, Ord::max);
        let version = self.leave_tombstone(db, version, erased_at).await?;
        if let Some((last, ..)) = users.last() {
            user::Entity::delete_many().filter(self.rows("id").add(Id.lte(last))).exec(db).await?;
        }
        // A user whose changes were all set aside has no row.
        let ids = match &self.user {
            Some(user) => vec![&**user],
            None => users.iter().map(|(id, ..)| id.as_str()).collect(),
        };
        slice.events.extend(ids.into_iter().map(|id| erased_row(&self.space, id, version, now)));
        Ok(users.len() as u64 == ROWS_AT_ONCE)
    }

    /// Returns the tombstone's version. Neither it nor the time goes back, even if the clock has.
    async fn leave_tombstone(&self, db: &impl ConnectionTrait, version: i64, erased_at: i64) -> Result<i64> {
        let (key_hash, space_hash) = (key_hash(&self.space, self.user.as_ref()), key_hash(&self.space, None));
        let (version, erased_at) = match tombstone::Entity::find_by_id(&key_hash).one(db).await? {
            Some(earlier) => (Ord::max(version, earlier.version + 1), Ord::max(erased_at, earlier.erased_at)),
            None => (version, erased_at),
        };
        upsert::<tombstone::Entity>(db, vec![tombstone::Model { key_hash, space_hash, version, erased_at }]).await?;
        Ok(version)
    }

    /// The last step, which also lifts the ban.
    async fn delete_the_rest(&self, slice: &mut Slice<'_>, task: &mut ErasureTask, version: i64) -> Result<()> {
        for table in LARGE_TABLES {
            while self.delete_batch(slice, table, task, version).await? {}
        }
        let db = &***slice;
        log::append(db, &self.space, Work::Purge(Purge::Erasure(self.user.clone()))).await?;
        self.delete::<alerted_user::Entity>(db).await?;
        self.delete::<schedule::Entity>(db).await?;
        if let Some(user) = &self.user {
            corrections::table::remove_mentions(db, &self.space, user).await?;
            stale_curves::mark_all(db, &self.space, &[Counted::Users, Counted::Sessions]).await?;
            return self.delete_users(slice, version).await.map(drop);
        }
        self.delete::<access_key::Entity>(db).await?;
        self.delete::<alert::Entity>(db).await?;
        self.delete::<import::Entity>(db).await?;
        self.delete::<curve::Entity>(db).await?;
        self.delete::<site_day::Entity>(db).await?;
        self.delete::<department::Entity>(db).await?;
        self.delete::<former_department::Entity>(db).await?;
        self.delete::<position::Entity>(db).await?;
        space::Entity::delete_by_id(&*self.space).exec(db).await?;
        Ok(())
    }
}

impl History {
    pub async fn has_history(&self, erasure: &Erasure) -> Result<bool> {
        let db = &self.reader;
        Ok(session::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || period::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || day::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || assignment::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || shift::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || correction::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || erasure.user.is_none() && site_day::Entity::find().filter(erasure.rows("id")).one(db).await?.is_some())
    }

    /// Whether an import is under way in the space. It may yet give anyone history.
    pub async fn is_importing(&self, space: &SpaceId) -> Result<bool> {
        Ok(table::in_space(&self.reader, space).await?.iter().any(|job| matches!(job.task, JobTask::Import(_))))
    }

    /// Bars the users, and stores a job for [`Self::erase`]. If that erasure has begun already, returns its job.
    ///
    /// A user who is `anonymized` leaves all their daily totals behind, and any other only the locked ones.
    pub async fn begin_erasure(&self, erasure: &Erasure, anonymized: bool, by: &Actor) -> Result<Job> {
        let began = self.latest_cursor().await?.0;
        let transaction = self.begin_write().await?;
        let jobs = table::in_space(&*transaction, &erasure.space).await?;
        let is_same = |job: &&Job| matches!(&job.task, JobTask::Erasure(task) if task.user == erasure.user);
        if let Some(job) = jobs.iter().find(is_same) {
            return Ok(job.clone());
        }
        if erasure.user.is_none()
            && let Some(space) = stored_space(&*transaction, &erasure.space).await?
            && let Some(through) = table::after_jobs(space, &jobs)?.lock.through()
        {
            let detail = format!("the space's hours are locked through {through}; set locked_through to null first");
            return Err(Fault::new(Code::Locked, detail).value(&through.to_string()).into());
        }
        erasure.bar(&transaction, jobs).await?;
        let entry = match &erasure.user {
            Some(user) => AuditEntry::new(by, &erasure.space, "user.erased", user),
            None => AuditEntry::new(by, &erasure.space, "space.erased", &erasure.space),
        };
        audit::append(&transaction, [entry]).await?;
        let (user, kept_as) = (erasure.user.clone(), UserId::anonymous(rand::random()));
        let task = ErasureTask { user, began, tables_done: 0, events_done: 0, kept_as, anonymized };
        let job = table::create(&transaction, &erasure.space, JobTask::Erasure(task)).await?;
        transaction.commit().await.map(|()| job)
    }

    /// Deletes the rows, leaves a tombstone of at least `version`, and appends `user.erased` for each user. The users
    /// must have been disconnected, and their last changes written.
    pub async fn erase(&self, job: &Job, version: u64) -> Result<()> {
        let JobTask::Erasure(task) = &job.task else { return Ok(()) };
        let (erasure, version) = (Erasure { space: job.space.clone(), user: task.user.clone() }, version.cast_signed());
        if let Some(user) = &erasure.user {
            self.remove_from_imports(job, user).await?;
            self.remove_mentions(job, user).await?;
            self.remove_rows_naming(job, user).await?;
        }
        self.advance(job.id, "erasing", async |slice, job| {
            let JobTask::Erasure(task) = &mut job.task else { return Ok(Next::Stop) };
            let Some(&table) = LARGE_TABLES.get(task.tables_done) else {
                return erasure.delete_the_rest(slice, task, version).await.map(|()| Next::Finish);
            };
            if !erasure.delete_batch(slice, table, task, version).await? {
                task.tables_done += 1;
            }
            Ok(Next::Step)
        })
        .await
    }
}
