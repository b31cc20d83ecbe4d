//! For load balancers and monitoring.

use actix_web::{
    HttpResponse, get,
    http::StatusCode,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    actors::Node,
    api::{
        access::Access,
        problem::{Problem, Result},
    },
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
pub async fn readyz(node: Data<Node>) -> Result<Json<Health>> {
    let checks = [
        (node.stopping.is_cancelled(), "the server is stopping"),
        (!node.history.is_reachable(), "the database is unavailable"),
        (node.engine.store.backlog().full, "the backlog for the database is full"),
    ];
    let cluster = node.cluster_fault();
    let faults: Vec<&str> =
        checks.into_iter().filter_map(|(failing, fault)| failing.then_some(fault)).chain(cluster).collect();
    if faults.is_empty() {
        Ok(Json(Health { status: "ok" }))
    } else {
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, faults.join("; ")))
    }
}

/// Get this node's metrics, for Prometheus
#[utoipa::path(tag = "Operations", responses((status = OK, content_type = "application/openmetrics-text", body = String)))]
#[get("/metrics")]
pub async fn metrics(access: Access) -> Result<HttpResponse> {
    access.caller.may_operate()?;
    let (node, engine) = (&access.node, &access.node.engine);
    let (gauges, waiting) = (&engine.metrics, engine.store.backlog().changes);
    gauges.users.set(engine.actors() as i64);
    gauges.connections.set(node.connections() as i64);
    gauges.visitor_queue_depth.set(node.visitors.engine.store.backlog().changes as i64);
    gauges.queue_depth.set(waiting as i64);
    gauges.queue_age_seconds.set(if waiting == 0 {
        0
    } else {
        engine.clock.now().since(engine.written_until()).as_secs() as i64
    });
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(gauges.text()))
}
