//! Lists the visits and views that overlap a range, and ranks their pages and referrers.

use std::{collections::HashMap, ops::Range};

use rollcall_entity::{view, visit};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, Order, PaginatorTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait,
    sea_query::{Expr, Func},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    overlap::overlapping,
    rows::{extent, view_of, viewed_of, visit_of},
    store::Sites,
};
use crate::{
    directory::{SpaceId, UserId},
    history::{
        db::{
            error::Result,
            sql::{CHUNK, among},
            values::parse,
        },
        partitions::pruning::Pruning,
        query::filter::{Filter, ListPosition, Page},
    },
    ledger::{Span, Totals, time_viewing},
    presence::{PeriodId, PeriodRow, SessionRow, Viewed},
    time::Time,
};

/// By the time of the start.
#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ListOrder {
    #[default]
    Asc,
    Desc,
}

/// The views that have one `page`, or no `page` and one URL. `url` and `title` are those of any of them.
#[derive(Serialize, ToSchema)]
pub struct ViewedPage {
    url: String,
    title: Option<String>,
    page: Option<String>,
    views: i64,
}

pub struct PastVisit {
    pub visitor: UserId,
    pub row: PeriodRow,
    pub totals: Totals,
    pub views: usize,
    /// Its first view.
    pub entry: Option<Viewed>,
}

pub struct PastView {
    pub visitor: UserId,
    pub visit: Option<PeriodId>,
    pub row: SessionRow,
    pub totals: Totals,
}

impl Sites {
    pub async fn visits(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
        order: ListOrder,
        now: Time,
    ) -> Result<Vec<PastVisit>> {
        let db = &self.history.snapshot().await?;
        let visits = page_of::<visit::Entity>(db, filter, &range, page, order).await?;
        let extents = visits.iter().map(|visit| (&visit.visitor, extent(visit.started_at, visit.ended_at)));
        let mut views = HashMap::<String, Vec<view::Model>>::new();
        for view in
            rows_of_visitors::<view::Entity>(db, &filter.space, view::Column::Visitor, extents.collect()).await?
        {
            views.entry(view.visitor.clone()).or_default().push(view);
        }
        let past = |model: &visit::Model| {
            let (visit, spans) = visit_of(model)?;
            let within = |view: &&view::Model| model.started_at <= view.started_at && view.started_at <= model.ended_at;
            let views = Vec::from_iter(views.get(&model.visitor).into_iter().flatten().filter(within));
            let viewing = views.iter().map(|view| extent(view.started_at, view.ended_at));
            Ok(PastVisit {
                visitor: parse(&model.visitor)?,
                totals: time_viewing(&spans, viewing, visit.row.started_at..now),
                row: visit.row,
                views: views.len(),
                entry: views.iter().min_by_key(|view| (view.started_at, &view.id)).map(|view| viewed_of(view)),
            })
        };
        visits.iter().map(past).collect()
    }

    pub async fn views(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
        order: ListOrder,
        now: Time,
    ) -> Result<Vec<PastView>> {
        let db = &self.history.snapshot().await?;
        let views = page_of::<view::Entity>(db, filter, &range, page, order).await?;
        let extents = views.iter().map(|view| (&view.visitor, extent(view.started_at, view.ended_at)));
        let mut visits = HashMap::<String, Vec<(PeriodRow, Vec<Span>)>>::new();
        for model in
            rows_of_visitors::<visit::Entity>(db, &filter.space, visit::Column::Visitor, extents.collect()).await?
        {
            let (visit, spans) = visit_of(&model)?;
            visits.entry(model.visitor).or_default().push((visit.row, spans));
        }
        let past = |model: &view::Model| {
            let row = view_of(model)?.row;
            let begun = visits
                .get(&model.visitor)
                .into_iter()
                .flatten()
                .filter(|(visit, _)| visit.started_at <= row.started_at);
            let visit = begun.max_by_key(|(visit, _)| visit.started_at);
            let spans = visit.map_or(&[][..], |(_, spans)| spans);
            let totals = time_viewing(spans, [extent(model.started_at, model.ended_at)], row.started_at..now);
            Ok(PastView { visitor: parse(&model.visitor)?, visit: visit.map(|(visit, _)| visit.id), row, totals })
        };
        views.iter().map(past).collect()
    }

    pub async fn views_since(&self, space: &SpaceId, since: Time) -> Result<u64> {
        let recent = view::Column::Space.eq(&**space).and(view::Column::StartedAt.gte(since.0));
        Ok(view::Entity::find()
            .select_only()
            .column(view::Column::Id)
            .filter(recent)
            .filter(Pruning::of::<view::Entity>(&self.history.reader).await?.touching(since..Time::NEVER))
            .count(&self.history.reader)
            .await?)
    }

