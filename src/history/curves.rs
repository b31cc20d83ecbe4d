//! Concurrency, swept from periods, sessions or visits, and stored for each UTC day once it is over.
//!
//! A writer marks the days that it changes as stale, in its own transaction. A stale day is swept whenever it is read,
//! until [`History::tend_curves`] has stored it again. So no answer depends on how far that has got.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use jiff::Timestamp;
use rollcall_entity::{OPEN, curve, period, session, span, visit};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select,
    sea_query::Expr,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Error, Filter, History, Result,
    lists::earliest_start,
    rows::{from_json, from_word, parse, to_json, to_word},
    sites,
    spaces::stored_space,
    sql::{CHUNK, insert_missing, upsert_columns},
};
use crate::{
    ledger::{Bucket, Calendar, Curve, Step},
    presence::{SpaceId, Time},
};

const DAY: Duration = Duration::from_secs(86_400);
/// How long after its end a day is stored. An end that is backdated further only marks it again.
pub(super) const SETTLES_AFTER: Duration = Duration::from_secs(600);
/// Each step that is stored, and the age at which its buckets merge into those of the next.
const THINNING: [(Step, Option<u32>); 3] = [(Step::Minute, Some(35)), (Step::Hour, Some(400)), (Step::Day, None)];
/// Bounds the rows that one sweep holds in memory.
const DAYS_AT_ONCE: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    #[default]
    Users,
    Sessions,
    Visitors,
}

