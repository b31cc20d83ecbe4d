//! For load balancers and monitoring.

use actix_web::{
    HttpRequest, HttpResponse, get,
    http::StatusCode,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{
        access::{access_of, bearer},
        openapi::ApiDescription,
        problem::{Problem, Result},
    },
    services::Services,
};

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Check that the process runs
#[utoipa::path(tag = "Operations", security(()), responses((status = OK, body = Health)))]
#[get("/healthz")]
pub async fn healthz() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Check that the node and all that it depends on work
///
/// Otherwise the answer is 503, and its `detail` names what is failing.
#[utoipa::path(tag = "Operations", security(()), responses((status = OK, body = Health)))]
#[get("/readyz")]
pub async fn readyz(services: Data<Services>) -> Result<Json<Health>> {
    match &services.health.faults()[..] {
        [] => Ok(Json(Health { status: "ok" })),
        faults => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, faults.join("; "))),
    }
}

/// Get this node's metrics, for Prometheus
///
/// It takes `auth.metrics_key` or the API key.
#[utoipa::path(tag = "Operations", responses((status = OK, content_type = "application/openmetrics-text", body = String)))]
#[get("/metrics")]
pub async fn metrics(services: Data<Services>, request: HttpRequest) -> Result<HttpResponse> {
    let has_own_key = bearer(&request).is_some_and(|key| services.sign_in.verifier.is_metrics_key(key));
    let access = if has_own_key { None } else { Some(access_of(&request, None).await?) };
    let text = services.health.metrics(access.as_ref()).await?;
    Ok(HttpResponse::Ok().content_type("application/openmetrics-text; version=1.0.0; charset=utf-8").body(text))
}

/// Get this document
#[utoipa::path(tag = "Operations", security(()), responses((status = OK, body = Object)))]
#[get("/openapi.json")]
pub async fn describe(description: Data<ApiDescription>) -> HttpResponse {
    HttpResponse::Ok().content_type("application/json").body(description.json.clone())
}
