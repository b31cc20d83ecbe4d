//! Invalidates a site's stored daily totals.
//!
//! This works like `write::stale_curves`: a write marks the days that it changes as stale, and queries sum a stale day
//! from its visits until `sites::upkeep` has stored it again.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::{Timestamp, civil::Date};
use rollcall_entity::{OPEN, site_day, space};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, sea_query::Expr,
};

use crate::{
    directory::{Space, SpaceId},
    history::{
        db::{
            error::Result,
            sql::{CHUNK, among, upsert_columns},
            values::{date_number, date_of, parse, unreadable},
        },
        write::stale_curves::{SETTLES_AFTER, new_stale_token},
    },
    time::{Calendar, Time},
};

/// The calendar of each of `spaces` that exists. Pass at most [`CHUNK`] spaces.
pub async fn calendars(db: &impl ConnectionTrait, spaces: BTreeSet<&SpaceId>) -> Result<BTreeMap<SpaceId, Calendar>> {
    let ids = Vec::from_iter(spaces);
    let zones = space::Entity::find().select_only().columns([space::Column::Id, space::Column::Timezone]);
    let zones = zones.filter(among(space::Column::Id, &ids)).into_tuple::<(String, String)>().all(db).await?;
    zones.iter().map(|(id, zone)| Ok((parse(id)?, Calendar::named(zone).map_err(unreadable)?))).collect()
}

/// Marks as stale the days that these ranges touch. For a range without an end, those are its first day and every later
/// day that has a row and is not sealed.
pub async fn mark(
    db: &impl ConnectionTrait,
    calendars: &BTreeMap<SpaceId, Calendar>,
    changes: &[(&SpaceId, Range<Time>)],
) -> Result<()> {
    let (now, mut dates, mut open_ended) = (Timestamp::now().into(), BTreeSet::new(), BTreeSet::new());
    for (space, Range { start, end }) in changes {
        let calendar = &calendars[*space];
        let (first, open) = (calendar.date_of(*start), *end == Time::NEVER);
        let last = if open { first } else { calendar.date_of(*end) };
        let touched = std::iter::successors(Some(first), |date| date.tomorrow().ok().filter(|next| *next <= last));
        dates.extend(touched.map(|date| (*space, date)));
        open_ended.extend((open && first < calendar.date_of(now)).then_some((*space, first)));
    }
    let open_ended = Vec::from_iter(open_ended);
    for (space, date) in unsealed_dates(db, &open_ended).await? {
        dates.extend(calendars.get_key_value(&*space).map(|(space, _)| (space, date)));
    }
    mark_dates(
        db,
        dates.into_iter().map(|(space, date)| stale_site_day(space, date, calendars[space].end_of(date))).collect(),
    )
    .await
}

/// Marks every unsealed day as stale after the time zone has changed. It also marks the day before and after each one,
/// because a visit may now fall on a neighbouring date.
pub async fn mark_for_new_zone(db: &impl ConnectionTrait, space: &Space) -> Result<()> {
    let kept = unsealed_dates(db, &[(&space.id, Date::ZERO)]).await?;
    let around =
        kept.into_iter().flat_map(|(_, date)| [date.yesterday().ok(), Some(date), date.tomorrow().ok()]).flatten();
    let stale = |date| stale_site_day(&space.id, date, space.calendar.end_of(date));
    mark_dates(db, BTreeSet::from_iter(around).into_iter().map(stale).collect()).await
}

/// The days that have a row and are not sealed, in each space from its date on.
async fn unsealed_dates(db: &impl ConnectionTrait, from: &[(&SpaceId, Date)]) -> Result<Vec<(String, Date)>> {
    let mut dates = Vec::new();
    for some in from.chunks(CHUNK) {
        let later = some.iter().map(|(space, date)| days_of(space).and(site_day::Column::Date.gte(date_number(*date))));
        let kept = site_day::Entity::find().select_only().columns([site_day::Column::Space, site_day::Column::Date]);
        let kept =
            kept.filter(later.fold(Condition::any(), Condition::add)).filter(site_day::Column::KeptSince.ne(OPEN));
        for (space, date) in kept.into_tuple::<(String, i32)>().all(db).await? {
            dates.push((space, date_of(date)?));
        }
    }
    Ok(dates)
}

async fn mark_dates(db: &impl ConnectionTrait, rows: Vec<site_day::Model>) -> Result<()> {
    upsert_columns::<site_day::Entity>(db, rows, [site_day::Column::Stale, site_day::Column::DueAt]).await
}

pub fn stale_site_day(space: &SpaceId, date: Date, end: Time) -> site_day::Model {
    site_day::Model {
        space: space.to_string(),
        date: date_number(date),
        stale: new_stale_token(),
        due_at: (end + SETTLES_AFTER).0,
        kept_since: end.0,
        ..site_day::Model::default()
    }
}

pub fn days_of(space: &SpaceId) -> Expr {
    site_day::Column::Space.eq(&**space)
}
