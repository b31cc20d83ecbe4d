//! Acting on users: statuses, kicks and notices.

use std::sync::Arc;

use actix_web::{HttpResponse, post, put, web::Json};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actors::{StatusRequest, Task},
    api::{
        access::Access,
        extract::{Body, Path, Query},
        problem::{Problem, Result},
    },
    clock::Clock,
    directory::{Text, UserId},
    live::{Notice, Signal},
    presence::{Input, Presence, Scope, Sight},
};

/// Set a user's status
#[utoipa::path(tag = "Control", request_body = StatusRequest, responses((status = OK, body = Presence)))]
#[put("/v1/users/{id}/status")]
pub async fn set_status(access: Access, id: Path<UserId>, body: Body) -> Result<Json<Presence>> {
    let Access { node, caller, space, .. } = &access;
    caller.may_have_status()?;
    if !caller.is(&id) {
        access.may_oversee(&id).await?;
    }
    let input =
        node.status_input(&space.id, body.json()?, caller.user.clone()).await.map_err(Problem::unprocessable)?;
    let record = node.engine.ask(&access.key(id.clone()), Task::Apply(input)).await?.record;
    node.flush_if_reachable().await;
    Ok(Json(record.presence(&id, Sight::Full, None)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Revoking {
    /// Also refuse, from now on, this user's tokens that have no later `iat`.
    revoke: Option<bool>,
}

/// End all of a user's sessions
#[utoipa::path(tag = "Control", params(Revoking), responses((status = NO_CONTENT)))]
#[post("/v1/users/{id}/disconnect")]
pub async fn disconnect(
    access: Access,
    id: Path<UserId>,
    Query(Revoking { revoke }): Query<Revoking>,
) -> Result<HttpResponse> {
    access.may_oversee(&id).await?;
    let (node, key) = (&access.node, access.key(id.into_inner()));
    if revoke == Some(true) {
        node.history.revoke(&key, Clock::wall()).await?;
        node.signal(Signal::Space(key.space.clone())).await?;
    }
    node.engine.ask(&key, Task::Apply(Input::Kick)).await?;
    node.flush_if_reachable().await;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, ToSchema)]
struct NoticeRequest {
    /// `{"all": true}`, `{"users": [...]}`, `{"department": id}` or `{"room": name}`.
    #[schema(value_type = Object)]
    scope: Scope,
    text: Text,
    #[serde(default)]
    data: Value,
}

/// Send a notice to the sockets of a scope's users
#[utoipa::path(tag = "Control", request_body = NoticeRequest, responses((status = NO_CONTENT)))]
#[post("/v1/notices")]
pub async fn broadcast(access: Access, body: Body) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    let NoticeRequest { scope, text, data } = body.json()?;
    let (frame, limit) =
        (json!({"type": "notice", "text": text, "data": data}).to_string(), access.node.settings.limits.frame);
    if frame.len() as u64 > limit.0 {
        return Err(Problem::unprocessable(format!("data: a notice must fit in limits.frame, {limit}")));
    }
    access.node.signal(Signal::Notice(Arc::new(Notice { space: access.space.id.clone(), scope, frame }))).await?;
    Ok(HttpResponse::NoContent().finish())
}
