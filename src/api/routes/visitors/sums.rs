//! A site's totals, over a range or by day.

use actix_web::{
    HttpResponse, get,
    web::{Data, Json},
};
use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

use super::spent::Spent;
use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    history::{SiteDay, ViewedPage},
    services::{Between, List, Services, Tabular},
    time::{Seconds, Stamp},
};

#[derive(Serialize, ToSchema)]
struct Referrer {
    referrer: String,
    visits: i64,
}

/// Rank where visits came from
///
/// The 100 referrers that began the most visits in the range.
#[utoipa::path(tag = "Visitors", params(Between), responses((status = OK, body = List<Referrer>)))]
#[get("/v1/visitors/referrers")]
pub async fn referrers(
    services: Data<Services>,
    access: Access,
    Query(between): Query<Between>,
) -> Result<Json<List<Referrer>>> {
    let ranked = services.site_reports.referrers(&access, between).await?;
    Ok(Json(List { items: ranked, next: None }.map(|(referrer, visits)| Referrer { referrer, visits })))
}

/// Rank pages
///
/// The 100 pages of which the most views started in the range.
#[utoipa::path(tag = "Visitors", params(Between), responses((status = OK, body = List<ViewedPage>)))]
#[get("/v1/visitors/pages")]
pub async fn viewed_pages(
    services: Data<Services>,
    access: Access,
    Query(between): Query<Between>,
) -> Result<Json<List<ViewedPage>>> {
    Ok(Json(List { items: services.site_reports.pages(&access, between).await?, next: None }))
}

#[derive(Serialize, ToSchema)]
struct SiteSums {
    /// Only in the daily list.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    date: Option<Date>,
    /// Those that started in the range, as with `visits`.
    views: i64,
    /// Distinct, as are `addresses`.
    visitors: i64,
    addresses: i64,
    visits: i64,
    /// Views that bots asked for. They are in no other figure.
    bots: i64,
    #[serde(flatten)]
    spent: Spent,
    /// `total_seconds` over `visitors`.
    average_seconds: Seconds,
    /// Over the range's days, up to today.
    views_per_day: f64,
    /// The most visitors at once, and when that was first reached.
    peak: i64,
    peak_at: Option<Stamp>,
    /// Whether `visitors` and `addresses` come from sketches, which are within about 2%.
    approximate: bool,
}

impl Tabular for SiteSums {
    const NAME: &str = "visitors";
    const COLUMNS: &str = "date views visitors addresses visits bots total_seconds engaged_seconds \
        average_seconds views_per_day peak peak_at approximate";
}

impl SiteSums {
    fn new(date: Option<Date>, SiteDay { traffic, bots, .. }: SiteDay, days: i32) -> Self {
        Self {
            date,
            views: traffic.views,
            visitors: traffic.visitors.count,
            addresses: traffic.addresses.count,
            visits: traffic.visits,
            bots,
            spent: Spent {
                total_seconds: Seconds::from_ms(traffic.total_ms),
                engaged_seconds: Seconds::from_ms(traffic.engaged_ms),
            },
            average_seconds: Seconds::from_ms(traffic.total_ms / traffic.visitors.count.max(1)),
            views_per_day: traffic.views as f64 / f64::from(days.max(1)),
            peak: traffic.peak.peak,
            peak_at: traffic.peak.peak_at.map(Stamp),
            approximate: traffic.visitors.approximate,
        }
    }
}

/// Sum a site's visits
#[utoipa::path(tag = "Visitors", params(Between), responses((status = OK, body = SiteSums)))]
#[get("/v1/visitors/summary")]
pub async fn site_summary(
    services: Data<Services>,
    access: Access,
    Query(between): Query<Between>,
) -> Result<Json<SiteSums>> {
    let (sums, days) = services.site_reports.summary(&access, between).await?;
    Ok(Json(SiteSums::new(None, sums, days)))
}

/// Sum a site's visits by day
///
/// There is a row for each local day on which anyone came.
#[utoipa::path(tag = "Visitors", params(ListRequest), responses((status = OK, body = List<SiteSums>)))]
#[get("/v1/visitors/daily")]
pub async fn site_days(services: Data<Services>, access: Access, list: ListRequest) -> Result<HttpResponse> {
    let pages = services.site_reports.daily(&access, list.between).await?;
    list.answer(&access, pages.map(|(date, day)| SiteSums::new(Some(date), day, 1))).await
}
