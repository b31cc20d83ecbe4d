//! Reports that are sent regularly.

use actix_web::{
    HttpResponse, delete, get, post, put,
    web::{Data, Json},
};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::{EditMode, ScheduleId},
    services::{List, Paging, ScheduleEdit, Services, ShownSchedule},
};

/// List scheduled reports
#[utoipa::path(tag = "Schedules", params(Paging), responses((status = OK, body = List<ShownSchedule>)))]
#[get("/v1/schedules")]
pub async fn list_schedules(
    services: Data<Services>,
    access: Access,
    Query(paging): Query<Paging>,
) -> Result<Json<List<ShownSchedule>>> {
    Ok(Json(services.schedules.list(&access, &paging).await?))
}

/// Get a scheduled report
#[utoipa::path(tag = "Schedules", responses((status = OK, body = ShownSchedule)))]
#[get("/v1/schedules/{id}")]
pub async fn get_schedule(
    services: Data<Services>,
    access: Access,
    id: Path<ScheduleId>,
) -> Result<Json<ShownSchedule>> {
    Ok(Json(services.schedules.get(&access, &id).await?))
}

/// Create or change a scheduled report
#[utoipa::path(tag = "Schedules", params(Preconditions), request_body = ScheduleEdit, responses((status = OK, body = ShownSchedule)))]
#[put("/v1/schedules/{id}")]
pub async fn put_schedule(
    services: Data<Services>,
    access: Access,
    id: Path<ScheduleId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<ShownSchedule>> {
    Ok(Json(services.schedules.put(&access, &id, mode, body.entry(&id, ShownSchedule::READ_ONLY)).await?))
}

/// Delete a scheduled report
#[utoipa::path(tag = "Schedules", responses((status = NO_CONTENT)))]
#[delete("/v1/schedules/{id}")]
pub async fn delete_schedule(services: Data<Services>, access: Access, id: Path<ScheduleId>) -> Result<HttpResponse> {
    services.schedules.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Send a scheduled report now
///
/// It sends the day, week or month that has last ended. The answer waits up to 25 s for the first try, and its `last` says how
/// that went. A failure is tried again, like any other.
#[utoipa::path(tag = "Schedules", responses((status = OK, body = ShownSchedule)))]
#[post("/v1/schedules/{id}/run")]
pub async fn run_schedule(
    services: Data<Services>,
    access: Access,
    id: Path<ScheduleId>,
) -> Result<Json<ShownSchedule>> {
    Ok(Json(services.schedules.run(&access, &id).await?))
}
