//! Copies rows from SQL to ClickHouse, by applying the entries of the [`log`] in order.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use rollcall_entity::{day, month, session, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};
use serde::Deserialize;

use super::{
    client::{QUERY_TIMEOUT, literal},
    log::{self, DayId, LogBounds, Purge, Work},
    store::ClickHouse,
    tables::{Day, Month, Row, Session},
};
use crate::history::db::{
    database::History,
    sql::{CHUNK, among},
};

/// How many users one step of the initial copy loads, each with their whole history. With five years of history, 64
/// users have about 80,000 days.
const FILLED_AT_ONCE: usize = 64;
const MUTATION_POLL: Duration = Duration::from_millis(250);
const MUTATION_STALLED: Duration = Duration::from_secs(20);

impl ClickHouse {
    /// Applies the oldest batch of the log, and returns whether more is waiting. Only one node may call it at a time.
    pub async fn catch_up(&self, history: &History) -> Result<bool> {
        let Some(checkpoint) = self.checkpoint().await? else {
            tracing::info!("filling ClickHouse from the database");
            self.create_tables().await?;
            self.client.insert(self.table("mark"), &[history.begin_copy().await?]).await?;
            return Ok(true);
        };
        let snapshot = history.snapshot().await?;
        let bounds = LogBounds::of(&snapshot).await?;
        ensure!(
            bounds.can_resume_from(checkpoint),
            "ClickHouse holds a copy of other data than the database's; run `rollcall backfill`"
        );
        let entries = log::oldest(&snapshot).await?;
        let Some(purging) = entries.first().map(|(_, work)| matches!(work, Work::Purge(_))) else { return Ok(false) };

        // Deletions and inserts must be applied in log order, so a batch holds only purges or only copies.
        let mut batch = Batch { version: bounds.latest, ..Batch::default() };
        let mut done = bounds.copied;
        for (space, work) in entries.into_iter().take_while(|(_, work)| matches!(work, Work::Purge(_)) == purging) {
            batch.take(&snapshot, space, work).await?;
            done.version += 1;
        }
        batch.load(&snapshot).await?;
        drop(snapshot);

        self.store(&batch).await?;
        self.client.insert(self.table("mark"), &[done]).await?;
        let transaction = history.begin_write().await?;
        // If this node lost its lease during the batch, another may have advanced the log. Then leave the log alone.
        if LogBounds::of(&*transaction).await?.copied == bounds.copied {
            log::delete_through(&*transaction, done.version).await?;
            for (space, after) in &batch.unfilled {
                log::append(&*transaction, space, Work::Fill { after: after.clone() }).await?;
            }
        }
        transaction.commit().await?;
        Ok(done.version < bounds.latest || !batch.unfilled.is_empty())
    }

    async fn store(&self, batch: &Batch) -> Result<()> {
        self.client.insert(self.table("sessions"), &batch.sessions).await?;
        self.client.insert(self.table("days"), &batch.days).await?;
        self.client.insert(self.table("months"), &batch.months).await?;
        if batch.purges.is_empty() {
            return Ok(());
        }
        // ClickHouse deletes in the background, as a "mutation". Wait for any that an earlier attempt started, since a
        // new one would only queue behind it.
        self.finish_mutations().await?;
        for (table, conditions) in &batch.purges {
            let condition = Vec::from_iter(conditions.iter().map(String::as_str)).join(" OR ");
            self.client.execute(format!("ALTER TABLE {} DELETE WHERE {condition}", self.table(table))).await?;
        }
        self.finish_mutations().await
    }

    /// ClickHouse tries a mutation that fails again and again, and never ends it. Old servers do not even say that it fails.
    async fn finish_mutations(&self) -> Result<()> {
        #[derive(Deserialize, PartialEq)]
        struct Mutation {
            table: String,
            mutation_id: String,
            parts_to_do: i64,
            #[serde(default)]
            latest_fail_reason: String,
        }
        let query =
            format!("SELECT * FROM system.mutations WHERE database = {} AND NOT is_done", literal(&self.database));
        let (mut before, mut changed_at) = (Vec::new(), Instant::now());
        loop {
            let running: Vec<Mutation> = self.client.select(query.clone(), QUERY_TIMEOUT).await?;
            let Some(Mutation { table, mutation_id, .. }) = running.first() else { return Ok(()) };
            if let Some(Mutation { table, mutation_id, latest_fail_reason, .. }) =
                running.iter().find(|mutation| !mutation.latest_fail_reason.is_empty())
            {
                bail!("ClickHouse keeps failing at {mutation_id} on `{table}`: {latest_fail_reason:.300}");
            }
            if running != before {
                changed_at = Instant::now();
            } else if changed_at.elapsed() > MUTATION_STALLED && self.metrics.clickhouse_failing.set(1) == 0 {
                tracing::warn!("ClickHouse makes no progress with {mutation_id} on `{table}`; its own log says why");
            }
            before = running;
            tokio::time::sleep(MUTATION_POLL).await;
        }
    }
}

