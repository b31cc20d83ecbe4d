//! Assignments, and their report.

use actix_web::{
    HttpResponse, delete, get,
    http::StatusCode,
    post,
    web::{Data, Json},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    actors::dispatch::Assigned,
    api::{
        extract::{Body, Path, Query},
        list::ListRequest,
        problem::Result,
    },
    auth::Access,
    directory::AssignmentId,
    history::WantedState,
    presence::ShownAssignment,
    services::{
        AssignmentRequest, AssignmentStep, AssignmentTotals, Grouping, InChannel, List, Services, Waiting, Who,
    },
};

/// Give work to a user
///
/// It gets 409 if nobody can take it. While the work is open, repeating the request gives 200 and the same assignment.
#[utoipa::path(
    tag = "Assignments",
    params(Waiting),
    request_body = AssignmentRequest,
    responses((status = CREATED, body = ShownAssignment), (status = OK, body = ShownAssignment)),
)]
#[post("/v1/assignments")]
pub async fn assign(
    services: Data<Services>,
    access: Access,
    Query(waiting): Query<Waiting>,
    body: Body,
) -> Result<HttpResponse> {
    let request = body.lacks("wait").and_then(|()| body.strict(&[]));
    let Assigned { user, assignment, is_new } = services.assignments.assign(&access, request, waiting).await?;
    Ok(HttpResponse::build(if is_new { StatusCode::CREATED } else { StatusCode::OK }).json(assignment.shown(&user)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InState {
    #[param(inline)]
    state: Option<WantedState>,
}

/// List assignments
///
/// They come in the order in which they were made. Without `from` and `to` the list covers all time.
#[utoipa::path(tag = "Assignments", params(Who, InState, InChannel, ListRequest), responses((status = OK, body = List<ShownAssignment>)))]
#[get("/v1/assignments")]
pub async fn list_assignments(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(InState { state }): Query<InState>,
    Query(channel): Query<InChannel>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.assignment_reports.list(&access, who, list.between, state, channel).await?;
    list.answer(&access, pages).await
}

/// Get the latest assignment of some work
#[utoipa::path(tag = "Assignments", responses((status = OK, body = ShownAssignment)))]
#[get("/v1/assignments/{id}")]
pub async fn get_assignment(
    services: Data<Services>,
    access: Access,
    id: Path<AssignmentId>,
) -> Result<Json<ShownAssignment>> {
    Ok(Json(services.assignments.get(&access, &id).await?))
}

/// Accept an offer
#[utoipa::path(tag = "Assignments", responses((status = OK, body = ShownAssignment)))]
#[post("/v1/assignments/{id}/accept")]
pub async fn accept_assignment(
    services: Data<Services>,
    access: Access,
    id: Path<AssignmentId>,
) -> Result<Json<ShownAssignment>> {
    Ok(Json(services.assignments.take_step(&access, &id, AssignmentStep::Accept).await?))
}

/// Decline an offer
#[utoipa::path(tag = "Assignments", responses((status = OK, body = ShownAssignment)))]
#[post("/v1/assignments/{id}/decline")]
pub async fn decline_assignment(
    services: Data<Services>,
    access: Access,
    id: Path<AssignmentId>,
) -> Result<Json<ShownAssignment>> {
    Ok(Json(services.assignments.take_step(&access, &id, AssignmentStep::Decline).await?))
}

/// Complete an assignment
///
/// It gets 409 if the assignment has ended in another way.
#[utoipa::path(tag = "Assignments", responses((status = NO_CONTENT)))]
#[delete("/v1/assignments/{id}")]
pub async fn complete_assignment(
    services: Data<Services>,
    access: Access,
    id: Path<AssignmentId>,
) -> Result<HttpResponse> {
    services.assignments.take_step(&access, &id, AssignmentStep::Complete).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Report assignments, handling time and occupancy by user, department, position, date, week or month
#[utoipa::path(tag = "Reports", params(Who, Grouping, InChannel, ListRequest), responses((status = OK, body = List<AssignmentTotals>)))]
#[get("/v1/reports/assignments")]
pub async fn report_assignments(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(grouping): Query<Grouping>,
    Query(channel): Query<InChannel>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.assignment_reports.report(&access, who, list.between, grouping, channel).await?;
    list.answer(&access, pages).await
}
