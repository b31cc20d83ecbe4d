//! A site's visits and views.

use actix_web::{HttpResponse, get, web::Data};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::spent::Spent;
use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    directory::UserId,
    history::{ListOrder, PastView, PastVisit},
    presence::{EndReason, PeriodId, SessionId, Viewed},
    services::{List, Services, Tabular},
    time::Stamp,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    visitor: Option<UserId>,
    /// `asc`, the default, lists the oldest first.
    #[param(inline)]
    order: Option<ListOrder>,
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

impl From<PastVisit> for Visit {
    fn from(PastVisit { visitor, row, totals, views, entry }: PastVisit) -> Self {
        let (ended_at, end_reason) = row.end.map(|end| (Stamp(end.at), end.reason)).unzip();
        Self {
            id: row.id,
            visitor,
            started_at: Stamp(row.started_at),
            ended_at,
            spent: totals.into(),
            views,
            entry,
            end_reason,
        }
    }
}

impl Tabular for Visit {
    const NAME: &str = "visits";
    const COLUMNS: &str = "id visitor started_at ended_at total_seconds engaged_seconds views url title page \
        referrer address end_reason";
}

/// List visits
///
/// `url`, `title`, `page`, `referrer` and `address` are those of a visit's first view.
#[utoipa::path(tag = "Visitors", params(Wanted, ListRequest), responses((status = OK, body = List<Visit>)))]
#[get("/v1/visitors/visits")]
pub async fn list_visits(
    services: Data<Services>,
    access: Access,
    Query(Wanted { visitor, order }): Query<Wanted>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.site_reports.visits(&access, visitor, order.unwrap_or_default(), list.between).await?;
    list.answer(&access, pages.map(Visit::from)).await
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

impl From<PastView> for View {
    fn from(PastView { visitor, visit, row, totals }: PastView) -> Self {
        let (ended_at, end_reason) = row.end.map(|end| (Stamp(end.at), end.reason)).unzip();
        let (started_at, viewed) = (Stamp(row.started_at), row.client.viewed.as_deref().cloned());
        Self { id: row.id, visit, visitor, started_at, ended_at, spent: totals.into(), viewed, end_reason }
    }
}

impl Tabular for View {
    const NAME: &str = "views";
    const COLUMNS: &str = "id visit visitor started_at ended_at total_seconds engaged_seconds url title page \
        referrer address end_reason";
}

/// List views
///
/// A view's seconds are its visitor's while it was open. Views overlap, so these do not add up.
#[utoipa::path(tag = "Visitors", params(Wanted, ListRequest), responses((status = OK, body = List<View>)))]
#[get("/v1/visitors/views")]
pub async fn list_views(
    services: Data<Services>,
    access: Access,
    Query(Wanted { visitor, order }): Query<Wanted>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.site_reports.views(&access, visitor, order.unwrap_or_default(), list.between).await?;
    list.answer(&access, pages.map(View::from)).await
}
