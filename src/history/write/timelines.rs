//! Loads whole days of each user's history into a [`Draft`], and writes back the rows that an edit changed.

use std::{collections::BTreeMap, ops::Range};

use rollcall_entity::{day, period, session, span};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, sea_query::Expr};

use super::{
    months::{self, DayChange},
    stale_curves::{self, Counted},
};
use crate::{
    directory::{Key, Space, SpaceId, UserId},
    history::{
        clickhouse::log::{self, DayId, Purge, Work},
        corrections::table::overlays,
        db::{
            database::WriteTransaction,
            error::Result,
            rows::{day_model, day_of, period_model, period_of, session_model, session_of, span_model, span_of},
            sql::{CHUNK, among, delete, upsert},
            values::date_number,
        },
        partitions::rows::upsert_detail,
    },
    ledger::{Draft, Timeline, Versioned, Window, changed, differences, gone, touches},
    presence::End,
    time::Time,
};

/// Loads a draft for each user. It holds every period that touches the user's range in `extents`, and the spans,
/// sessions, corrections and daily totals of all the days that those periods touch.
pub async fn load(
    db: &impl ConnectionTrait,
    space: &Space,
    extents: &BTreeMap<UserId, Range<Time>>,
) -> Result<BTreeMap<UserId, Draft>> {
    let id = &*space.id;
    let mut timelines = BTreeMap::<String, Timeline>::new();
    let midnights = |extent: &Range<Time>| (extent.start.utc_midnight(), extent.end.next_utc_midnight());
    for ((from, to), users) in grouped(extents.iter().map(|(user, extent)| (midnights(extent), user))) {
        let found = period::Entity::find()
            .filter(period::Column::Space.eq(id))
            .filter(among(period::Column::User, &users))
            .filter(period::Column::EndedAt.gte(from.0))
            .filter(not_after(period::Column::StartedAt, to));
        for model in found.all(db).await? {
            let needed = |extent| touches(extent, Time(model.started_at), Time(model.ended_at));
            if extents.get(&*model.user).is_some_and(needed) {
                let period = period_of(&model)?;
                timelines.entry(model.user).or_default().periods.insert(period.row.id, period);
            }
        }
    }

    let window = |user: &UserId, extent| {
        let periods = timelines.get(&**user).into_iter().flat_map(|timeline| timeline.periods.values());
        Window::around(space, extent, periods.map(|period| &period.row))
    };
    let windows = Vec::from_iter(extents.iter().map(|(user, extent)| (window(user, extent), user)));
    for (window, users) in grouped(windows.iter().copied()) {
        let spans = span::Entity::find()
            .filter(span::Column::Space.eq(id))
            .filter(among(span::Column::User, &users))
            .filter(span::Column::StartedAt.between(window.span_starts().start().0, window.span_starts().end().0));
        for model in spans.all(db).await? {
            let span = span_of(&model)?;
            timelines.entry(model.user).or_default().spans.insert(span.started_at, span);
        }
        let sessions = session::Entity::find()
            .filter(session::Column::Space.eq(id))
            .filter(among(session::Column::User, &users))
            .filter(session::Column::EndedAt.gte(window.from.0))
            .filter(not_after(session::Column::StartedAt, window.to));
        for model in sessions.all(db).await? {
            let session = session_of(&model)?;
            timelines.entry(model.user).or_default().sessions.insert(session.row.id, session);
        }
        let days = day::Entity::find()
            .filter(day::Column::Space.eq(id))
            .filter(among(day::Column::User, &users))
            .filter(day::Column::Date.between(date_number(window.first_date), date_number(window.last_date)));
        for model in days.all(db).await? {
            let (key, day) = day_of(&model)?;
            timelines.entry(model.user).or_default().days.insert(key, day);
        }
        for (user, overlays) in overlays(db, id, &users, &(window.from..window.to)).await? {
            timelines.entry(user).or_default().overlays = overlays;
        }
    }

    let draft = |(window, user): (Window, &UserId)| {
        (user.clone(), Draft::new(timelines.remove(&**user).unwrap_or_default(), window))
    };
    Ok(windows.into_iter().map(draft).collect())
}

/// `column + 0 <= time`. The `+ 0` stops the query planner from choosing the index by time over the index by user.
fn not_after(column: impl ColumnTrait, time: Time) -> Expr {
    use sea_orm::ExprTrait;

    column.into_expr().add(0).lte(time.0)
}

/// Groups users who have the same bounds, at most [`CHUNK`] to a group, so that one query serves each group. Usually
/// all users of a batch have the same bounds.
fn grouped<'a, B: Ord + Copy>(users: impl Iterator<Item = (B, &'a UserId)>) -> Vec<(B, Vec<&'a UserId>)> {
    let mut groups = BTreeMap::<B, Vec<&UserId>>::new();
    users.for_each(|(bound, user)| groups.entry(bound).or_default().push(user));
    groups.iter().flat_map(|(bound, users)| users.chunks(CHUNK).map(|chunk| (*bound, chunk.to_vec()))).collect()
}

/// Part of one user's history, as it is stored and as it is to be.
pub struct Edit<'a> {
    pub key: Key,
    pub stored: &'a Timeline,
    pub timeline: &'a Timeline,
}

