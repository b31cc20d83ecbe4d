//! Loads stretches of users' history for the ledger to edit, and writes back what it changed.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rollcall_entity::{day, period, session, span};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::{
    Result,
    rows::{date_number, day_model, day_of, period_model, period_of, session_model, session_of, span_model, span_of},
    sql::{CHUNK, among, upsert},
};
use crate::{
    ledger::{Calendar, Timeline},
    presence::{Key, SpaceId, Time, UserId},
};

/// A user's history from the start of a local day on.
pub(super) struct Stretch {
    pub timeline: Timeline,
    pub from: Date,
    stored: Timeline,
}

/// Loads, for each user, every period that reaches past their time in `since`, and all of the days that those touch.
pub(super) async fn load(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    calendar: &Calendar,
    since: &BTreeMap<UserId, Time>,
) -> Result<BTreeMap<UserId, Stretch>> {
    let mut timelines = BTreeMap::<String, Timeline>::new();
    for (midnight, users) in grouped(since.iter().map(|(user, since)| (since.utc_midnight(), user))) {
        let found = period::Entity::find()
            .filter(period::Column::Space.eq(&**space))
            .filter(among(period::Column::User, &users))
            .filter(period::Column::EndedAt.gte(midnight.0));
        for model in found
            .all(db)
            .await?
            .into_iter()
            .filter(|model| since.get(&*model.user).is_some_and(|since| model.ended_at >= since.0))
        {
            let period = period_of(&model)?;
            timelines.entry(model.user).or_default().periods.insert(period.row.id, period);
        }
    }

    let first_day = |(user, since): (&UserId, &Time)| {
        let periods = timelines.get(&**user).into_iter().flat_map(|timeline| timeline.periods.values());
        calendar.date_of(periods.map(|period| period.row.started_at).fold(*since, Time::min))
    };
    let first_days: Vec<(Date, &UserId)> = since.iter().map(|entry| (first_day(entry), entry.0)).collect();
    for (date, users) in grouped(first_days.iter().copied()) {
        let from = calendar.start_of(date);
        let spans = span::Entity::find()
            .filter(span::Column::Space.eq(&**space))
            .filter(among(span::Column::User, &users))
            .filter(span::Column::StartedAt.gte(from.utc_midnight().0));
        for model in spans.all(db).await? {
            let span = span_of(&model)?;
            timelines.entry(model.user).or_default().spans.insert(span.started_at, span);
        }
        let sessions = session::Entity::find()
            .filter(session::Column::Space.eq(&**space))
            .filter(among(session::Column::User, &users))
            .filter(session::Column::EndedAt.gte(from.0));
        for model in sessions.all(db).await? {
            let session = session_of(&model)?;
            timelines.entry(model.user).or_default().sessions.insert(session.row.id, session);
        }
        let days = day::Entity::find()
            .filter(day::Column::Space.eq(&**space))
            .filter(among(day::Column::User, &users))
            .filter(day::Column::Date.gte(date_number(date)));
        for model in days.all(db).await? {
            let (key, day) = day_of(&model)?;
            timelines.entry(model.user).or_default().days.insert(key, day);
        }
    }

    let stretch = |(from, user): (Date, &UserId)| {
        let timeline = timelines.remove(&**user).unwrap_or_default();
        (user.clone(), Stretch { stored: timeline.clone(), timeline, from })
    };
    Ok(first_days.into_iter().map(stretch).collect())
}

/// Users with the same lower bound share a query; mostly that is all of them.
fn grouped<'a, B: Ord + Copy>(users: impl Iterator<Item = (B, &'a UserId)>) -> Vec<(B, Vec<&'a UserId>)> {
    let mut groups = BTreeMap::<B, Vec<&UserId>>::new();
    users.for_each(|(bound, user)| groups.entry(bound).or_default().push(user));
    groups.iter().flat_map(|(bound, users)| users.chunks(CHUNK).map(|chunk| (*bound, chunk.to_vec()))).collect()
}

/// Writes the rows that differ from those loaded, and deletes those that are gone.
pub(super) async fn save(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    stretches: &BTreeMap<UserId, Stretch>,
) -> Result<()> {
    let (mut periods, mut spans, mut sessions, mut days) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (user, Stretch { timeline, stored, .. }) in stretches {
        let key = &Key { space: space.clone(), user: user.clone() };
        periods.extend(changed(&timeline.periods, &stored.periods).map(|(_, period)| period_model(key, period)));
        spans.extend(changed(&timeline.spans, &stored.spans).map(|(_, span)| span_model(key, span)));
        sessions.extend(changed(&timeline.sessions, &stored.sessions).map(|(_, session)| session_model(key, session)));
        days.extend(changed(&timeline.days, &stored.days).map(|(place, day)| day_model(key, place, day)));

        for (id, _) in gone(&timeline.periods, &stored.periods) {
            period::Entity::delete_by_id(id.to_string()).exec(db).await?;
        }
        for (started_at, _) in gone(&timeline.spans, &stored.spans) {
            span::Entity::delete_by_id((space.to_string(), user.to_string(), started_at.0)).exec(db).await?;
        }
        for (place, day) in gone(&timeline.days, &stored.days) {
            let day::Model { space, date, user, department, position, .. } = day_model(key, place, day);
            day::Entity::delete_by_id((space, date, user, department, position)).exec(db).await?;
        }
    }
    upsert::<period::Entity>(db, periods).await?;
    upsert::<span::Entity>(db, spans).await?;
    upsert::<session::Entity>(db, sessions).await?;
    upsert::<day::Entity>(db, days).await
}

fn changed<'a, K: Ord, V: PartialEq>(
    now: &'a BTreeMap<K, V>,
    stored: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V)> {
    now.iter().filter(|(key, value)| stored.get(key) != Some(value))
}

fn gone<'a, K: Ord, V>(now: &'a BTreeMap<K, V>, stored: &'a BTreeMap<K, V>) -> impl Iterator<Item = (&'a K, &'a V)> {
    stored.iter().filter(|(key, _)| !now.contains_key(key))
}
