//! Lists corrections, and the spans that totals are made of once the approved ones are laid over them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use rollcall_entity::{correction, span, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::Expr,
};

use super::{
    filter::{Filter, ListPosition, Page, Reach},
    lists::page_of_spans,
    open::open_spans,
};
use crate::{
    directory::UserId,
    history::{
        corrections::table::{Correction, CorrectionState, in_state, overlays, touching},
        db::{database::History, error::Result, rows::span_of, sql::CHUNK},
        directory::spaces::stored_space,
    },
    ledger::{LONGEST_CORRECTION, Overlay, Span, pieces},
    presence::{CorrectionId, PeriodId, SpanKind},
    time::Time,
};

/// How many corrections' spans one statement reads.
const CORRECTIONS_AT_ONCE: usize = 64;

/// A span, or a part of one, or credited time that has none.
pub struct CountedSpan {
    pub user: UserId,
    pub period: Option<PeriodId>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub kind: SpanKind,
    pub correction: Option<CorrectionId>,
}

impl CountedSpan {
    pub fn recorded((user, Span { period, started_at, ended_at, kind, .. }): (UserId, Span)) -> Self {
        Self { user, period: Some(period), started_at, ended_at, kind, correction: None }
    }

    pub fn position(&self) -> ListPosition {
        ListPosition::new(self.started_at, &self.user)
    }
}

impl History {
    /// The corrections that overlap `range`, by their starts. A supervisor gets those of time in their departments, and
    /// those of everyone who is there now.
    pub async fn corrections(
        &self,
        filter: &Filter,
        range: &Range<Time>,
        state: Option<CorrectionState>,
        page: &Page<ListPosition>,
    ) -> Result<Vec<Correction>> {
        use correction::Column::{Department, EndedAt, Id, StartedAt, User};

        let in_reach = filter.reach.as_ref().filter(|reach| !reach.departments.is_empty());
        let in_reach = in_reach.map(|Reach { user, departments }| {
            let staff = user::Entity::find().select_only().column(user::Column::Id);
            let staff = staff.filter(user::Column::Space.eq(&*filter.space));
            let staff = staff.filter(departments.includes(Expr::col((user::Entity, user::Column::Department))));
            let there_then = departments.includes(Expr::col((correction::Entity, Department)));
            User.eq(&**user).or(there_then).or(User.in_subquery(staff.into_query()))
        });
        let filter = Filter { reach: filter.reach.clone().filter(|_| in_reach.is_none()), ..filter.clone() };
        let after = page
            .after
            .as_ref()
            .map(|ListPosition(at, id)| StartedAt.gte(at.0).and(StartedAt.gt(at.0).or(Id.gt(&**id))));
        let overlapping = touching(range).and(EndedAt.gt(range.start.0)).and(StartedAt.lt(range.end.0));
        let wanted = filter.on(correction::Entity).add(overlapping).add_option(in_reach).add_option(after);
        let rows = correction::Entity::find().filter(wanted.add_option(state.map(in_state)));
        let rows = rows.order_by_asc(StartedAt).order_by_asc(Id).limit(page.limit as u64);
        rows.all(&self.reader).await?.iter().map(Correction::of).collect()
    }

    /// As [`Self::spans`], with credited time and without voided time.
    pub async fn corrected_spans(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
    ) -> Result<Vec<CountedSpan>> {
        let (db, mut found, mut after) = (&self.snapshot().await?, Vec::new(), page.after.clone());
        // Retention has deleted the spans that earlier corrections lay over.
        let sealed_at =
            stored_space(db, &filter.space).await?.map(|space| space.sealed_at.earliest()).unwrap_or_default();
        loop {
            let recorded = page_of_spans(db, filter, range.clone(), &Page { after: after.clone(), ..*page }).await?;
            // No corrected stretch crosses a UTC midnight.
            let earliest = recorded.iter().map(|(_, span)| span.started_at).fold(range.start.utc_midnight(), Ord::min);
            let from = after.as_ref().map_or(earliest, |after| after.0);
            let last_recorded =
                recorded.get(page.limit - 1).map(|(user, span)| ListPosition::new(span.started_at, user));
            let (last, corrected) = corrected_users(db, filter, from..range.end, last_recorded).await?;

            let until = last.as_ref().map_or(range.end, |last| last.0);
            let mut spans = lay_over(db, filter, recorded, corrected, from..until).await?;
            spans.retain(|span| {
                let (position, end) = (span.position(), span.ended_at.unwrap_or(Time::NEVER));
                let is_in_round = after.as_ref().is_none_or(|after| position > *after)
                    && last.as_ref().is_none_or(|last| position <= *last);
                let is_kept = span.period.is_some() || span.started_at >= sealed_at;
                let overlaps = end > range.start && span.started_at < range.end;
                is_in_round && is_kept && overlaps && filter.admits(&span.user, &span.kind)
            });
            spans.sort_unstable_by(|one, other| (one.started_at, &one.user).cmp(&(other.started_at, &other.user)));
            found.extend(spans);
            if found.len() >= page.limit || last.is_none() {
                found.truncate(page.limit);
                return Ok(found);
            }
            after = last;
        }
    }
}

