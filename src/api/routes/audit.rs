//! The audit trail.

use std::net::IpAddr;

use actix_web::{HttpResponse, get, web::Data};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    api::{extract::Query, list::ListRequest, problem::Result},
    auth::Access,
    directory::Actor,
    history,
    services::{AuditQuery, List, Services, Tabular},
    time::Stamp,
};

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    id: String,
    at: Stamp,
    actor: Actor,
    /// The name that the token or the key had.
    actor_name: Option<String>,
    /// A noun and a verb, such as `user.erased`.
    action: String,
    /// The id of what was acted on.
    target: String,
    /// Null where there was nothing, and after an erasure. So is `after`.
    #[schema(value_type = Option<Object>)]
    before: Option<Value>,
    #[schema(value_type = Option<Object>)]
    after: Option<Value>,
    #[schema(value_type = Option<String>)]
    ip: Option<IpAddr>,
}

impl From<history::AuditEntry> for AuditEntry {
    fn from(history::AuditEntry { id, at, actor, action, target, before, after, .. }: history::AuditEntry) -> Self {
        Self {
            id: id.to_string(),
            at: Stamp(at),
            ip: actor.ip,
            actor_name: actor.name.clone(),
            actor,
            action,
            target,
            before,
            after,
        }
    }
}

impl Tabular for AuditEntry {
    const NAME: &str = "audit";
    const COLUMNS: &str = "id at actor.kind actor.id action target before after ip actor_name";
}

/// List who changed what
///
/// Without `from` and `to` it covers all time.
#[utoipa::path(tag = "Identity", params(AuditQuery, ListRequest), responses((status = OK, body = List<AuditEntry>)))]
#[get("/v1/audit")]
pub async fn audit(
    services: Data<Services>,
    access: Access,
    Query(query): Query<AuditQuery>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.audit.list(&access, query, list.between).await?;
    list.answer(&access, pages.map(AuditEntry::from)).await
}
