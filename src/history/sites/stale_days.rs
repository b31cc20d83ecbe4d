//! Marks the days of a site whose stored sums a write has made stale. They are stored again in the same way as curves.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::{Timestamp, civil::Date};
use rollcall_entity::{OPEN, site_day, space};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, sea_query::Expr};

use crate::{
    directory::{Space, SpaceId},
    history::{
        db::{
            error::Result,
            sql::{among, upsert_columns},
            values::{date_number, date_of, parse, unreadable},
        },
        write::stale_curves::{SETTLES_AFTER, fresh_mark},
    },
    time::{Calendar, Time},
};

/// The calendar of each of at most [`CHUNK`] spaces that exists.
pub async fn calendars(db: &impl ConnectionTrait, spaces: BTreeSet<&SpaceId>) -> Result<BTreeMap<SpaceId, Calendar>> {
    let ids = Vec::from_iter(spaces);
    let zones = space::Entity::find().select_only().columns([space::Column::Id, space::Column::Timezone]);
    let zones = zones.filter(among(space::Column::Id, &ids)).into_tuple::<(String, String)>().all(db).await?;
    zones.iter().map(|(id, zone)| Ok((parse(id)?, Calendar::named(zone).map_err(unreadable)?))).collect()
}

/// Marks the days that these ranges touch.
pub async fn mark(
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
        dates.into_iter().map(|(space, date)| stale_site_day(space, date, calendars[space].end_of(date))).collect(),
    )
    .await
}

/// In a new zone, the days whose visits are kept are summed again. Visits may move to the days beside them.
pub async fn rezone(db: &impl ConnectionTrait, space: &Space) -> Result<()> {
    let kept = kept_dates(db, &space.id, Date::ZERO).await?;
    let around = kept.into_iter().flat_map(|date| [date.yesterday().ok(), Some(date), date.tomorrow().ok()]).flatten();
    let stale = |date| stale_site_day(&space.id, date, space.calendar.end_of(date));
    mark_dates(db, BTreeSet::from_iter(around).into_iter().map(stale).collect()).await
}

async fn kept_dates(db: &impl ConnectionTrait, space: &SpaceId, from: Date) -> Result<Vec<Date>> {
    let kept =
        days_of(space).and(site_day::Column::Date.gte(date_number(from))).and(site_day::Column::KeptSince.ne(OPEN));
    let kept = site_day::Entity::find().select_only().column(site_day::Column::Date).filter(kept);
    kept.into_tuple::<i32>().all(db).await?.into_iter().map(date_of).collect()
}

async fn mark_dates(db: &impl ConnectionTrait, rows: Vec<site_day::Model>) -> Result<()> {
    upsert_columns::<site_day::Entity>(db, rows, [site_day::Column::Stale, site_day::Column::DueAt]).await
}

pub fn stale_site_day(space: &SpaceId, date: Date, end: Time) -> site_day::Model {
    site_day::Model {
        space: space.to_string(),
        date: date_number(date),
        stale: fresh_mark(),
        due_at: (end + SETTLES_AFTER).0,
        kept_since: end.0,
        ..site_day::Model::default()
    }
}

pub fn days_of(space: &SpaceId) -> Expr {
    site_day::Column::Space.eq(&**space)
}
