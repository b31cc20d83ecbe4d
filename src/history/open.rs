//! Open periods, which count up to now. Stored days hold only ended spans; this supplies the rest.

use std::collections::BTreeMap;

use rollcall_entity::{OPEN, period, session, span};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, Select, sea_query::Expr,
};

use super::{
    Filter, Result,
    rows::{key_of, parse, span_of},
    sql::{cross_join, in_any_space},
};
use crate::{
    ledger::{Calendar, Day, DayKey, Span, days},
    presence::{Key, OpenPeriod, Time, UserId},
};

/// The rows of `E` that belong to the user of an open period `among` these, and whose `column` is not before its start.
fn in_open_periods<E: EntityTrait>(among: Condition, column: E::Column) -> Select<E> {
    let same = |name: &'static str| Expr::col((E::default(), name)).equals((period::Entity, name));
    let within = Expr::col((E::default(), column)).gte(Expr::col((period::Entity, period::Column::StartedAt)));
    cross_join::<period::Entity, E>()
        .filter(among.add(period::Column::EndedAt.eq(OPEN)))
        .filter(same("space").and(same("user")).and(within))
}

fn open_spans_among(periods: Condition) -> Select<span::Entity> {
    in_open_periods::<span::Entity>(periods, span::Column::StartedAt).filter(span::Column::EndedAt.eq(OPEN))
}

/// Every space's open periods.
pub(super) async fn open_periods(db: &impl ConnectionTrait) -> Result<BTreeMap<Key, OpenPeriod>> {
    let all = Condition::all().add(in_any_space(period::Column::Space));
    let mut spans = BTreeMap::new();
    for model in open_spans_among(all.clone()).all(db).await? {
        let Span { period, started_at, kind, .. } = span_of(&model)?;
        spans.insert(period, (started_at, kind));
    }
    let periods = period::Entity::find().filter(all.add(period::Column::EndedAt.eq(OPEN))).all(db).await?;
    let open = |model: &period::Model| {
        let (id, started_at) = (parse(&model.id)?, Time(model.started_at));
        Ok((key_of(&model.space, &model.user), OpenPeriod { id, started_at, span: spans.remove(&id) }))
    };
    periods.iter().map(open).collect()
}

/// The open span of each user who has one that the filter admits.
pub(super) async fn open_spans(db: &impl ConnectionTrait, filter: &Filter) -> Result<BTreeMap<UserId, Span>> {
    let spans = open_spans_among(filter.on_users(period::Entity)).filter(filter.on(span::Entity));
    spans.all(db).await?.iter().map(|model| Ok((parse(&model.user)?, span_of(model)?))).collect()
}

/// What the open spans add to each user's stored days.
pub(super) async fn open_days(
    db: &impl ConnectionTrait,
    filter: &Filter,
    calendar: &Calendar,
    now: Time,
) -> Result<Vec<(UserId, DayKey, Day)>> {
    let spans = open_spans(db, filter).await?;
    let sessions = in_open_periods::<session::Entity>(filter.on_users(period::Entity), session::Column::EndedAt)
        .select_only()
        .columns([session::Column::User, session::Column::StartedAt]);
    let mut starts = BTreeMap::<String, Vec<Time>>::new();
    for (user, started_at) in sessions.into_tuple::<(String, i64)>().all(db).await? {
        starts.entry(user).or_default().push(Time(started_at));
    }
    let days_of = |(user, span): (UserId, Span)| {
        let mut starts = starts.remove(&*user).unwrap_or_default();
        starts.sort_unstable();
        let so_far = days([&Span { ended_at: Some(now), ..span }], &starts, calendar);
        so_far.into_iter().map(move |(key, day)| (user.clone(), key, day))
    };
    Ok(spans.into_iter().flat_map(days_of).collect())
}
