//! The concurrency report: how many users, sessions or visitors were online at once.
//!
//! It reads stored curves where they are up to date, and computes the rest from periods, sessions or visits. Stored
//! curves cover a whole space, so a query with a narrower filter is always computed.

use std::ops::Range;

use rollcall_entity::{OPEN, curve, period, session, span, visit};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select,
    sea_query::{Expr, IntoIden, Order, Query},
};

use super::{filter::Filter, lists::earliest_start};
use crate::{
    history::{
        db::{
            database::History,
            error::{Error, Result},
            sql::first_start,
            values::{from_json, from_word},
        },
        partitions::pruning::Pruning,
        sites::overlap::overlapping,
        write::stale_curves::{Counted, DAY, curves_of},
    },
    ledger::{Bucket, Curve, Resolution},
    time::{Calendar, Time},
};

/// How many days are computed at a time, which limits the rows held in memory.
const DAYS_AT_ONCE: u32 = 8;

impl History {
    /// The curve over `range`, which must start and end on bucket boundaries. Open rows count up to `now`.
    pub async fn concurrency(
        &self,
        (filter, kind): (&Filter, Counted),
        range: Range<Time>,
        (step, calendar): (Resolution, &Calendar),
        now: Time,
    ) -> Result<Curve> {
        let (db, range) = (&self.snapshot().await?, range.start..Ord::min(range.end, now));
        let (mut curve, mut gaps, mut from) = (Curve::default(), Vec::new(), range.start);
        let days = curve::Column::Day.between(range.start.utc_midnight().0, range.end.0 - 1);
        let rows =
            curve::Entity::find().filter(curves_of(&filter.space, kind).and(days)).order_by_asc(curve::Column::Day);
        for row in if filter.is_all() { rows.all(db).await? } else { Vec::new() } {
            let (stored, day) = (from_word::<Resolution>(&row.step)?, Time(row.day));
            let until = if row.stale == 0 && stored <= step { day + DAY } else { sealed_until(&row) };
            let part = Ord::max(day, range.start)..Ord::min(until, range.end);
            let buckets: Vec<_> = buckets_of(&row)?.filter(|(at, _)| part.contains(at)).collect();
            if stored > step && !part.is_empty() {
                let (date, step) = (calendar.date_of(part.start), row.step);
                return Err(Error::Invalid(format!(
                    "only buckets of {step} are still kept for {date}: ask for step={step}"
                )));
            }
            if !part.is_empty() {
                curve.absorb(buckets, step, calendar);
                gaps.push(std::mem::replace(&mut from, part.end)..part.start);
            }
        }
        for Range { mut start, end } in gaps.into_iter().chain(Some(from..range.end)) {
            while start < end {
                let part = start..Ord::min(end, start + DAY * DAYS_AT_ONCE);
                let intervals = intervals(db, filter, kind, &part).await?;
                start =
                    if intervals.is_empty() { next_start(db, filter, kind, part.end..end).await? } else { part.end };
                curve.absorb(Curve::sweep(&intervals, part, step, calendar).0, step, calendar);
            }
        }
        Ok(curve)
    }

    /// When the oldest row that is still open began.
    pub async fn open_since(&self, filter: &Filter, kind: Counted) -> Result<Option<Time>> {
        let open = Expr::col("ended_at").eq(OPEN);
        let since = match kind {
            Counted::Visitors => {
                first_start(&self.reader, visit::Entity::find().filter(filter.on_users(visit::Entity).add(open)))
                    .await?
            }
            _ => {
                first_start(&self.reader, period::Entity::find().filter(filter.on_users(period::Entity).add(open)))
                    .await?
            }
        };
        Ok(since.map(Time))
    }
}

/// The end of the sealed part of a stored day. Retention deletes the rows there, so its buckets cannot be recomputed.
pub fn sealed_until(row: &curve::Model) -> Time {
    Time(row.sealed_at).clamp(Time(row.day), Time(row.day) + DAY)
}

pub fn buckets_of(row: &curve::Model) -> Result<impl Iterator<Item = (Time, Bucket)> + use<>> {
    let buckets: Vec<(Time, i64, Option<Time>, i64)> = from_json(&row.buckets)?;
    Ok(buckets.into_iter().map(|(at, peak, peak_at, area_ms)| (at, Bucket { peak, peak_at, area_ms })))
}

/// The start and end of each row that overlaps `range`.
pub async fn intervals(
    db: &impl ConnectionTrait,
    filter: &Filter,
    kind: Counted,
    range: &Range<Time>,
) -> Result<Vec<Range<Time>>> {
    if range.is_empty() {
        return Ok(Vec::new());
    }
    if kind == Counted::Visitors {
        return extents(db, overlapping::<visit::Entity>(db, &filter.space, range).await?).await;
    }
    let started = Expr::col("started_at").between(earliest_start(db, filter, range.start).await?, range.end.0 - 1);
    let overlap = Condition::all().add(started).add(Expr::col("ended_at").gt(range.start.0));
    match kind {
        Counted::Sessions => {
            let overlap = overlap.add(Pruning::of::<session::Entity>(db).await?.touching(range.clone()));
            extents(db, session::Entity::find().filter(overlap.add(filter.on(session::Entity)))).await
        }
        // Only spans record the department and position. They cover their periods exactly, so they can stand in.
        _ if filter.needs_spans() => {
            extents(db, span::Entity::find().filter(overlap.add(filter.on(span::Entity)))).await
        }
        _ => {
            let overlap = overlap.add(Pruning::of::<period::Entity>(db).await?.touching(range.clone()));
            extents(db, period::Entity::find().filter(overlap.add(filter.on_users(period::Entity)))).await
        }
    }
}

/// The first start in `range`, among the space's rows that [`intervals`] reads. It lets a report skip the
/// years in which nothing is stored.
async fn next_start(db: &impl ConnectionTrait, filter: &Filter, kind: Counted, range: Range<Time>) -> Result<Time> {
    let (table, pruning) = match kind {
        Counted::Visitors => (visit::Entity.into_iden(), Pruning::of::<visit::Entity>(db).await?),
        Counted::Sessions => (session::Entity.into_iden(), Pruning::of::<session::Entity>(db).await?),
        _ if filter.needs_spans() => (span::Entity.into_iden(), Pruning::of::<span::Entity>(db).await?),
        _ => (period::Entity.into_iden(), Pruning::of::<period::Entity>(db).await?),
    };
    let later = Expr::col("space").eq(&*filter.space).and(Expr::col("started_at").between(range.start.0, range.end.0));
    let first = Query::select()
        .column("started_at")
        .from(table)
        .cond_where(pruning.touching(range).add(later))
        .order_by("started_at", Order::Asc)
        .limit(1)
        .take();
    let first = db.query_one(&first).await?.map(|row| row.try_get_by_index(0)).transpose()?;
    Ok(first.map_or(Time::NEVER, Time))
}

async fn extents<E: EntityTrait>(db: &impl ConnectionTrait, rows: Select<E>) -> Result<Vec<Range<Time>>> {
    let rows = rows.select_only().exprs(["started_at", "ended_at"].map(Expr::col)).into_tuple::<(i64, i64)>();
    Ok(rows.all(db).await?.into_iter().map(|(start, end)| Time(start)..Time(end)).collect())
}