impl History {
    /// `range` is whole buckets, and what is open counts up to `now`.
    pub async fn concurrency(
        &self,
        (filter, kind): (&Filter, Counted),
        range: Range<Time>,
        (step, calendar): (Step, &Calendar),
        now: Time,
    ) -> Result<Curve> {
        let (db, range) = (&self.snapshot().await?, range.start..Ord::min(range.end, now));
        let (mut curve, mut unswept, mut from) = (Curve::default(), Vec::new(), range.start);
        let days = curve::Column::Day.between(range.start.utc_midnight().0, range.end.0 - 1);
        let rows = curve::Entity::find().filter(of(&filter.space, kind).and(days)).order_by_asc(curve::Column::Day);
        for row in if filter.is_all() { rows.all(db).await? } else { Vec::new() } {
            let (stored, day) = (from_word::<Step>(&row.step)?, Time(row.day));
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
                unswept.push(std::mem::replace(&mut from, part.end)..part.start);
            }
        }
        for Range { mut start, end } in unswept.into_iter().chain(Some(from..range.end)) {
            while start < end {
                let part = start..Ord::min(end, start + DAY * DAYS_AT_ONCE);
                let intervals = intervals(db, filter, kind, &part).await?;
                start = part.end;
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
                sites::first_start(&self.reader, visit::Entity::find().filter(filter.on_users(visit::Entity).add(open)))
                    .await?
            }
            _ => {
                sites::first_start(
                    &self.reader,
                    period::Entity::find().filter(filter.on_users(period::Entity).add(open)),
                )
                .await?
            }
        };
        Ok(since.map(Time))
    }

    /// Stores the stale days that are over, and thins the old ones. With nothing due it is one read of an index.
    pub async fn tend_curves(&self, now: Time) -> Result<()> {
        self.store_curves(curve::Column::DueAt.lte(now.0), now).await
    }

    /// Makes the buckets before `before` stand for good, so that the rows that ended by then can be removed.
    pub(super) async fn seal_curves(&self, space: &SpaceId, kind: Counted, before: Time, now: Time) -> Result<()> {
        let unsealed = of(space, kind)
            .and(curve::Column::Day.lt(before.0))
            .and(curve::Column::SealedAt.lt(before.0))
            .and(Expr::col(curve::Column::SealedAt).lt(Expr::col(curve::Column::Day).add(DAY.as_millis() as i64)));
        if curve::Entity::find().filter(unsealed.clone()).one(&self.reader).await?.is_none() {
            return Ok(());
        }
        // Today's is swept only up to now, and stays stale.
        let today = unsealed.clone().and(curve::Column::Day.gt((now - DAY - SETTLES_AFTER).0));
        self.store_curves(unsealed.clone().and(curve::Column::DueAt.lte(now.0)), now).await?;
        for row in curve::Entity::find().filter(today).all(&self.reader).await? {
            self.store_curve(row, now).await?;
        }
        let turn = self.turn().await?;
        let sealed = curve::Entity::update_many().col_expr(curve::Column::SealedAt, Expr::val(before.0));
        sealed.filter(unsealed).exec(&*turn).await?;
        turn.commit().await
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

    /// Sweeps outside the writers' turn, and stores the result unless the day has been marked again meanwhile.
    async fn store_curve(&self, row: curve::Model, now: Time) -> Result<()> {
        let (space, kind, day) = (parse::<SpaceId>(&row.space)?, from_word(&row.kind)?, Time(row.day));
        let calendar = &stored_space(&self.reader, &space).await?.unwrap_or_else(|| self.new_space(&space)).calendar;
        let thinned_at = |days: Option<u32>| days.map_or(Time::NEVER, |days| day + DAY * (days + 1));
        let (step, due_at) = THINNING
            .iter()
            .map(|(step, days)| (*step, thinned_at(*days)))
            .find(|(_, at)| *at > now)
            .unwrap_or((Step::Day, Time::NEVER));
        let step = Ord::max(step, from_word(&row.step)?);

        let swept = if row.stale == 0 { day + DAY } else { sealed_until(&row) }..Ord::min(day + DAY, now);
        let intervals = intervals(&self.snapshot().await?, &Filter::all(space.clone()), kind, &swept).await?;
        let mut curve = Curve::sweep(&intervals, swept.clone(), step, calendar);
        curve.absorb(buckets_of(&row)?.filter(|(at, _)| *at < swept.start), step, calendar);
        // A local day or hour may begin before this UTC day does.
        let buckets =
            curve.0.iter().map(|(at, bucket)| (Ord::max(*at, day), bucket.peak, bucket.peak_at, bucket.area_ms));
        let (stale, due_at) = if day + DAY + SETTLES_AFTER <= now { (0, due_at.0) } else { (row.stale, row.due_at) };

        let turn = self.turn().await?;
        let stored = curve::Entity::update_many()
            .col_expr(curve::Column::Stale, Expr::val(stale))
            .col_expr(curve::Column::DueAt, Expr::val(due_at))
            .col_expr(curve::Column::Step, Expr::val(to_word(step)))
            .col_expr(curve::Column::Buckets, Expr::val(to_json(&Vec::from_iter(buckets))))
            .filter(of(&space, kind).and(curve::Column::Day.eq(row.day)).and(curve::Column::Stale.eq(row.stale)));
        if stored.exec(&*turn).await?.rows_affected > 0 && intervals.iter().any(|interval| interval.end > day + DAY) {
            // Someone stayed on, and perhaps no write will ever fall on the next day.
            insert_missing::<curve::Entity>(&*turn, vec![stale_day(&space, kind, day + DAY)]).await?;
        }
        turn.commit().await
    }
}

/// The time in which a row counts differently than it did. `None` is no row.
pub(super) fn moved(before: Option<Range<Time>>, after: Option<Range<Time>>) -> Option<Range<Time>> {
    match (before, after) {
        (Some(before), Some(after)) if before == after => None,
        (Some(before), Some(after)) => {
            let from = if before.start == after.start {
                Ord::min(before.end, after.end)
            } else {
                Ord::min(before.start, after.start)
            };
            Some(from..Ord::max(before.end, after.end))
        }
        (before, after) => before.or(after),
    }
}

