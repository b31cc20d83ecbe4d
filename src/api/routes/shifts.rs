//! Shifts, the roster, and the reports on how shifts were kept.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        list::ListRequest,
        problem::Result,
    },
    auth::Access,
    directory::{EditMode, ShiftId},
    services::{
        Adhering, List, Paging, RosterEntry, Services, ShiftEdit, ShiftGrouping, ShiftReport, ShiftRow, ShiftTotals,
        ShownShift, StaffingRow, Who,
    },
    shifts::Step,
};

/// List shifts
///
/// They come in the order of their starts. Without a range the list covers all time.
#[utoipa::path(tag = "Shifts", params(Who, ListRequest), responses((status = OK, body = List<ShownShift>)))]
#[get("/v1/shifts")]
pub async fn list_shifts(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.shifts.list(&access, who, list.between).await?;
    list.answer(&access, pages).await
}

/// Get a shift
#[utoipa::path(tag = "Shifts", responses((status = OK, body = ShownShift)))]
#[get("/v1/shifts/{id}")]
pub async fn get_shift(services: Data<Services>, access: Access, id: Path<ShiftId>) -> Result<Json<ShownShift>> {
    Ok(Json(services.shifts.get(&access, &id).await?))
}

/// Create or change a shift
///
/// It gets 409 if it overlaps another of the same user, or starts on a locked date.
#[utoipa::path(tag = "Shifts", params(Preconditions), request_body = ShiftEdit, responses((status = OK, body = ShownShift)))]
#[put("/v1/shifts/{id}")]
pub async fn put_shift(
    services: Data<Services>,
    access: Access,
    id: Path<ShiftId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<ShownShift>> {
    Ok(Json(services.shifts.put(&access, &id, mode, body.entry(&id, ShownShift::READ_ONLY)).await?))
}

/// Delete a shift
#[utoipa::path(tag = "Shifts", responses((status = NO_CONTENT)))]
#[delete("/v1/shifts/{id}")]
pub async fn delete_shift(services: Data<Services>, access: Access, id: Path<ShiftId>) -> Result<HttpResponse> {
    services.shifts.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// List everyone, online or not, with what is expected of them
#[utoipa::path(tag = "Shifts", params(Who, Adhering, Paging), responses((status = OK, body = List<RosterEntry>)))]
#[get("/v1/roster")]
pub async fn list_roster(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(adhering): Query<Adhering>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<RosterEntry>>> {
    Ok(Json(services.roster.list(&access, who, adhering, &paging).await?))
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the report's two kinds of row")]
enum ShiftReportRow {
    Shift(ShiftRow),
    Totals(ShiftTotals),
}

/// Report lateness and adherence
///
/// There is a row for each shift that has begun. With `group_by` they are summed, and the ratios are those of the sums.
#[utoipa::path(tag = "Reports", params(Who, ShiftGrouping, ListRequest), responses((status = OK, body = List<ShiftReportRow>)))]
#[get("/v1/reports/shifts")]
pub async fn report_shifts(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(grouping): Query<ShiftGrouping>,
    list: ListRequest,
) -> Result<HttpResponse> {
    match services.shift_reports.shifts(&access, who, list.between, grouping).await? {
        ShiftReport::Rows(pages) => list.answer(&access, pages).await,
        ShiftReport::Totals(pages) => list.answer(&access, pages).await,
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Stepping {
    #[serde(default)]
    #[param(inline)]
    step: Step,
}

/// Report how many were online, working and scheduled through the day
#[utoipa::path(tag = "Reports", params(Who, Stepping, ListRequest), responses((status = OK, body = List<StaffingRow>)))]
#[get("/v1/reports/staffing")]
pub async fn report_staffing(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(Stepping { step }): Query<Stepping>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.shift_reports.staffing(&access, who, list.between, step).await?;
    list.answer(&access, pages).await
}
