//! Corrections of hours.

use actix_web::{
    HttpResponse, delete, get, post,
    web::{Data, Json},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        extract::{Body, Path, Query},
        list::ListRequest,
        problem::Result,
    },
    auth::Access,
    directory::{DepartmentId, PositionId, StatusId, Text, UserId},
    history::{self, CorrectionState},
    ledger::{CorrectionAction, Overlay, UnitFrom},
    presence::CorrectionId,
    services::{CorrectionRequest, DecisionNote, List, Services, Tabular, Who},
    time::Stamp,
};

#[derive(Serialize, ToSchema)]
pub struct Correction {
    id: CorrectionId,
    state: CorrectionState,
    user: UserId,
    from: Stamp,
    to: Stamp,
    action: CorrectionAction,
    status: Option<StatusId>,
    reason: Text,
    /// Where the user belonged at `from`, as is `position`.
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    /// Null for the API key, and for a user who has been erased. So is `decided_by`.
    requested_by: Option<UserId>,
    requested_at: Stamp,
    /// Who last approved, rejected or withdrew it.
    decided_by: Option<UserId>,
    decided_at: Option<Stamp>,
    note: Option<Text>,
}

impl From<history::Correction> for Correction {
    fn from(correction: history::Correction) -> Self {
        let history::Correction { key, overlay, reason, state, requested_by, decided_by, note, .. } = correction;
        let Overlay { id, times, action, status, units } = overlay;
        let (department, position) =
            units.into_iter().next().map(|UnitFrom(_, one, other)| (one, other)).unwrap_or_default();
        Self {
            id,
            state,
            user: key.user,
            from: Stamp(times.start),
            to: Stamp(times.end),
            action,
            status,
            reason,
            department,
            position,
            requested_by,
            requested_at: Stamp(correction.requested_at),
            decided_by,
            decided_at: correction.decided_at.map(Stamp),
            note,
        }
    }
}

impl Tabular for Correction {
    const NAME: &str = "corrections";
    const COLUMNS: &str = "id state user from to action status reason department position requested_by requested_at \
        decided_by decided_at note";
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InState {
    #[param(inline)]
    state: Option<CorrectionState>,
}

/// List corrections
///
/// They come in the order of their starts. Without `from` and `to` the list covers all time.
#[utoipa::path(tag = "Corrections", params(Who, InState, ListRequest), responses((status = OK, body = List<Correction>)))]
#[get("/v1/corrections")]
pub async fn list_corrections(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    Query(InState { state }): Query<InState>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.corrections.list(&access, who, list.between, state).await?;
    list.answer(&access, pages.map(Correction::from)).await
}

/// Get a correction
#[utoipa::path(tag = "Corrections", responses((status = OK, body = Correction)))]
#[get("/v1/corrections/{id}")]
pub async fn get_correction(services: Data<Services>, access: Access, id: Path<String>) -> Result<Json<Correction>> {
    Ok(Json(services.corrections.get(&access, &id).await?.into()))
}

/// Correct hours
///
/// One's own correction is `requested`, and counts once someone else approves it. One for another user is `approved` at once.
#[utoipa::path(tag = "Corrections", request_body = CorrectionRequest, responses((status = CREATED, body = Correction)))]
#[post("/v1/corrections")]
pub async fn create_correction(services: Data<Services>, access: Access, body: Body) -> Result<HttpResponse> {
    Ok(HttpResponse::Created().json(Correction::from(services.corrections.create(&access, body.strict(&[])).await?)))
}

/// Approve a correction
#[utoipa::path(tag = "Corrections", request_body = Option<DecisionNote>, responses((status = OK, body = Correction)))]
#[post("/v1/corrections/{id}/approve")]
pub async fn approve_correction(
    services: Data<Services>,
    access: Access,
    id: Path<String>,
    body: Body,
) -> Result<Json<Correction>> {
    Ok(Json(services.corrections.decide(&access, &id, CorrectionState::Approved, body.optional()).await?.into()))
}

/// Reject a correction
#[utoipa::path(tag = "Corrections", request_body = Option<DecisionNote>, responses((status = OK, body = Correction)))]
#[post("/v1/corrections/{id}/reject")]
pub async fn reject_correction(
    services: Data<Services>,
    access: Access,
    id: Path<String>,
    body: Body,
) -> Result<Json<Correction>> {
    Ok(Json(services.corrections.decide(&access, &id, CorrectionState::Rejected, body.optional()).await?.into()))
}

/// Withdraw a correction
///
/// It no longer counts, and stays in the list as `withdrawn`.
#[utoipa::path(tag = "Corrections", responses((status = NO_CONTENT)))]
#[delete("/v1/corrections/{id}")]
pub async fn withdraw_correction(services: Data<Services>, access: Access, id: Path<String>) -> Result<HttpResponse> {
    services.corrections.decide(&access, &id, CorrectionState::Withdrawn, Ok(DecisionNote::default())).await?;
    Ok(HttpResponse::NoContent().finish())
}
