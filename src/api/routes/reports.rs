//! Hours by day, and their totals.

use actix_web::{HttpResponse, get, web::Data};

use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    services::{DailyRow, Grouping, List, Services, SummaryRow, Who},
};

/// Report hours by user and day
///
/// A user has a row for each local day online, and another if their department or position changed.
#[utoipa::path(tag = "Reports", params(Who, ListRequest), responses((status = OK, body = List<DailyRow>)))]
#[get("/v1/reports/daily")]
pub async fn daily(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.reports.daily(&access, who, list.between).await?;
    list.answer(&access, pages).await
}

/// Report total hours by user, department, position, date, week or month
///
/// Rows come in the order of their keys. A department's row holds its own time, without that of those below it.
#[utoipa::path(
    tag = "Reports",
    params(Who, Grouping, ListRequest),
    responses((status = OK, body = List<SummaryRow>)),
)]
#[get("/v1/reports/summary")]
pub async fn summary(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(grouping): Query<Grouping>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.reports.summary(&access, who, list.between, grouping).await?;
    list.answer(&access, pages).await
}
