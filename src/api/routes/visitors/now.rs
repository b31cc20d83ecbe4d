//! Who is on a site now.

use actix_web::{
    get,
    web::{Data, Json},
};

use crate::{
    api::{extract::Query, problem::Result},
    auth::Access,
    services::{List, Now, Paging, Services, Visitor},
};

/// See a site at a glance
#[utoipa::path(tag = "Visitors", responses((status = OK, body = Now)))]
#[get("/v1/visitors/now")]
pub async fn at_a_glance(services: Data<Services>, access: Access) -> Result<Json<Now>> {
    Ok(Json(services.site_now.at_a_glance(&access).await?))
}

/// List who is on a site, and on which page
#[utoipa::path(tag = "Visitors", params(Paging), responses((status = OK, body = List<Visitor>)))]
#[get("/v1/visitors/online")]
pub async fn online_visitors(
    services: Data<Services>,
    access: Access,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Visitor>>> {
    Ok(Json(services.site_now.online(&access, &paging).await?))
}
