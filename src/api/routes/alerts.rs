//! A space's alerts.

use actix_web::{HttpResponse, delete, get, put, web::Json};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    alerts::{Rule, RuleEdit},
    api::{
        access::{Access, Who},
        extract::{Body, Path, Query},
        paging::{List, Paging},
        problem::{Problem, Result},
    },
    auth::Forbidden,
    directory::AlertId,
    history,
    live::Signal,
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
}

impl From<history::Alert> for Alert {
    fn from(history::Alert { id, rule, firing, .. }: history::Alert) -> Self {
        Self { id, rule, firing: firing.is_some(), fired_at: firing.map(|firing| Stamp(firing.since)) }
    }
}

/// List alerts
///
/// A supervisor gets those of their departments.
#[utoipa::path(tag = "Events", params(Paging), responses((status = OK, body = List<Alert>)))]
#[get("/v1/alerts")]
pub async fn list_alerts(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Alert>>> {
    let is_theirs = reach(&access).await?;
    let alerts = access.node.history.alerts(Some(&access.space.id)).await?;
    Ok(Json(paging.slice(alerts.into_iter().filter(is_theirs), |alert| &alert.id)?.map(Alert::from)))
}

/// Get an alert
#[utoipa::path(tag = "Events", responses((status = OK, body = Alert)))]
#[get("/v1/alerts/{id}")]
pub async fn get_alert(access: Access, id: Path<AlertId>) -> Result<Json<Alert>> {
    let is_theirs = reach(&access).await?;
    let alerts = access.node.history.alerts(Some(&access.space.id)).await?;
    match alerts.into_iter().find(|alert| alert.id == *id) {
        Some(alert) if is_theirs(&alert) => Ok(Json(alert.into())),
        Some(_) => Err(Forbidden("a supervisor sees only the alerts of their own departments").into()),
        None => Err(Problem::not_found("alert", &id)),
    }
}

/// Create or change an alert
#[utoipa::path(tag = "Events", request_body = RuleEdit, responses((status = OK, body = Alert)))]
#[put("/v1/alerts/{id}")]
pub async fn put_alert(access: Access, id: Path<AlertId>, body: Body) -> Result<Json<Alert>> {
    access.caller.may_administer()?;
    let (edit, given): (RuleEdit, Map<String, Value>) = (body.json()?, body.json()?);
    let edit = |stored: Option<&Rule>| edit.apply(|name| given.contains_key(name), stored);
    let alert = access.node.history.edit_alert(&access.space.id, &id, edit).await?;
    access.node.post_alert(&access.space.id).await?;
    Ok(Json(alert.into()))
}

/// Delete an alert
///
/// One that fires is resolved.
#[utoipa::path(tag = "Events", responses((status = NO_CONTENT)))]
#[delete("/v1/alerts/{id}")]
pub async fn delete_alert(access: Access, id: Path<AlertId>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    let node = &access.node;
    if !node.history.delete_alert(&access.space.id, &id, node.engine.clock.now()).await? {
        return Err(Problem::not_found("alert", &id));
    }
    node.signal(Signal::Space(access.space.id.clone())).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Whether the caller may see an alert: the same as whether they get its events.
async fn reach(access: &Access) -> Result<impl Fn(&history::Alert) -> bool + use<>> {
    access.caller.may_see_alerts()?;
    let reach = access.filter(Who { user: None, department: None, position: None }).await?.reach;
    Ok(move |alert: &history::Alert| {
        let department = alert.rule.department.as_ref();
        reach.as_ref().is_none_or(|reach| department.is_some_and(|id| reach.departments.contains(id)))
    })
}
