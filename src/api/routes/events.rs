//! The feed.

use actix_web::{
    get,
    web::{Data, Json},
};

use crate::{
    api::{extract::Query, problem::Result},
    auth::Access,
    services::{Events, FeedQuery, Services, Who},
};

/// Read events, in commit order
///
/// A member gets their own, and a supervisor those of their departments too. A cursor that retention has overtaken
/// gets 410. A key with only the scope `assignments` gets only the events of assignments.
#[utoipa::path(tag = "Events", params(FeedQuery, Who), responses((status = OK, body = Events)))]
#[get("/v1/events")]
pub async fn events(
    services: Data<Services>,
    access: Access,
    Query(query): Query<FeedQuery>,
    Query(who): Query<Who>,
) -> Result<Json<Events>> {
    Ok(Json(services.feed.read(&access, who, query).await?))
}
