//! A site's sums for each day: stored ones where they are current, and otherwise summed from visits.

use std::{
    collections::{BTreeMap, HashMap},
    ops::{Range, RangeInclusive},
};

use jiff::civil::Date;
use rollcall_entity::{OPEN, site_day, view, visit};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr,
};

use super::{
    overlap::overlapping,
    rows::{extent, visit_of},
    stale_days::{calendars, days_of, stale_site_day},
    store::Sites,
};
use crate::{
    directory::{Space, SpaceId},
    history::db::{
        error::Result,
        sql::{CHUNK, insert_missing},
        values::{date_number, date_of, from_json},
    },
    ledger::{Curve, Distinct, Resolution, Traffic, time_viewing},
    time::{Calendar, Time},
};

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
            let transaction = self.history.begin_write().await?;
            let existing = calendars(&*transaction, part.iter().map(|((space, _), _)| space).collect()).await?;
            for ((space, date), (end, bots)) in part.iter().filter(|((space, _), _)| existing.contains_key(space)) {
                insert_missing::<site_day::Entity>(&*transaction, vec![stale_site_day(space, *date, *end)]).await?;
                let added = site_day::Entity::update_many()
                    .col_expr(site_day::Column::Bots, Expr::col(site_day::Column::Bots).add(*bots));
                added
                    .filter(days_of(space).and(site_day::Column::Date.eq(date_number(*date))))
                    .exec(&*transaction)
                    .await?;
            }
            transaction.commit().await?;
        }
        Ok(())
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
    for row in site_day::Entity::find().filter(days_of(&space.id).and(wanted)).all(db).await? {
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
            None => sum_day(db, &space.id, &space.calendar, date, now).await?.0,
        };
        if traffic.visitors.count + row.bots > 0 {
            days.push((date, SiteDay { traffic, bots: row.bots, sealed }));
        }
    }
    Ok(days)
}

/// Sums a day up to `now`, and says whether any visit runs on past it.
pub async fn sum_day(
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
        peak: Curve::sweep(&extents, so_far.clone(), Resolution::Day, calendar).whole(),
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
        sealed.filter(days_of(space).and(site_day::Column::KeptSince.eq(OPEN))).order_by_desc(site_day::Column::Date);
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
