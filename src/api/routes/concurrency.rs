//! How many were online at once.

use actix_web::{HttpResponse, get, web::Data};

use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    services::{Concurrent, Counting, List, Services, Tabular, Who},
};

impl Tabular for Concurrent {
    const NAME: &str = "concurrency";
    const COLUMNS: &str = "at peak peak_at average provisional";
}

/// Report how many were online at once
///
/// There is a bucket for each step that the range touches, up to now. Peaks are exact, not sampled.
#[utoipa::path(tag = "Reports", params(Counting, Who, ListRequest), responses((status = OK, body = List<Concurrent>)))]
#[get("/v1/concurrency")]
pub async fn concurrency(
    services: Data<Services>,
    access: Access,
    Query(counting): Query<Counting>,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.concurrency.report(&access, who, list.between, counting).await?;
    list.answer(&access, pages).await
}
