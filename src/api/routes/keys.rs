//! A space's keys.

use std::collections::BTreeSet;

use actix_web::{
    HttpResponse, delete, get,
    http::header::{CacheControl, CacheDirective},
    post,
    web::Data,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{
        extract::{Body, Path},
        list::Listing,
        problem::Result,
    },
    auth::Access,
    directory::{KeyId, KeyScope, ScopedKey, Text},
    services::{KeyRequest, List, Services, Tabular},
    time::Stamp,
};

#[derive(Serialize, ToSchema)]
struct Key {
    id: KeyId,
    name: Text,
    scopes: BTreeSet<KeyScope>,
    created_at: Stamp,
    expires_at: Option<Stamp>,
    /// To the minute. A socket or a stream counts when it opens.
    last_used_at: Option<Stamp>,
}

#[derive(Serialize, ToSchema)]
struct NewKey {
    #[serde(flatten)]
    about: Key,
    /// The credential. It is shown only this once.
    key: String,
}

impl From<ScopedKey> for Key {
    fn from(ScopedKey { id, name, scopes, created_at, expires_at, last_used_at, .. }: ScopedKey) -> Self {
        Self {
            id,
            name,
            scopes,
            created_at: Stamp(created_at),
            expires_at: expires_at.map(Stamp),
            last_used_at: last_used_at.map(Stamp),
        }
    }
}

impl Tabular for Key {
    const NAME: &str = "keys";
    const COLUMNS: &str = "id name scopes created_at expires_at last_used_at";
}

/// List keys
#[utoipa::path(tag = "Identity", params(Listing), responses((status = OK, body = List<Key>)))]
#[get("/v1/keys")]
pub async fn list_keys(services: Data<Services>, access: Access, listing: Listing) -> Result<HttpResponse> {
    listing.answer(&access, services.keys.list(&access).await?.map(Key::from)).await
}

/// Make a key
#[utoipa::path(tag = "Identity", request_body = KeyRequest, responses((status = CREATED, body = NewKey)))]
#[post("/v1/keys")]
pub async fn create_key(services: Data<Services>, access: Access, body: Body) -> Result<HttpResponse> {
    let (about, key) = services.keys.create(&access, body.strict(&[])).await?;
    Ok(HttpResponse::Created()
        .insert_header(CacheControl(vec![CacheDirective::NoStore]))
        .json(NewKey { about: about.into(), key }))
}

/// Revoke a key
///
/// By the time of the answer every node refuses it. Its sockets and streams are closed.
#[utoipa::path(tag = "Identity", responses((status = NO_CONTENT)))]
#[delete("/v1/keys/{id}")]
pub async fn revoke_key(services: Data<Services>, access: Access, id: Path<KeyId>) -> Result<HttpResponse> {
    services.keys.revoke(&access, id.into_inner()).await?;
    Ok(HttpResponse::NoContent().finish())
}