    /// The pages of which the most views started in `range`.
    pub async fn pages(&self, space: &SpaceId, range: Range<Time>, most: usize) -> Result<Vec<ViewedPage>> {
        let begun =
            view::Column::Space.eq(&**space).and(view::Column::StartedAt.between(range.start.0, range.end.0 - 1));
        let name = Expr::from(Func::coalesce([view::Column::Page, view::Column::Url].map(Expr::col)));
        let (views, url) = (|| view::Column::Id.count(), || ColumnTrait::min(&view::Column::Url));
        let [title, page] = [view::Column::Title, view::Column::Page].map(|column| ColumnTrait::max(&column));
        let ranked = view::Entity::find()
            .select_only()
            .exprs([url(), title, page, views()])
            .filter(begun)
            .filter(Pruning::of::<view::Entity>(&self.history.reader).await?.touching(range))
            .group_by(name)
            .order_by_desc(views())
            .order_by_asc(url());
        let rows = ranked.limit(most as u64).into_tuple().all(&self.history.reader).await?;
        Ok(rows.into_iter().map(|(url, title, page, views)| ViewedPage { url, title, page, views }).collect())
    }

    /// The referrers that began the most visits in `range`. A visit has the id of its first view.
    pub async fn referrers(&self, space: &SpaceId, range: Range<Time>, most: usize) -> Result<Vec<(String, i64)>> {
        let begun =
            visit::Column::Space.eq(&**space).and(visit::Column::StartedAt.between(range.start.0, range.end.0 - 1));
        let visits = visit::Entity::find().select_only().column(visit::Column::Id).filter(begun);
        let visits = visits.filter(Pruning::of::<visit::Entity>(&self.history.reader).await?.touching(range.clone()));
        let views = || view::Column::Id.count();
        let ranked = view::Entity::find()
            .select_only()
            .column(view::Column::Referrer)
            .expr(views())
            .filter(view::Column::Referrer.is_not_null())
            .filter(view::Column::Id.in_subquery(visits.into_query()))
            .filter(Pruning::of::<view::Entity>(&self.history.reader).await?.touching(range))
            .group_by(view::Column::Referrer)
            .order_by_desc(views())
            .order_by_asc(view::Column::Referrer);
        Ok(ranked.limit(most as u64).into_tuple().all(&self.history.reader).await?)
    }
}

/// A page of the visits or views that overlap `range`. Here the filter's `user` is a visitor's id.
async fn page_of<E: EntityTrait>(
    db: &impl ConnectionTrait,
    filter: &Filter,
    range: &Range<Time>,
    page: &Page<ListPosition>,
    order: ListOrder,
) -> Result<Vec<E::Model>> {
    let start = || Expr::col("started_at");
    let after = page.after.as_ref().map(|ListPosition(at, id)| match order {
        ListOrder::Asc => start().gte(at.0).and(start().gt(at.0).or(Expr::col("id").gt(&**id))),
        ListOrder::Desc => start().lte(at.0).and(start().lt(at.0).or(Expr::col("id").lt(&**id))),
    });
    let order = if matches!(order, ListOrder::Asc) { Order::Asc } else { Order::Desc };
    let visitor = filter.user.as_ref().map(|visitor| Expr::col("visitor").eq(&**visitor));
    let rows = overlapping::<E>(db, &filter.space, range)
        .await?
        .filter(Condition::all().add_option(after).add_option(visitor));
    Ok(rows.order_by(start(), order.clone()).order_by(Expr::col("id"), order).limit(page.limit as u64).all(db).await?)
}

/// Loads these visitors' rows of `E` between the earliest start and the latest end in `extents`. The caller picks out
/// the ones that really overlap.
async fn rows_of_visitors<E: EntityTrait>(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    visitor: E::Column,
    extents: Vec<(&String, Range<Time>)>,
) -> Result<Vec<E::Model>> {
    let from = extents.iter().map(|(_, extent)| extent.start).min().unwrap_or_default();
    let to = extents.iter().map(|(_, extent)| extent.end).max().unwrap_or_default();
    let mut visitors = Vec::from_iter(extents.iter().map(|(visitor, _)| visitor));
    visitors.sort_unstable();
    visitors.dedup();
    let (mut rows, pruning) = (Vec::new(), Pruning::of::<E>(db).await?);
    for chunk in visitors.chunks(CHUNK) {
        let touching = Expr::col("ended_at").gte(from.0).and(Expr::col("started_at").add(0).lte(to.0));
        rows.extend(
            E::find()
                .filter(among(visitor, chunk))
                .filter(pruning.touching(from..to))
                .filter(touching.and(Expr::col("space").eq(&**space)))
                .all(db)
                .await?,
        );
    }
    Ok(rows)
}
