//! Loads the history that one part of an import may change.
//!
//! Every query has a bound on both sides and serves all the part's users. So neither the number of queries nor their
//! cost grows with the history that lies before or after the part.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use rollcall_entity::{day, period, session, span};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, Select, sea_query::Expr};

use super::parts::covering;
use crate::{
    directory::{Space, UserId},
    history::{
        corrections::table::overlays,
        db::{
            error::Result,
            rows::{day_of, period_of, session_of, span_of},
            sql::{CHUNK, among},
            values::date_number,
        },
    },
    ledger::{Draft, Timeline, Window, touches},
    time::Time,
};

/// Where daylight saving ends by going back across midnight, a session can run into the date before the one on which
/// it started.
const CLOCKS_GO_BACK: Duration = Duration::from_secs(2 * 3600);

/// Loads a draft for each of at most [`CHUNK`] users. It has all the days that any of the extents touches, and the
/// periods that touch the user's own extent, each with all its spans.
pub async fn load(
    db: &impl ConnectionTrait,
    space: &Space,
    extents: &BTreeMap<&UserId, Range<Time>>,
) -> Result<BTreeMap<UserId, Draft>> {
    let Some(whole) = extents.values().cloned().reduce(covering) else { return Ok(BTreeMap::new()) };
    let window = Window::around(space, &(whole.start - CLOCKS_GO_BACK..whole.end), std::iter::empty());
    let (first_span, users) = (*window.span_starts().start(), Vec::from_iter(extents.keys().copied()));
    let mut timelines = BTreeMap::<String, Timeline>::new();

    let spans = of_users::<span::Entity>(space, span::Column::User, &users);
    let mut spans = spans.filter(span::Column::StartedAt.between(first_span.0, window.to.0)).all(db).await?;
    let periods = periods_of(db, space, &users, &spans, first_span..window.to).await?;
    // A session ends with its period at the latest.
    let last_end = periods.iter().map(|period| period.ended_at).fold(window.to.0, Ord::max);

    let mut longer = Vec::new();
    for model in periods {
        let times = Time(model.started_at)..Time(model.ended_at);
        if extents.get(&UserId::stored(&model.user)).is_some_and(|extent| touches(extent, times.start, times.end)) {
            let period = period_of(&model)?;
            timelines.entry(model.user.clone()).or_default().periods.insert(period.row.id, period);
            longer.extend((times.start < first_span || times.end > window.to).then_some(model));
        }
    }
    spans.extend(spans_of(db, space, &longer).await?);
    for model in spans {
        let span = span_of(&model)?;
        timelines.entry(model.user).or_default().spans.insert(span.started_at, span);
    }

    // The `+ 0` stops the query planner from choosing the index by time over the index by user.
    let sessions = of_users::<session::Entity>(space, session::Column::User, &users)
        .filter(session::Column::EndedAt.between(window.from.0, last_end))
        .filter(session::Column::StartedAt.into_expr().add(0).lte(window.to.0));
    for model in sessions.all(db).await? {
        let session = session_of(&model)?;
        timelines.entry(model.user).or_default().sessions.insert(session.row.id, session);
    }
    let dates = day::Column::Date.between(date_number(window.first_date), date_number(window.last_date));
    for model in of_users::<day::Entity>(space, day::Column::User, &users).filter(dates).all(db).await? {
        let (key, day) = day_of(&model)?;
        timelines.entry(model.user).or_default().days.insert(key, day);
    }
    for (user, overlays) in overlays(db, &space.id, &users, &(window.from..window.to)).await? {
        timelines.entry(user).or_default().overlays = overlays;
    }

    let draft = |user: &UserId| (user.clone(), Draft::new(timelines.remove(&**user).unwrap_or_default(), window));
    Ok(users.into_iter().map(draft).collect())
}

/// The periods that end in `range`, and those of `spans` that end later.
async fn periods_of(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[&UserId],
    spans: &[span::Model],
    range: Range<Time>,
) -> Result<Vec<period::Model>> {
    let ending = period::Column::EndedAt.between(range.start.0, range.end.0);
    let mut periods = of_users::<period::Entity>(space, period::Column::User, users).filter(ending).all(db).await?;
    let mut later = BTreeSet::from_iter(spans.iter().map(|span| &span.period));
    periods.iter().for_each(|period| _ = later.remove(&period.id));
    for ids in Vec::from_iter(later).chunks(CHUNK) {
        periods.extend(period::Entity::find().filter(among(period::Column::Id, ids)).all(db).await?);
    }
    Ok(periods)
}

async fn spans_of(db: &impl ConnectionTrait, space: &Space, periods: &[period::Model]) -> Result<Vec<span::Model>> {
    let times = periods.iter().map(|period| Time(period.started_at)..Time(period.ended_at));
    let Some(Range { start, end }) = times.reduce(covering) else { return Ok(Vec::new()) };
    let (ids, users): (Vec<_>, Vec<_>) = periods.iter().map(|period| (&period.id, &period.user)).unzip();
    let spans = of_users::<span::Entity>(space, span::Column::User, &users)
        .filter(span::Column::StartedAt.between(start.0, end.0))
        .filter(among(span::Column::Period, &ids));
    Ok(spans.all(db).await?)
}

fn of_users<E: EntityTrait>(space: &Space, user: E::Column, users: &[impl ToString]) -> Select<E> {
    E::find().filter(Expr::col("space").eq(&*space.id)).filter(among(user, users))
}
