//! Stores the concurrency curve of each UTC day once the day is over, and downsamples it as it ages.

use std::collections::BTreeSet;

use rollcall_entity::{curve, pending_job};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::Expr,
};

use crate::{
    directory::SpaceId,
    history::{
        db::{
            database::History,
            error::Result,
            sql::{insert_missing, reload, upsert_columns},
            values::{from_word, parse, to_json, to_word},
        },
        query::{
            curves::{buckets_of, intervals, sealed_until},
            filter::Filter,
        },
        sites::stale_days::calendars,
        write::stale_curves::{Counted, DAY, SETTLES_AFTER, curves_of, stale_day},
    },
    ledger::{Curve, Resolution},
    time::{Calendar, Time},
};

/// How many days one transaction stores. A day of minutes takes up to 60 KB.
const DAYS_AT_ONCE: u64 = 64;
/// Each stored resolution, and the age in days at which its buckets are merged into those of the next.
const DOWNSAMPLING: [(Resolution, Option<u32>); 3] =
    [(Resolution::Minute, Some(35)), (Resolution::Hour, Some(400)), (Resolution::Day, None)];

impl History {
    /// Stores the stale days that are over, and downsamples old ones. When nothing is due, it costs one index read.
    ///
    /// A space is left alone while it has a job. An import marks the same days stale again and again, and reading them
    /// all the while would keep SQLite from ever emptying its log.
    pub async fn store_due_curves(&self, now: Time) -> Result<()> {
        let busy = pending_job::Entity::find().select_only().column(pending_job::Column::Space).into_query();
        self.store_curves(curve::Column::DueAt.lte(now.0).and(curve::Column::Space.not_in_subquery(busy)), now).await
    }

    /// Brings the buckets before `before` up to date and seals them, so that they are never recomputed. Retention calls
    /// this before it deletes the rows that they were computed from.
    pub(in crate::history) async fn seal_curves(
        &self,
        space: &SpaceId,
        kind: Counted,
        before: Time,
        now: Time,
    ) -> Result<()> {
        let unsealed = curves_of(space, kind)
            .and(curve::Column::Day.lt(before.0))
            .and(curve::Column::SealedAt.lt(before.0))
            .and(Expr::col(curve::Column::SealedAt).lt(Expr::col(curve::Column::Day).add(DAY.as_millis() as i64)));
        if curve::Entity::find().filter(unsealed.clone()).one(&self.reader).await?.is_none() {
            return Ok(());
        }
        // A day that is not due yet, such as today, is computed only up to now, and stays stale.
        let today = unsealed.clone().and(curve::Column::Day.gt((now - DAY - SETTLES_AFTER).0));
        self.store_curves(unsealed.clone().and(curve::Column::DueAt.lte(now.0)), now).await?;
        self.store_rows(curve::Entity::find().filter(today).all(&self.reader).await?, now).await?;
        let transaction = self.begin_unsynced_write().await?;
        let sealed = curve::Entity::update_many().col_expr(curve::Column::SealedAt, Expr::val(before.0));
        sealed.filter(unsealed).exec(&*transaction).await?;
        transaction.commit().await
    }

    async fn store_curves(&self, wanted: Expr, now: Time) -> Result<()> {
        loop {
            let due = curve::Entity::find().filter(wanted.clone()).order_by_asc(curve::Column::DueAt);
            let due = due.limit(DAYS_AT_ONCE).all(&self.reader).await?;
            if due.is_empty() {
                return Ok(());
            }
            self.store_rows(due, now).await?;
        }
    }

    /// Computes days without holding the write lock. One transaction then stores those that were not marked stale again
    /// meanwhile.
    async fn store_rows(&self, rows: Vec<curve::Model>, now: Time) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (db, mut computed) = (self.snapshot().await?, Vec::new());
        let spaces = BTreeSet::from_iter(rows.iter().map(|row| SpaceId::stored(&row.space)));
        let (calendars, usual) = (calendars(&db, spaces.iter().collect()).await?, Calendar(self.timezone.clone()));
        for row in &rows {
            computed.push(compute(&db, row, calendars.get(&*row.space).unwrap_or(&usual), now).await?);
        }
        drop(db);

        let transaction = self.begin_unsynced_write().await?;
        let current = reload::<curve::Entity>(&*transaction, &rows).await?;
        let marked = |row: &curve::Model| (row.space.clone(), row.kind.clone(), row.day, row.stale);
        let current = BTreeSet::from_iter(current.iter().map(marked));
        let unchanged = rows.iter().zip(computed).filter(|(row, _)| current.contains(&marked(row)));
        let (stored, next_days): (Vec<_>, Vec<_>) = unchanged.map(|(_, computed)| computed).unzip();
        let columns = [curve::Column::Stale, curve::Column::DueAt, curve::Column::Step, curve::Column::Buckets];
        upsert_columns::<curve::Entity>(&*transaction, stored, columns).await?;
        insert_missing::<curve::Entity>(&*transaction, next_days.into_iter().flatten().collect()).await?;
        transaction.commit().await
    }
}

/// Returns the day's new row. If someone stayed online into the next day, it also returns a stale row for that day,
/// since no write may ever touch it.
async fn compute(
    db: &impl ConnectionTrait,
    row: &curve::Model,
    calendar: &Calendar,
    now: Time,
) -> Result<(curve::Model, Option<curve::Model>)> {
    let (space, kind, day) = (parse::<SpaceId>(&row.space)?, from_word(&row.kind)?, Time(row.day));
    let downsampled_at = |days: Option<u32>| days.map_or(Time::NEVER, |days| day + DAY * (days + 1));
    let (step, due_at) = DOWNSAMPLING
        .iter()
        .map(|(step, days)| (*step, downsampled_at(*days)))
        .find(|(_, at)| *at > now)
        .unwrap_or((Resolution::Day, Time::NEVER));
    let step = Ord::max(step, from_word(&row.step)?);

    let computed = if row.stale == 0 { day + DAY } else { sealed_until(row) }..Ord::min(day + DAY, now);
    let intervals = intervals(db, &Filter::all(space.clone()), kind, &computed).await?;
    let mut curve = Curve::sweep(&intervals, computed.clone(), step, calendar);
    curve.absorb(buckets_of(row)?.filter(|(at, _)| *at < computed.start), step, calendar);
    // A local day or hour may begin before this UTC day does.
    let buckets = curve.0.iter().map(|(at, bucket)| (Ord::max(*at, day), bucket.peak, bucket.peak_at, bucket.area_ms));
    let (stale, due_at) = if day + DAY + SETTLES_AFTER <= now { (0, due_at.0) } else { (row.stale, row.due_at) };
    let buckets = to_json(&Vec::from_iter(buckets));
    let continues = intervals.iter().any(|interval| interval.end > day + DAY);
    let next_day = continues.then(|| stale_day(&space, kind, day + DAY));
    Ok((curve::Model { stale, due_at, step: to_word(step), buckets, ..row.clone() }, next_day))
}