/// The users whose corrections may begin a span between the start of `times` and the position that it returns. That is
/// `last`, unless very many corrections begin before it.
async fn corrected_users(
    db: &impl ConnectionTrait,
    filter: &Filter,
    times: Range<Time>,
    last: Option<ListPosition>,
) -> Result<(Option<ListPosition>, Vec<String>)> {
    use correction::Column::{StartedAt, User};

    let approved = correction::Entity::find().select_only().filter(filter.on_users(correction::Entity));
    let approved = approved.filter(in_state(CorrectionState::Approved));
    let later = approved.clone().column(StartedAt).filter(StartedAt.gt(times.start.0).and(StartedAt.lt(times.end.0)));
    let crowded: Option<i64> = later.order_by_asc(StartedAt).offset(CHUNK as u64).into_tuple().one(db).await?;
    let last = last.into_iter().chain(crowded.map(|start| ListPosition::new(Time(start), ""))).min();
    let times = times.start..last.as_ref().map_or(times.end, |last| last.0);
    Ok((last, approved.column(User).distinct().filter(touching(&times)).into_tuple().all(db).await?))
}

/// All spans of `recorded` and of the `corrected` users that begin within `times`, and some others.
async fn lay_over(
    db: &impl ConnectionTrait,
    filter: &Filter,
    recorded: Vec<(UserId, Span)>,
    corrected: Vec<String>,
    times: Range<Time>,
) -> Result<Vec<CountedSpan>> {
    let mut spans = BTreeMap::<UserId, BTreeMap<Time, Span>>::new();
    recorded.into_iter().for_each(|(user, span)| _ = spans.entry(user).or_default().insert(span.started_at, span));
    let users = BTreeSet::from_iter(spans.keys().cloned().chain(corrected.iter().map(|user| UserId::stored(user))));
    let (everything, mut counted) = (Filter::all(filter.space.clone()), Vec::new());
    for users in Vec::from_iter(&users).chunks(CHUNK) {
        let open = open_spans(db, &everything, Some(users)).await?;
        // A span that begins within the times ends at the next correction. Only an open one reaches past the next day.
        let end = if open.is_empty() { times.end + LONGEST_CORRECTION } else { Time::NEVER };
        let overlays = overlays(db, &filter.space, users, &(times.start..end)).await?;
        let near = |(user, overlays): (&String, &Vec<Overlay>)| {
            let near = overlays.iter().filter(|overlay| overlay.times.start <= times.end);
            Vec::from_iter(near.map(|Overlay { times, .. }| {
                span::Column::User
                    .eq(user)
                    .and(span::Column::StartedAt.between(times.start.utc_midnight().0, times.end.0))
            }))
        };
        for some in Vec::from_iter(overlays.iter().flat_map(near)).chunks(CORRECTIONS_AT_ONCE) {
            let in_space = |under: &Expr| span::Column::Space.eq(&*filter.space).and(under.clone());
            let under = some.iter().map(in_space).fold(Condition::any(), Condition::add);
            for model in span::Entity::find().filter(under).all(db).await? {
                spans.entry(UserId::stored(&model.user)).or_default().insert(Time(model.started_at), span_of(&model)?);
            }
        }
        open.into_iter().for_each(|(user, span)| _ = spans.entry(user).or_default().insert(span.started_at, span));
        for user in users {
            let own = spans.get(*user).into_iter().flat_map(BTreeMap::values);
            let pieces = pieces(own, overlays.get(&***user).map_or(&[], Vec::as_slice)).into_iter();
            counted.extend(pieces.filter(|piece| piece.times.start >= times.start).filter_map(|piece| {
                Some(CountedSpan {
                    user: (*user).clone(),
                    period: piece.recorded.map(|span| span.period),
                    started_at: piece.times.start,
                    ended_at: Some(piece.times.end).filter(|end| *end != Time::NEVER),
                    kind: piece.counted()?.into_owned(),
                    correction: piece.overlay.map(|overlay| overlay.id),
                })
            }));
        }
    }
    Ok(counted)
}
