//! Reads when users were online and in which status, with corrections applied and without excluded time.

use std::{collections::BTreeMap, ops::Range};

use rollcall_entity::{OPEN, correction, span};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr,
};

use super::{filter::Filter, open::open_spans};
use crate::{
    directory::{StatusId, UserId},
    history::{
        corrections::table::overlays_where,
        db::{
            error::Result,
            packed::{Packed, pack},
            per_user::grouped,
            rows::span_of,
            sql::{CHUNK, among},
        },
    },
    ledger::{Span, pieces},
    shifts::Online,
    time::Time,
};

/// Each user's time that matches the filter, in order, and cut to `times`, which must not reach into the future. `only`
/// is a list of at most [`CHUNK`] users.
pub async fn online_time(
    db: &impl ConnectionTrait,
    filter: &Filter,
    only: Option<&[&UserId]>,
    times: &Range<Time>,
) -> Result<BTreeMap<UserId, Vec<Online>>> {
    let mut found = recorded(db, filter, only, times).await?;
    let open = open_spans(db, &Filter::all(filter.space.clone()), only).await?;
    let mut add = |user: &UserId, spans: &[Span], overlays, replaces: bool| {
        let own = found.entry(user.clone()).or_default();
        own.retain(|_| !replaces);
        own.extend(pieces(spans.iter().chain(open.get(user)), overlays).into_iter().filter_map(|piece| {
            let kind = piece.counted().filter(|kind| kind.excluded.is_none() && filter.admits(user, kind))?;
            Some(Online { times: piece.times, status: kind.status.clone() })
        }));
    };
    open.keys().for_each(|user| add(user, &[], &[], false));

    // Where a correction's time belongs depends on the spans under it, so those are read whole, whatever the filter.
    let whose =
        filter.on_users(correction::Entity).add_option(only.map(|users| among(correction::Column::User, users)));
    let overlays = overlays_where(db, whose, times).await?;
    for users in Vec::from_iter(overlays.keys()).chunks(CHUNK) {
        let rows = span::Entity::find().filter(span::Column::Space.eq(&*filter.space)).filter(ended_within(times));
        let rows = rows.filter(among(span::Column::User, users)).order_by_asc(span::Column::User);
        let mut spans = BTreeMap::<String, Vec<Span>>::new();
        for row in rows.order_by_asc(span::Column::StartedAt).all(db).await? {
            spans.entry(row.user.clone()).or_default().push(span_of(&row)?);
        }
        for user in users {
            add(&UserId::stored(user), &spans.remove(*user).unwrap_or_default(), &overlays[*user], true);
        }
    }

    for own in found.values_mut() {
        own.retain_mut(|Online { times: Range { start, end }, .. }| {
            (*start, *end) = (times.start.max(*start), times.end.min(*end));
            start < end
        });
        own.sort_unstable_by_key(|online| online.times.start);
    }
    Ok(found)
}

/// The spans that have ended and overlap `times`. None of those crosses a UTC midnight.
fn ended_within(times: &Range<Time>) -> Condition {
    Condition::all()
        .add(span::Column::StartedAt.between(times.start.utc_midnight().0, times.end.0))
        .add(span::Column::EndedAt.between(times.start.0, OPEN - 1))
}

async fn recorded(
    db: &impl ConnectionTrait,
    filter: &Filter,
    only: Option<&[&UserId]>,
    times: &Range<Time>,
) -> Result<BTreeMap<UserId, Vec<Online>>> {
    let by_user = span::Entity::find()
        .select_only()
        .column(span::Column::User)
        .expr_as(Expr::cust("COUNT(*)"), "spans")
        .expr_as(pack(db, &["started_at", "ended_at"], &["status"]), "packed")
        .filter(filter.on(span::Entity).add(ended_within(times)).add(span::Column::Excluded.is_null()));
    // For everyone's spans, grouping by an expression keeps the planner from reading all of them in the order of users.
    let by_user: Vec<(String, i64, String)> = match only {
        Some(users) => grouped(db, by_user, [span::Column::Space, span::Column::User], (&filter.space, users)).await?,
        None => {
            by_user
                .group_by(Expr::cust("ended_at - ended_at"))
                .group_by(span::Column::User)
                .into_tuple()
                .all(db)
                .await?
        }
    };
    let (mut found, mut statuses) = (BTreeMap::new(), Vec::<StatusId>::new());
    for (user, count, packed) in by_user {
        let mut packed = Packed(&packed);
        let mut read = |_| {
            let (times, status) = (Time(packed.number()?)..Time(packed.number()?), packed.text()?);
            let known = statuses.iter().position(|known| **known == *status).unwrap_or_else(|| {
                statuses.push(StatusId::stored(status));
                statuses.len() - 1
            });
            Ok(Online { times, status: statuses[known].clone() })
        };
        found.insert(UserId::stored(&user), (0..count).map(&mut read).collect::<Result<_>>()?);
    }
    Ok(found)
}