/// Marks the days in which rows have [`moved`].
pub(super) async fn mark(db: &impl ConnectionTrait, kind: Counted, moves: &[(&SpaceId, Range<Time>)]) -> Result<()> {
    let today = Time::from(Timestamp::now()).utc_midnight();
    let (mut days, mut onwards) = (BTreeSet::new(), BTreeSet::new());
    for (space, Range { start, end }) in moves {
        let (first, last) = (start.utc_midnight(), if *end == Time::NEVER { *start } else { *end });
        let touched = std::iter::successors(Some(first), |day| Some(*day + DAY).filter(|next| *next < last));
        days.extend(touched.map(|day| (*space, day)));
        onwards.extend((*end == Time::NEVER && first < today).then_some((*space, first)));
    }
    for (space, first) in onwards {
        mark_stored(db, of(space, kind).and(curve::Column::Day.gt(first.0))).await?;
    }
    let rows = days.into_iter().map(|(space, day)| stale_day(space, kind, day)).collect();
    upsert_columns::<curve::Entity>(db, rows, [curve::Column::Stale, curve::Column::DueAt]).await
}

/// Has all of a space's days swept again, as far as their rows are kept.
pub(super) async fn mark_all(db: &impl ConnectionTrait, space: &SpaceId, kinds: &[Counted]) -> Result<()> {
    mark_stored(db, curve::Column::Space.eq(&**space).and(curve::Column::Kind.is_in(kinds.iter().map(to_word)))).await
}

async fn mark_stored(db: &impl ConnectionTrait, rows: Expr) -> Result<()> {
    let due_at = Expr::col(curve::Column::Day).add((DAY + SETTLES_AFTER).as_millis() as i64);
    let marked = curve::Entity::update_many().col_expr(curve::Column::Stale, Expr::val(fresh_mark()));
    marked.col_expr(curve::Column::DueAt, due_at).filter(rows).exec(db).await?;
    Ok(())
}

pub(super) fn fresh_mark() -> i64 {
    rand::random_range(1..i64::MAX)
}

fn stale_day(space: &SpaceId, kind: Counted, day: Time) -> curve::Model {
    curve::Model {
        space: space.to_string(),
        kind: to_word(kind),
        day: day.0,
        stale: fresh_mark(),
        due_at: (day + DAY + SETTLES_AFTER).0,
        sealed_at: 0,
        step: to_word(Step::Minute),
        buckets: "[]".into(),
    }
}

fn of(space: &SpaceId, kind: Counted) -> Expr {
    curve::Column::Space.eq(&**space).and(curve::Column::Kind.eq(to_word(kind)))
}

fn sealed_until(row: &curve::Model) -> Time {
    Time(row.sealed_at).clamp(Time(row.day), Time(row.day) + DAY)
}

fn buckets_of(row: &curve::Model) -> Result<impl Iterator<Item = (Time, Bucket)> + use<>> {
    let buckets: Vec<(Time, i64, Option<Time>, i64)> = from_json(&row.buckets)?;
    Ok(buckets.into_iter().map(|(at, peak, peak_at, area_ms)| (at, Bucket { peak, peak_at, area_ms })))
}

/// The extents of the rows that overlap `range`.
async fn intervals(
    db: &impl ConnectionTrait,
    filter: &Filter,
    kind: Counted,
    range: &Range<Time>,
) -> Result<Vec<Range<Time>>> {
    if range.is_empty() {
        return Ok(Vec::new());
    }
    if kind == Counted::Visitors {
        return extents(db, sites::overlapping::<visit::Entity>(db, &filter.space, range).await?).await;
    }
    let started = Expr::col("started_at").between(earliest_start(db, filter, range.start).await?, range.end.0 - 1);
    let overlap = Condition::all().add(started).add(Expr::col("ended_at").gt(range.start.0));
    match kind {
        Counted::Sessions => extents(db, session::Entity::find().filter(overlap.add(filter.on(session::Entity)))).await,
        // Spans tile their periods, and know where the time belonged.
        _ if filter.looks_at_spans() => {
            extents(db, span::Entity::find().filter(overlap.add(filter.on(span::Entity)))).await
        }
        _ => extents(db, period::Entity::find().filter(overlap.add(filter.on_users(period::Entity)))).await,
    }
}

async fn extents<E: EntityTrait>(db: &impl ConnectionTrait, rows: Select<E>) -> Result<Vec<Range<Time>>> {
    let rows = rows.select_only().exprs(["started_at", "ended_at"].map(Expr::col)).into_tuple::<(i64, i64)>();
    Ok(rows.all(db).await?.into_iter().map(|(start, end)| Time(start)..Time(end)).collect())
}
