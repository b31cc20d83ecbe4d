//! A site's days: summed from visits when read, stored once they are over, and kept when their visits expire.
//!
//! They are marked stale and stored again in the same way as curves.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::{Range, RangeInclusive},
    time::Duration,
};

use jiff::{Timestamp, civil::Date};
use rollcall_entity::{OPEN, site_day, view, visit, visitor};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr,
};

use super::{
    Sites, overlapping,
    rows::{extent, visit_of},
    writer::calendars,
};
use crate::{
    history::{
        Counted, Result, Space,
        curves::{SETTLES_AFTER, fresh_mark},
        rows::{date_number, date_of, from_json, parse, to_json},
        sql::{CHUNK, among, insert_missing, upsert_columns},
    },
    ledger::{Calendar, Curve, Distinct, Step, Traffic, time_viewing},
    presence::{SpaceId, Time},
};

/// Outlasts any change that could still be on its way, and that a missing record would let in again.
const RECORDS_KEPT: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Default)]
pub struct SiteDay {
    pub traffic: Traffic,
    pub bots: i64,
    /// Whether its visits have expired.
    sealed: bool,
}

impl Sites {
    /// The days on which anyone came, bots included.
    pub async fn daily(&self, space: &Space, dates: RangeInclusive<Date>, now: Time) -> Result<Vec<(Date, SiteDay)>> {
        self.write_bots().await?;
        days(&self.history.snapshot().await?, space, dates, now).await
    }

    /// The days together. Visitors and addresses are counted exactly while all visits are kept, up to `exact_up_to`.
    pub async fn summary(
        &self,
        space: &Space,
        dates: RangeInclusive<Date>,
        exact_up_to: u32,
        now: Time,
    ) -> Result<SiteDay> {
        self.write_bots().await?;
        let (db, mut sum) = (&self.history.snapshot().await?, SiteDay::default());
        let range = space.calendar.start_of(*dates.start())..space.calendar.end_of(*dates.end());
        for (_, day) in days(db, space, dates, now).await? {
            sum.traffic.merge(&day.traffic);
            (sum.bots, sum.sealed) = (sum.bots + day.bots, sum.sealed || day.sealed);
        }
        let Traffic { visitors, addresses, visits, .. } = &mut sum.traffic;
        if visitors.approximate && !sum.sealed && *visits <= exact_up_to.into() {
            (visitors.count, visitors.approximate) =
                (distinct::<visit::Entity>(db, &space.id, &range, "visitor").await?, false);
            (addresses.count, addresses.approximate) =
                (distinct::<view::Entity>(db, &space.id, &range, "address").await?, false);
        }
        Ok(sum)
    }

    pub fn note_bot(&self, space: &Space, now: Time) {
        let date = space.calendar.date_of(now);
        self.bots.lock().entry((space.id.clone(), date)).or_insert_with(|| (space.calendar.end_of(date), 0)).1 += 1;
    }

    /// Bots leave no rows, so theirs is the one sum that is added to. A failed write loses their count, and no more.
    pub async fn write_bots(&self) -> Result<()> {
        let waiting = Vec::from_iter(std::mem::take(&mut *self.bots.lock()));
        for part in waiting.chunks(CHUNK) {
            let turn = self.history.turn().await?;
            let existing = calendars(&*turn, part.iter().map(|((space, _), _)| space).collect()).await?;
            for ((space, date), (end, bots)) in part.iter().filter(|((space, _), _)| existing.contains_key(space)) {
                insert_missing::<site_day::Entity>(&*turn, vec![stale_day(space, *date, *end)]).await?;
                let added = site_day::Entity::update_many()
                    .col_expr(site_day::Column::Bots, Expr::col(site_day::Column::Bots).add(*bots));
                added.filter(of(space).and(site_day::Column::Date.eq(date_number(*date)))).exec(&*turn).await?;
            }
            turn.commit().await?;
        }
        Ok(())
    }

    /// Stores the days that are over, and removes the visits of those that ended more than `keep` ago. With nothing
    /// to do it is three reads of indexes.
    pub async fn tend(&self, keep: Duration, now: Time) -> Result<()> {
        let db = &self.history.reader;
        let first =
            |column: site_day::Column, by: Time| site_day::Entity::find().filter(column.lte(by.0)).order_by_asc(column);
        while let Some(row) = first(site_day::Column::DueAt, now).one(db).await? {
            self.store_day(row, now).await?;
        }
        let stored = site_day::Column::Stale.eq(0);
        while let Some(row) = first(site_day::Column::KeptSince, now - keep).filter(stored.clone()).one(db).await? {
            self.expire_day(row, now).await?;
        }
        self.remove::<visitor::Entity>(visitor::Column::Id, visitor::Column::DormantSince.lt((now - RECORDS_KEPT).0))
            .await
    }