#[derive(Default)]
struct Batch {
    version: i64,
    /// The days that have changed, by space and first of the month.
    changed_days: BTreeMap<(String, i32), BTreeSet<DayId>>,
    changed_sessions: BTreeSet<String>,
    sessions: Vec<Session>,
    days: Vec<Row<Day>>,
    months: Vec<Row<Month>>,
    /// The conditions on the rows to delete, by table.
    purges: BTreeMap<&'static str, BTreeSet<String>>,
    /// The spaces whose initial copy is unfinished, each with the last user copied.
    unfilled: Vec<(String, String)>,
}

impl Batch {
    async fn take(&mut self, db: &impl ConnectionTrait, space: String, work: Work) -> crate::history::Result<()> {
        match work {
            Work::Copy { days, sessions } => {
                for day in days {
                    self.changed_days.entry((space.clone(), day.date / 100 * 100 + 1)).or_default().insert(day);
                }
                self.changed_sessions.extend(sessions);
            }
            Work::Fill { after } => self.fill(db, space, &after).await?,
            Work::Purge(purge) => {
                let (tables, condition): (&[_], _) = match purge {
                    Purge::Erasure(user) => (
                        &["sessions", "days", "months"],
                        user.map_or("1".into(), |user| format!("user = {}", literal(&user))),
                    ),
                    Purge::Sessions(ids) => (
                        &["sessions"],
                        format!("id IN ({})", Vec::from_iter(ids.iter().map(|id| literal(id))).join(", ")),
                    ),
                    Purge::SessionsBefore(time) => (&["sessions"], format!("ifNull(ended_at < {}, 0)", time.0)),
                    Purge::DaysBefore(date) => (&["days", "months"], format!("date < {date}")),
                };
                for table in tables {
                    self.purges
                        .entry(table)
                        .or_default()
                        .insert(format!("(space = {} AND {condition})", literal(&space)));
                }
            }
        }
        Ok(())
    }

    async fn fill(&mut self, db: &impl ConnectionTrait, space: String, after: &str) -> crate::history::Result<()> {
        let users = user::Entity::find()
            .select_only()
            .column(user::Column::Id)
            .filter(user::Column::Space.eq(&space))
            .filter(user::Column::Id.gt(after))
            .order_by_asc(user::Column::Id)
            .limit(FILLED_AT_ONCE as u64);
        let users: Vec<String> = users.into_tuple().all(db).await?;
        if users.is_empty() {
            return Ok(());
        }
        let version = self.version;
        let sessions = of_users::<session::Entity>(&space, session::Column::User, &users).all(db).await?;
        self.sessions.extend(sessions.into_iter().map(|row| Session::of(row, version)));
        for row in of_users::<day::Entity>(&space, day::Column::User, &users).all(db).await? {
            let (id, day) = Day::of(row)?;
            self.days.push(Row::new(&space, id, Some(day), version));
        }
        let months = Month::all(of_users::<month::Entity>(&space, month::Column::User, &users).all(db).await?)?;
        self.months.extend(months.into_iter().map(|(id, month)| Row::new(&space, id, Some(month), version)));
        self.unfilled.extend(users.get(FILLED_AT_ONCE - 1).map(|last| (space, last.clone())));
        Ok(())
    }

    /// Reads the rows that have changed, as they are now.
    async fn load(&mut self, db: &impl ConnectionTrait) -> crate::history::Result<()> {
        let version = self.version;
        for ids in Vec::from_iter(&self.changed_sessions).chunks(CHUNK) {
            let rows = session::Entity::find().filter(among(session::Column::Id, ids)).all(db).await?;
            self.sessions.extend(rows.into_iter().map(|row| Session::of(row, version)));
        }
        for ((space, first), changed) in std::mem::take(&mut self.changed_days) {
            let (mut days, mut months) = (BTreeMap::new(), BTreeMap::new());
            let from = changed.iter().map(|day| day.date).min().unwrap_or(first);
            for users in Vec::from_iter(BTreeSet::from_iter(changed.iter().map(|day| &day.user))).chunks(CHUNK) {
                let found = of_users::<day::Entity>(&space, day::Column::User, users);
                for row in found.filter(day::Column::Date.between(from, first + 30)).all(db).await? {
                    days.extend([Day::of(row)?]);
                }
                let found = of_users::<month::Entity>(&space, month::Column::User, users);
                let found = Month::all(found.filter(month::Column::Date.eq(first)).all(db).await?)?;
                months.extend(found.into_iter().map(|(id, month)| (id, Some(month))));
            }
            for id in changed {
                months.entry(DayId { date: first, ..id.clone() }).or_insert(None);
                let day = days.remove(&id);
                self.days.push(Row::new(&space, id, day, version));
            }
            self.months.extend(months.into_iter().map(|(id, month)| Row::new(&space, id, month, version)));
        }
        Ok(())
    }
}

fn of_users<E: EntityTrait>(space: &str, user: E::Column, users: &[impl ToString]) -> sea_orm::Select<E> {
    E::find().filter(sea_orm::ExprTrait::eq(Expr::col("space"), space)).filter(among(user, users))
}