/// Saves the drafts that [`load`] returned.
pub async fn save(transaction: &WriteTransaction<'_>, space: &SpaceId, drafts: &BTreeMap<UserId, Draft>) -> Result<()> {
    let key = |user: &UserId| Key { space: space.clone(), user: user.clone() };
    let edits = drafts.iter().map(|(user, Draft { stored, timeline, .. })| Edit { key: key(user), stored, timeline });
    save_edits(transaction, &Vec::from_iter(edits)).await
}

/// Writes the rows that changed, and deletes those that were removed. It also updates what is derived from them: the
/// monthly totals, the concurrency curves' stale flags and the log for the ClickHouse copy.
pub async fn save_edits(transaction: &WriteTransaction<'_>, edits: &[Edit<'_>]) -> Result<()> {
    let db = &**transaction;
    let (mut periods, mut spans, mut sessions, mut days) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut gone_periods, mut gone_spans, mut gone_sessions, mut gone_days) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut changes, mut period_ranges, mut session_ranges) = (Vec::new(), Vec::new(), Vec::new());
    for Edit { key, stored, timeline } in edits {
        let change = |(day_key, before, after)| DayChange { user: key, key: day_key, before, after };
        changes.extend(differences(&stored.days, &timeline.days).map(change));
        period_ranges
            .extend(affected_ranges(&key.space, &stored.periods, &timeline.periods, |row| (row.started_at, row.end)));
        session_ranges
            .extend(affected_ranges(&key.space, &stored.sessions, &timeline.sessions, |row| (row.started_at, row.end)));
        periods.extend(changed(&timeline.periods, &stored.periods).map(|(_, period)| period_model(key, period)));
        spans.extend(changed(&timeline.spans, &stored.spans).map(|(_, span)| span_model(key, span)));
        sessions.extend(changed(&timeline.sessions, &stored.sessions).map(|(_, session)| session_model(key, session)));
        days.extend(changed(&timeline.days, &stored.days).map(|(day_key, day)| day_model(key, day_key, day)));
        gone_periods.extend(gone(&timeline.periods, &stored.periods).map(|(_, period)| period_model(key, period)));
        gone_spans.extend(gone(&timeline.spans, &stored.spans).map(|(_, span)| span_model(key, span)));
        gone_sessions
            .extend(gone(&timeline.sessions, &stored.sessions).map(|(_, session)| session_model(key, session)));
        gone_days.extend(gone(&timeline.days, &stored.days).map(|(day_key, day)| day_model(key, day_key, day)));
    }
    delete::<period::Entity>(db, &gone_periods).await?;
    delete::<span::Entity>(db, &gone_spans).await?;
    delete::<session::Entity>(db, &gone_sessions).await?;
    delete::<day::Entity>(db, &gone_days).await?;
    log::append_all(db, copies(&changes, &sessions).into_iter().chain(purges(&gone_sessions)).collect()).await?;
    // Rows that are close in time share pages in most indexes, so after sorting each statement touches few pages.
    periods.sort_by_key(|period| period.started_at);
    spans.sort_by_key(|span| span.started_at);
    sessions.sort_by_key(|session| session.started_at);
    days.sort_by_key(|day| day.date);
    upsert_detail::<period::Entity>(transaction, periods).await?;
    upsert_detail::<span::Entity>(transaction, spans).await?;
    upsert_detail::<session::Entity>(transaction, sessions).await?;
    upsert::<day::Entity>(db, days).await?;
    stale_curves::mark(db, Counted::Users, &period_ranges).await?;
    stale_curves::mark(db, Counted::Sessions, &session_ranges).await?;
    months::apply_day_changes(db, &changes).await
}

/// For each space, an entry of the ClickHouse copy's log.
fn copies<'a>(days: &[DayChange<'a>], sessions: &'a [session::Model]) -> Vec<(&'a str, Work)> {
    let mut by_space = BTreeMap::<&str, (Vec<DayId>, Vec<String>)>::new();
    for DayChange { user, key, .. } in days {
        by_space.entry(&user.space).or_default().0.push(DayId::new(&user.user, key));
    }
    sessions.iter().for_each(|session| by_space.entry(&session.space).or_default().1.push(session.id.clone()));
    by_space.into_iter().map(|(space, (days, sessions))| (space, Work::Copy { days, sessions })).collect()
}

/// The entries that take sessions out of the ClickHouse copy.
fn purges(gone: &[session::Model]) -> impl Iterator<Item = (&str, Work)> {
    gone.chunk_by(|one, next| one.space == next.space).flat_map(|of_space| of_space.chunks(CHUNK)).map(|some| {
        (&*some[0].space, Work::Purge(Purge::Sessions(some.iter().map(|session| session.id.clone()).collect())))
    })
}

/// The [`stale_curves::affected_range`] of each row that differs between `stored` and `now`.
fn affected_ranges<'a, K: Ord, T: PartialEq>(
    space: &'a SpaceId,
    stored: &BTreeMap<K, Versioned<T>>,
    now: &BTreeMap<K, Versioned<T>>,
    times: fn(&T) -> (Time, Option<End>),
) -> Vec<(&'a SpaceId, Range<Time>)> {
    let extent = |held: &Versioned<T>| {
        let (start, end) = times(&held.row);
        start..end.map_or(Time::NEVER, |end| end.at)
    };
    let affected = differences(stored, now)
        .filter_map(|(_, before, after)| stale_curves::affected_range(before.map(extent), after.map(extent)));
    affected.map(|range| (space, range)).collect()
}