    async fn store_day(&self, row: site_day::Model, now: Time) -> Result<()> {
        let (space, date, db) = (parse::<SpaceId>(&row.space)?, date_of(row.date)?, self.history.snapshot().await?);
        let calendar = calendars(&db, [&space].into()).await?.remove(&space).filter(|_| row.kept_since != OPEN);
        let mut stored = site_day::Entity::update_many()
            .col_expr(site_day::Column::Stale, Expr::val(0i64))
            .col_expr(site_day::Column::DueAt, Expr::val(OPEN))
            .filter(of(&space).and(site_day::Column::Date.eq(row.date)).and(site_day::Column::Stale.eq(row.stale)));
        let mut next = Vec::new();
        if let Some(calendar) = calendar {
            let (traffic, stayed_on) = sum(&db, &space, &calendar, date, now).await?;
            stored = stored
                .col_expr(site_day::Column::Sums, Expr::val(to_json(&traffic)))
                .col_expr(site_day::Column::KeptSince, Expr::val(calendar.end_of(date).0));
            // Perhaps no write will ever fall on the next day.
            let tomorrow = date.tomorrow().ok().filter(|_| stayed_on);
            next.extend(tomorrow.map(|date| stale_day(&space, date, calendar.end_of(date))));
        }
        drop(db);
        let turn = self.history.turn().await?;
        if stored.exec(&*turn).await?.rows_affected > 0 {
            insert_missing::<site_day::Entity>(&*turn, next).await?;
        }
        turn.commit().await
    }

    /// The day is sealed before any row goes. What a crash leaves behind goes with the site's next day.
    async fn expire_day(&self, row: site_day::Model, now: Time) -> Result<()> {
        let (space, end) = (parse::<SpaceId>(&row.space)?, Time(row.kept_since));
        self.history.seal_curves(&space, Counted::Visitors, end, now).await?;
        let turn = self.history.turn().await?;
        let sealed = site_day::Entity::update_many()
            .col_expr(site_day::Column::KeptSince, Expr::val(OPEN))
            .col_expr(site_day::Column::SealedAt, Expr::val(end.0));
        sealed.filter(of(&space).and(site_day::Column::Date.eq(row.date))).exec(&*turn).await?;
        turn.commit().await?;
        let old = Expr::col("space")
            .eq(&*space)
            .and(Expr::col("ended_at").lte(end.0))
            .and(Expr::col("started_at").add(0).lt(end.0));
        self.remove::<view::Entity>(view::Column::Id, old.clone()).await?;
        self.remove::<visit::Entity>(visit::Column::Id, old).await
    }

    /// A few rows at a time, so that other writers are not kept waiting.
    async fn remove<E: EntityTrait>(&self, id: E::Column, old: Expr) -> Result<()> {
        loop {
            let some = E::find().select_only().column(id).filter(old.clone()).limit(CHUNK as u64);
            let ids = some.into_tuple::<String>().all(&self.history.reader).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let turn = self.history.turn().await?;
            E::delete_many().filter(among(id, &ids).and(old.clone())).exec(&*turn).await?;
            turn.commit().await?;
        }
    }
}

async fn days(
    db: &impl ConnectionTrait,
    space: &Space,
    dates: RangeInclusive<Date>,
    now: Time,
) -> Result<Vec<(Date, SiteDay)>> {
    let wanted = site_day::Column::Date.between(date_number(*dates.start()), date_number(*dates.end()));
    let mut rows = BTreeMap::new();
    for row in site_day::Entity::find().filter(of(&space.id).and(wanted)).all(db).await? {
        rows.insert(date_of(row.date)?, row);
    }
    // Visitors who stay across midnight bring no write with them, so these two may have no row yet.
    let today = space.calendar.date_of(now);
    for date in today.yesterday().into_iter().chain([today]).filter(|date| dates.contains(date)) {
        rows.entry(date).or_default();
    }
    let mut days = Vec::new();
    for (date, row) in rows {
        let sealed = row.kept_since == OPEN;
        let traffic = match row.sums.filter(|_| row.stale == 0 || sealed) {
            Some(sums) => from_json(&sums)?,
            None => sum(db, &space.id, &space.calendar, date, now).await?.0,
        };
        if traffic.visitors.count + row.bots > 0 {
            days.push((date, SiteDay { traffic, bots: row.bots, sealed }));
        }
    }
    Ok(days)
}

/// Sums a day up to `now`, and says whether any visit runs on past it.
async fn sum(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    calendar: &Calendar,
    date: Date,
    now: Time,
) -> Result<(Traffic, bool)> {
    let day = unsealed_part(db, space, calendar, date).await?;
    let so_far = day.start..Ord::min(day.end, now);
    let visits = overlapping::<visit::Entity>(db, space, &day).await?.all(db).await?;
    let columns = [view::Column::Visitor, view::Column::Address, view::Column::StartedAt, view::Column::EndedAt];
    let views = overlapping::<view::Entity>(db, space, &day).await?.select_only().columns(columns);
    let views = views.into_tuple::<(String, Option<String>, i64, i64)>().all(db).await?;

    let extents = Vec::from_iter(visits.iter().map(|visit| extent(visit.started_at, visit.ended_at)));
    let mut traffic = Traffic {
        views: views.iter().filter(|(.., start, _)| *start >= day.start.0).count() as i64,
        visits: extents.iter().filter(|visit| visit.start >= day.start).count() as i64,
        visitors: Distinct::of(visits.iter().map(|visit| &*visit.visitor)),
        addresses: Distinct::of(views.iter().filter_map(|(_, address, ..)| address.as_deref())),
        peak: Curve::sweep(&extents, so_far.clone(), Step::Day, calendar).whole(),
        ..Traffic::default()
    };
    let mut viewing = HashMap::<&str, Vec<Range<Time>>>::new();
    views.iter().for_each(|(visitor, _, start, end)| viewing.entry(visitor).or_default().push(extent(*start, *end)));
    for visit in &visits {
        let views = viewing.get(&*visit.visitor).into_iter().flatten().cloned();
        let totals = time_viewing(&visit_of(visit)?.1, views, so_far.clone());
        traffic.total_ms += totals.online_ms();
        traffic.engaged_ms += totals.active_ms;
    }
    Ok((traffic, extents.iter().any(|visit| visit.end > day.end)))
}

