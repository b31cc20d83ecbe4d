//! A space's alerts.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    alerts::{Rule, RuleEdit},
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        problem::Result,
    },
    auth::Access,
    directory::{AlertId, EditMode, UserId},
    history,
    services::{List, Paging, Services},
    time::Stamp,
};

#[derive(Serialize, ToSchema)]
struct Alert {
    id: AlertId,
    #[serde(flatten)]
    rule: Rule,
    firing: bool,
    /// Null unless it fires.
    fired_at: Option<Stamp>,
    /// The users about whom an absence or overrun alert is firing.
    about: Vec<UserId>,
}

impl From<history::Alert> for Alert {
    fn from(alert: history::Alert) -> Self {
        let (fired_at, history::Alert { id, rule, about, .. }) = (alert.fired_at().map(Stamp), alert);
        Self { id, rule, firing: fired_at.is_some(), fired_at, about: about.into_keys().collect() }
    }
}

/// List alerts
///
/// A supervisor gets those of their departments.
#[utoipa::path(tag = "Events", params(Paging), responses((status = OK, body = List<Alert>)))]
#[get("/v1/alerts")]
pub async fn list_alerts(
    services: Data<Services>,
    access: Access,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Alert>>> {
    Ok(Json(services.alerts.list(&access, &paging).await?.map(Alert::from)))
}

/// Get an alert
#[utoipa::path(tag = "Events", responses((status = OK, body = Alert)))]
#[get("/v1/alerts/{id}")]
pub async fn get_alert(services: Data<Services>, access: Access, id: Path<AlertId>) -> Result<Json<Alert>> {
    Ok(Json(services.alerts.get(&access, &id).await?.into()))
}

/// Create or change an alert
#[utoipa::path(tag = "Events", params(Preconditions), request_body = RuleEdit, responses((status = OK, body = Alert)))]
#[put("/v1/alerts/{id}")]
pub async fn put_alert(
    services: Data<Services>,
    access: Access,
    id: Path<AlertId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<Alert>> {
    Ok(Json(
        services
            .alerts
            .put(&access, &id, mode, body.entry(&id, &["firing", "fired_at", "about"]), body.json())
            .await?
            .into(),
    ))
}

/// Delete an alert
///
/// One that fires is resolved.
#[utoipa::path(tag = "Events", responses((status = NO_CONTENT)))]
#[delete("/v1/alerts/{id}")]
pub async fn delete_alert(services: Data<Services>, access: Access, id: Path<AlertId>) -> Result<HttpResponse> {
    services.alerts.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}
