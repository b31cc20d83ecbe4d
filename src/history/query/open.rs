//! Reads open periods and spans. The stored daily totals include only ended spans, so reports add the time of open
//! spans, up to now, from here.

use std::collections::BTreeMap;

use rollcall_entity::{OPEN, correction, period, session, span};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, Select};

use super::filter::Filter;
use crate::{
    directory::{Key, UserId},
    history::{
        corrections::table::overlays_where,
        db::{
            error::Result,
            per_user::matching_rows_from,
            rows::span_of,
            sql::{CHUNK, among, in_any_space},
            values::{key_of, parse},
        },
        directory::spaces::stored_space,
    },
    ledger::{Day, DayKey, Span, days, pieces},
    presence::OpenPeriod,
    time::Time,
};

/// Builds queries for each user's rows of `E` from a given time on. Each item of `users` is a space, a time and a user.
/// Users are queried in chunks, from the earliest time in the chunk, so the results may include earlier rows too.
///
/// A join could apply each user's own time, but PostgreSQL and MySQL would then read each user's whole history.
fn rows_since<'a, E: EntityTrait>(
    [space, user, time]: [E::Column; 3],
    users: impl Iterator<Item = (&'a str, i64, &'a str)>,
) -> Vec<Select<E>> {
    let mut users = Vec::from_iter(users);
    users.sort_unstable();
    let query = |some: &[(&str, i64, &str)]| {
        let ((first_space, earliest, _), ids) = (some[0], Vec::from_iter(some.iter().map(|(.., id)| id)));
        E::find().filter(space.eq(first_space)).filter(among(user, &ids)).filter(time.gte(earliest))
    };
    users.chunk_by(|one, next| one.0 == next.0).flat_map(|of_space| of_space.chunks(CHUNK)).map(query).collect()
}

async fn periods(db: &impl ConnectionTrait, whose: Condition) -> Result<Vec<period::Model>> {
    Ok(period::Entity::find().filter(whose.add(period::Column::EndedAt.eq(OPEN))).all(db).await?)
}

async fn spans_of(
    db: &impl ConnectionTrait,
    periods: &[period::Model],
    wanted: Condition,
) -> Result<BTreeMap<Key, Span>> {
    let users = Vec::from_iter(periods.iter().map(|period| (&*period.space, &*period.user, period.started_at)));
    let columns = [span::Column::Space, span::Column::User, span::Column::StartedAt];
    let spans =
        matching_rows_from::<span::Entity>(db, columns, wanted.add(span::Column::EndedAt.eq(OPEN)), &users).await?;
    spans.iter().map(|model| Ok((key_of(&model.space, &model.user), span_of(model)?))).collect()
}

/// Every space's open periods.
pub async fn open_periods(db: &impl ConnectionTrait) -> Result<BTreeMap<Key, OpenPeriod>> {
    let periods = periods(db, Condition::all().add(in_any_space(period::Column::Space))).await?;
    let mut spans = spans_of(db, &periods, Condition::all()).await?;
    let open = |model: &period::Model| {
        let key = key_of(&model.space, &model.user);
        let span = spans.remove(&key).map(|span| (span.started_at, span.kind));
        Ok((key, OpenPeriod { id: parse(&model.id)?, started_at: Time(model.started_at), span }))
    };
    periods.iter().map(open).collect()
}

/// The open spans that match the filter, by user. `only` restricts the query to a list of at most [`CHUNK`] users.
pub async fn open_spans(
    db: &impl ConnectionTrait,
    filter: &Filter,
    only: Option<&[&UserId]>,
) -> Result<BTreeMap<UserId, Span>> {
    let whose = filter.on_users(period::Entity).add_option(only.map(|users| among(period::Column::User, users)));
    let spans = spans_of(db, &periods(db, whose).await?, filter.on(span::Entity)).await?;
    Ok(spans.into_iter().map(|(key, span)| (key.user, span)).collect())
}

/// What the open spans add to each user's stored days. Their time that is corrected or locked is in those already.
pub async fn open_days(db: &impl ConnectionTrait, filter: &Filter, now: Time) -> Result<Vec<(UserId, DayKey, Day)>> {
    let spans = open_spans(db, filter, None).await?;
    let users = spans.iter().map(|(user, span)| (&*filter.space, span.started_at.0, &**user));
    let mut starts = BTreeMap::<String, Vec<Time>>::new();
    for query in
        rows_since::<session::Entity>([session::Column::Space, session::Column::User, session::Column::EndedAt], users)
    {
        let sessions = query.select_only().columns([session::Column::User, session::Column::StartedAt]);
        for (user, started_at) in sessions.into_tuple::<(String, i64)>().all(db).await? {
            starts.entry(user).or_default().push(Time(started_at));
        }
    }
    let Some(since) = spans.values().map(|span| span.started_at).min() else { return Ok(Vec::new()) };
    let Some(space) = stored_space(db, &filter.space).await? else { return Ok(Vec::new()) };
    let overlays = overlays_where(db, filter.on_users(correction::Entity), &(since..Time::NEVER)).await?;
    let days_of = |(user, span): (UserId, Span)| {
        let (mut starts, space) = (starts.remove(&*user).unwrap_or_default(), space.for_user(&user));
        starts.sort_unstable();
        let pieces = pieces([&span], overlays.get(&*user).map_or(&[], Vec::as_slice));
        let unstored = pieces.into_iter().filter(|piece| !piece.is_stored());
        let so_far = days(unstored, &starts, &space, now);
        so_far.into_iter().map(move |(key, day)| (user.clone(), key, day))
    };
    Ok(spans.into_iter().flat_map(days_of).collect())
}
