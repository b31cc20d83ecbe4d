//! Stores the concurrency curve of each UTC day once the day is over, and downsamples it as it ages.

use rollcall_entity::curve;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use crate::{
    directory::SpaceId,
    history::{
        db::{
            database::History,
            error::Result,
            sql::{CHUNK, insert_missing},
            values::{from_word, parse, to_json, to_word},
        },
        directory::spaces::stored_space,
        query::{
            curves::{buckets_of, intervals, sealed_until},
            filter::Filter,
        },
        write::stale_curves::{Counted, DAY, SETTLES_AFTER, curves_of, stale_day},
    },
    ledger::{Curve, Resolution},
    time::Time,
};

/// Each stored resolution, and the age in days at which its buckets are merged into those of the next.
const DOWNSAMPLING: [(Resolution, Option<u32>); 3] =
    [(Resolution::Minute, Some(35)), (Resolution::Hour, Some(400)), (Resolution::Day, None)];

impl History {
    /// Stores the stale days that are over, and downsamples old ones. When nothing is due, it costs one index read.
    pub async fn store_due_curves(&self, now: Time) -> Result<()> {
        self.store_curves(curve::Column::DueAt.lte(now.0), now).await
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
        for row in curve::Entity::find().filter(today).all(&self.reader).await? {
            self.store_curve(row, now).await?;
        }
        let transaction = self.begin_unsynced_write().await?;
        let sealed = curve::Entity::update_many().col_expr(curve::Column::SealedAt, Expr::val(before.0));
        sealed.filter(unsealed).exec(&*transaction).await?;
        transaction.commit().await
    }

    async fn store_curves(&self, wanted: Expr, now: Time) -> Result<()> {
        loop {
            let due = curve::Entity::find().filter(wanted.clone()).order_by_asc(curve::Column::DueAt);
            let due = due.limit(CHUNK as u64).all(&self.reader).await?;
            if due.is_empty() {
                return Ok(());
            }
            for row in due {
                self.store_curve(row, now).await?;
            }
        }
    }

    /// Computes a day without holding the write lock, and stores it unless it was marked stale again meanwhile.
    async fn store_curve(&self, row: curve::Model, now: Time) -> Result<()> {
        let (space, kind, day) = (parse::<SpaceId>(&row.space)?, from_word(&row.kind)?, Time(row.day));
        let calendar = &stored_space(&self.reader, &space).await?.unwrap_or_else(|| self.new_space(&space)).calendar;
        let downsampled_at = |days: Option<u32>| days.map_or(Time::NEVER, |days| day + DAY * (days + 1));
        let (step, due_at) = DOWNSAMPLING
            .iter()
            .map(|(step, days)| (*step, downsampled_at(*days)))
            .find(|(_, at)| *at > now)
            .unwrap_or((Resolution::Day, Time::NEVER));
        let step = Ord::max(step, from_word(&row.step)?);

        let computed = if row.stale == 0 { day + DAY } else { sealed_until(&row) }..Ord::min(day + DAY, now);
        let intervals = intervals(&self.snapshot().await?, &Filter::all(space.clone()), kind, &computed).await?;
        let mut curve = Curve::sweep(&intervals, computed.clone(), step, calendar);
        curve.absorb(buckets_of(&row)?.filter(|(at, _)| *at < computed.start), step, calendar);
        // A local day or hour may begin before this UTC day does.
        let buckets =
            curve.0.iter().map(|(at, bucket)| (Ord::max(*at, day), bucket.peak, bucket.peak_at, bucket.area_ms));
        let (stale, due_at) = if day + DAY + SETTLES_AFTER <= now { (0, due_at.0) } else { (row.stale, row.due_at) };

        let transaction = self.begin_unsynced_write().await?;
        let stored = curve::Entity::update_many()
            .col_expr(curve::Column::Stale, Expr::val(stale))
            .col_expr(curve::Column::DueAt, Expr::val(due_at))
            .col_expr(curve::Column::Step, Expr::val(to_word(step)))
            .col_expr(curve::Column::Buckets, Expr::val(to_json(&Vec::from_iter(buckets))))
            .filter(
                curves_of(&space, kind).and(curve::Column::Day.eq(row.day)).and(curve::Column::Stale.eq(row.stale)),
            );
        if stored.exec(&*transaction).await?.rows_affected > 0
            && intervals.iter().any(|interval| interval.end > day + DAY)
        {
            // Someone stayed online into the next day. No write may ever touch that day, so create its row here.
            insert_missing::<curve::Entity>(&*transaction, vec![stale_day(&space, kind, day + DAY)]).await?;
        }
        transaction.commit().await
    }
}
