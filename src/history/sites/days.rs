//! Reads a site's daily totals. It uses the stored ones where they are up to date, and otherwise sums the visits.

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
        sql::{CHUNK, reload, upsert_columns},
        values::{date_number, date_of, from_json},
    },
    ledger::{Curve, Distinct, Resolution, Traffic, time_viewing},
    time::{Calendar, Time},
};

#[derive(Clone, Debug, Default)]
pub struct SiteDay {
    pub traffic: Traffic,
    pub bots: i64,
    /// Whether retention has deleted the day's visits.
    sealed: bool,
}

impl Sites {
    /// The days on which anyone came, bots included.
    pub async fn daily(&self, space: &Space, dates: RangeInclusive<Date>, now: Time) -> Result<Vec<(Date, SiteDay)>> {
        self.write_bots().await?;
        days(&self.history.snapshot().await?, space, dates, now).await
    }

    /// The totals over a range of dates. Distinct visitors and addresses are counted exactly if the range has at most
    /// `exact_up_to` visits and none has been deleted. Otherwise the counts may be estimates from the days' sketches.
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

    /// Adds the bot hits counted in memory to their days. Bots have no visits to sum, so this is the only total that is
    /// incremented rather than recomputed. If the write fails, those hits are lost.
    pub async fn write_bots(&self) -> Result<()> {
        let waiting = Vec::from_iter(std::mem::take(&mut *self.bots.lock()));
        for part in waiting.chunks(CHUNK) {
            let transaction = self.history.begin_unsynced_write().await?;
            let existing = calendars(&*transaction, part.iter().map(|((space, _), _)| space).collect()).await?;
            let counted = part.iter().filter(|((space, _), _)| existing.contains_key(space));
            let mut rows = Vec::from_iter(counted.map(|((space, date), (end, bots))| site_day::Model {
                bots: *bots,
                ..stale_site_day(space, *date, *end)
            }));
            for stored in reload::<site_day::Entity>(&*transaction, &rows).await? {
                let same_day = rows.iter_mut().filter(|row| (&row.space, row.date) == (&stored.space, stored.date));
                same_day.for_each(|row| row.bots += stored.bots);
            }
            upsert_columns::<site_day::Entity>(&*transaction, rows, [site_day::Column::Bots]).await?;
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
    // Staying online across midnight causes no write, so yesterday and today may have visitors but no row yet.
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

/// Sums a day's visits and views up to `now`. Also returns whether any visit continues past the end of the day.
pub async fn sum_day(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    calendar: &Calendar,
    date: Date,
    now: Time,
) -> Result<(Traffic, bool)> {
    let day = unsealed_range(db, space, calendar, date).await?;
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

/// The range of time to sum for `date`, which is empty if that day is sealed.
///
/// The sealed days may have been summed in a previous time zone. So the first day after them starts exactly where they
/// end, not at its own midnight, and no time is lost or counted twice.
async fn unsealed_range(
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