/// The sealed days may have been summed in another zone. The day after them begins where they end, so that no time is
/// lost or counted twice.
async fn unsealed_part(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    calendar: &Calendar,
    date: Date,
) -> Result<Range<Time>> {
    let sealed = site_day::Entity::find().select_only().columns([site_day::Column::Date, site_day::Column::SealedAt]);
    let sealed =
        sealed.filter(of(space).and(site_day::Column::KeptSince.eq(OPEN))).order_by_desc(site_day::Column::Date);
    let (start, end) = (calendar.start_of(date), calendar.end_of(date));
    let Some((last, sealed_at)) = sealed.into_tuple::<(i32, i64)>().one(db).await? else { return Ok(start..end) };
    let (last, sealed_at) = (date_of(last)?, Time(sealed_at));
    let start = if date.yesterday().ok() == Some(last) { sealed_at } else { Ord::max(start, sealed_at) };
    Ok(start..if date <= last { start } else { Ord::max(start, end) })
}

async fn distinct<E: EntityTrait>(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    range: &Range<Time>,
    column: &'static str,
) -> Result<i64> {
    let count = overlapping::<E>(db, space, range).await?.select_only().expr(Expr::col(column).count_distinct());
    Ok(count.into_tuple::<i64>().one(db).await?.unwrap_or_default())
}

/// Marks the days that these ranges touch.
pub(super) async fn mark(
    db: &impl ConnectionTrait,
    calendars: &BTreeMap<SpaceId, Calendar>,
    changes: &[(&SpaceId, Range<Time>)],
) -> Result<()> {
    let (now, mut dates, mut onwards) = (Timestamp::now().into(), BTreeSet::new(), BTreeSet::new());
    for (space, Range { start, end }) in changes {
        let calendar = &calendars[*space];
        let (first, open) = (calendar.date_of(*start), *end == Time::NEVER);
        let last = if open { first } else { calendar.date_of(*end) };
        let touched = std::iter::successors(Some(first), |date| date.tomorrow().ok().filter(|next| *next <= last));
        dates.extend(touched.map(|date| (*space, date)));
        onwards.extend((open && first < calendar.date_of(now)).then_some((*space, first)));
    }
    for (space, first) in onwards {
        dates.extend(kept_dates(db, space, first).await?.into_iter().map(|date| (space, date)));
    }
    mark_dates(
        db,
        dates.into_iter().map(|(space, date)| stale_day(space, date, calendars[space].end_of(date))).collect(),
    )
    .await
}

/// In a new zone, the days whose visits are kept are summed again. Visits may move to the days beside them.
pub(in crate::history) async fn rezone(db: &impl ConnectionTrait, space: &Space) -> Result<()> {
    let kept = kept_dates(db, &space.id, Date::ZERO).await?;
    let around = kept.into_iter().flat_map(|date| [date.yesterday().ok(), Some(date), date.tomorrow().ok()]).flatten();
    let stale = |date| stale_day(&space.id, date, space.calendar.end_of(date));
    mark_dates(db, BTreeSet::from_iter(around).into_iter().map(stale).collect()).await
}

async fn kept_dates(db: &impl ConnectionTrait, space: &SpaceId, from: Date) -> Result<Vec<Date>> {
    let kept = of(space).and(site_day::Column::Date.gte(date_number(from))).and(site_day::Column::KeptSince.ne(OPEN));
    let kept = site_day::Entity::find().select_only().column(site_day::Column::Date).filter(kept);
    kept.into_tuple::<i32>().all(db).await?.into_iter().map(date_of).collect()
}

async fn mark_dates(db: &impl ConnectionTrait, rows: Vec<site_day::Model>) -> Result<()> {
    upsert_columns::<site_day::Entity>(db, rows, [site_day::Column::Stale, site_day::Column::DueAt]).await
}

fn stale_day(space: &SpaceId, date: Date, end: Time) -> site_day::Model {
    site_day::Model {
        space: space.to_string(),
        date: date_number(date),
        stale: fresh_mark(),
        due_at: (end + SETTLES_AFTER).0,
        kept_since: end.0,
        ..site_day::Model::default()
    }
}

fn of(space: &SpaceId) -> Expr {
    site_day::Column::Space.eq(&**space)
}
