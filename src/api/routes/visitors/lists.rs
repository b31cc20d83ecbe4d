//! A site's visits and views.

use actix_web::{HttpResponse, get};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        access::Access,
        export::{Formatting, Tabular},
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        range::Between,
        routes::visitors::{Spent, now_for},
    },
    directory::UserId,
    history::{Filter, ListPosition, PastView, PastVisit},
    presence::{EndReason, PeriodId, SessionId, Viewed},
    time::Stamp,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    visitor: Option<UserId>,
}

#[derive(Serialize, ToSchema)]
struct Visit {
    id: PeriodId,
    visitor: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    #[serde(flatten)]
    spent: Spent,
    views: usize,
    /// Of its first view.
    #[serde(flatten)]
    entry: Option<Viewed>,
    end_reason: Option<EndReason>,
}

impl Tabular for Visit {
    const NAME: &str = "visits";
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "id", "visitor", "started_at", "ended_at", "total_seconds", "engaged_seconds", "views", "url", "title", "page",
        "referrer", "address", "end_reason",
    ];
}

/// List visits
///
/// `url`, `title`, `page`, `referrer` and `address` are those of a visit's first view.
#[utoipa::path(tag = "Visitors", params(Whose, Between, Paging, Formatting), responses((status = OK, body = List<Visit>)))]
#[get("/v1/visitors/visits")]
pub async fn list_visits(
    access: Access,
    Query(Whose { visitor }): Query<Whose>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (now, filter) = (now_for(&access)?, Filter { user: visitor, ..Filter::all(access.space.id.clone()) });
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.visitors.sites.visits(&filter, range.clone(), &page, now).await?;
        let list = List::of(rows, &page, |last| ListPosition::new(last.row.started_at, last.row.id));
        Ok(list.map(|PastVisit { visitor, row, totals, views, entry }| Visit {
            id: row.id,
            visitor,
            started_at: Stamp(row.started_at),
            ended_at: row.end.map(|end| Stamp(end.at)),
            spent: totals.into(),
            views,
            entry,
            end_reason: row.end.map(|end| end.reason),
        }))
    };
    formatting.answer(access, paging, list).await
}

#[derive(Serialize, ToSchema)]
struct View {
    id: SessionId,
    visit: Option<PeriodId>,
    visitor: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    #[serde(flatten)]
    spent: Spent,
    #[serde(flatten)]
    viewed: Option<Viewed>,
    end_reason: Option<EndReason>,
}

impl Tabular for View {
    const NAME: &str = "views";
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "id", "visit", "visitor", "started_at", "ended_at", "total_seconds", "engaged_seconds", "url", "title", "page",
        "referrer", "address", "end_reason",
    ];
}

/// List views
///
/// A view's seconds are its visitor's while it was open. Views overlap, so these do not add up.
#[utoipa::path(tag = "Visitors", params(Whose, Between, Paging, Formatting), responses((status = OK, body = List<View>)))]
#[get("/v1/visitors/views")]
pub async fn list_views(
    access: Access,
    Query(Whose { visitor }): Query<Whose>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (now, filter) = (now_for(&access)?, Filter { user: visitor, ..Filter::all(access.space.id.clone()) });
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.visitors.sites.views(&filter, range.clone(), &page, now).await?;
        let list = List::of(rows, &page, |last| ListPosition::new(last.row.started_at, last.row.id));
        Ok(list.map(|PastView { visitor, visit, row, totals }| View {
            id: row.id,
            visit,
            visitor,
            started_at: Stamp(row.started_at),
            ended_at: row.end.map(|end| Stamp(end.at)),
            spent: totals.into(),
            viewed: row.client.viewed.as_deref().cloned(),
            end_reason: row.end.map(|end| end.reason),
        }))
    };
    formatting.answer(access, paging, list).await
}
