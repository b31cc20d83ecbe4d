//! Lists assignments, and sums them.

use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
};

use jiff::civil::Date;
use rollcall_entity::{
    OPEN,
    assignment::{self, Column},
};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::Deserialize;
use utoipa::ToSchema;

use super::rows::{LONGEST, assignment_of};
use crate::{
    directory::{AssignmentId, ChannelId, Space, SpaceId, UserId},
    history::{
        db::{database::History, error::Result, sql::counter},
        query::{
            filter::{Filter, ListPosition, Page},
            groups::GroupBy,
        },
    },
    ledger::{Handling, HandlingTally},
    presence::Assignment,
    time::Time,
};

const SUMMED_AT_ONCE: usize = 4096;

/// `open` is both `offered` and `accepted`.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WantedState {
    Offered,
    Accepted,
    Open,
    Ended,
}

#[derive(Clone)]
pub struct AssignmentFilter {
    pub filter: Filter,
    /// The assignments that were open at any time in it.
    pub range: Range<Time>,
    pub state: Option<WantedState>,
    pub channel: Option<ChannelId>,
}

impl AssignmentFilter {
    /// The `+ 0` keeps a planner from an index that would have it read the space's whole history.
    async fn condition(&self, db: &impl ConnectionTrait) -> Result<Condition> {
        let Self { filter, range, state, channel } = self;
        let ended_at = || Column::EndedAt.into_expr().add(0);
        let state = state.map(|state| match state {
            WantedState::Offered => Column::EndedAt.eq(OPEN).and(Column::AcceptedAt.is_null()),
            WantedState::Accepted => Column::EndedAt.eq(OPEN).and(Column::AcceptedAt.is_not_null()),
            WantedState::Open => Column::EndedAt.eq(OPEN),
            WantedState::Ended => ended_at().lt(OPEN),
        });
        let wanted = filter.on(assignment::Entity).add_option(state);
        let wanted = wanted.add_option(channel.as_ref().map(|channel| Column::Channel.eq(&**channel)));
        if self.is_narrow() {
            return Ok(wanted.add(Column::EndedAt.gte(range.start.0)).add(self.offered_at().lt(range.end.0)));
        }
        let open = assignment::Entity::find().filter(Column::Space.eq(&*filter.space).and(Column::EndedAt.eq(OPEN)));
        let first_open = open.select_only().expr(Column::OfferedAt.into_expr().add(0).min());
        let first_open = first_open.into_tuple::<Option<i64>>().one(db).await?.flatten();
        let first = Ord::min(range.start.0 - counter(db, LONGEST).await?, first_open.unwrap_or(OPEN));
        Ok(wanted
            .add(Column::OfferedAt.gte(first))
            .add(Column::OfferedAt.lt(range.end.0))
            .add(ended_at().gte(range.start.0)))
    }

    /// Whether so few rows can match that they are best found by their end, and then sorted.
    fn is_narrow(&self) -> bool {
        self.filter.only_user().is_some() || self.state.is_some_and(|state| state != WantedState::Ended)
    }

    fn offered_at(&self) -> sea_orm::sea_query::Expr {
        if self.is_narrow() { Column::OfferedAt.into_expr().add(0) } else { Column::OfferedAt.into_expr() }
    }

    async fn page(
        &self,
        db: &impl ConnectionTrait,
        wanted: Condition,
        Page { after, limit }: &Page<ListPosition>,
    ) -> Result<Vec<(UserId, Assignment)>> {
        let after = after.as_ref().map(|ListPosition(at, offer)| {
            self.offered_at().gte(at.0).and(self.offered_at().gt(at.0).or(Column::Offer.gt(&**offer)))
        });
        let rows = assignment::Entity::find().filter(wanted.add_option(after));
        let rows = rows.order_by_asc(self.offered_at()).order_by_asc(Column::Offer).limit(*limit as u64);
        rows.all(db).await?.iter().map(assignment_of).collect()
    }
}

impl History {
    /// In the order in which they were offered.
    pub async fn assignments(
        &self,
        filter: &AssignmentFilter,
        page: &Page<ListPosition>,
    ) -> Result<Vec<(UserId, Assignment)>> {
        filter.page(&self.reader, filter.condition(&self.reader).await?, page).await
    }

    /// The last time that some work was assigned, to anyone or to `user`.
    pub async fn latest_assignment(
        &self,
        space: &SpaceId,
        id: &AssignmentId,
        user: Option<&UserId>,
    ) -> Result<Option<(UserId, Assignment)>> {
        let rows = assignment::Entity::find().filter(Column::Space.eq(&**space).and(Column::Id.eq(&**id)));
        let rows = rows.filter(Condition::all().add_option(user.map(|user| Column::User.eq(&**user))));
        let latest = rows.order_by_desc(Column::OfferedAt.into_expr().add(0)).order_by_desc(Column::Offer);
        latest.one(&self.reader).await?.as_ref().map(assignment_of).transpose()
    }

    /// The groups have the keys that a summary gives them.
    pub async fn handling(
        &self,
        filter: &AssignmentFilter,
        group_by: GroupBy,
        (space, dates): (&Space, &RangeInclusive<Date>),
        now: Time,
    ) -> Result<BTreeMap<String, Handling>> {
        let (db, mut tally) = (&self.snapshot().await?, HandlingTally::new(space, dates.clone(), now));
        let (wanted, mut page) = (filter.condition(db).await?, Page { after: None, limit: SUMMED_AT_ONCE });
        while let some @ [.., (_, last)] = &filter.page(db, wanted.clone(), &page).await?[..] {
            for (user, assignment) in some {
                let unit = [assignment.department.as_deref(), assignment.position.as_deref()];
                tally.add(user, assignment, |date| group_by.key_of(user, date, unit));
            }
            page.after = Some(ListPosition::new(last.offered_at, last.offer));
        }
        Ok(tally.finish())
    }
}
