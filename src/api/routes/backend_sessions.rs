//! Sessions that a backend holds for a user.

use actix_web::{
    HttpRequest, HttpResponse, delete, put,
    web::{Data, Json},
};
use utoipa::IntoParams;

use crate::{
    api::{
        extract::Body,
        problem::{Problem, Result},
    },
    auth::Access,
    directory::{SessionName, UserId},
    services::{BackendSessionRequest, RenewedSession, Services},
};

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes what `ids_in` reads")]
struct Named {
    /// The backend's name for the session, of 1 to 128 bytes.
    name: String,
}

/// As with `Path`, each is read as it was written.
fn ids_in(request: &HttpRequest) -> Result<(UserId, SessionName)> {
    let (user, name): (String, String) = request.match_info().load().map_err(Problem::bad_request)?;
    Ok((user.parse().map_err(Problem::bad_request)?, name.parse().map_err(Problem::bad_request)?))
}

/// Start or renew a session for a user
///
/// For a phone system or a bot. Unless it is renewed within `ttl_seconds`, it ends at its last renewal.
#[utoipa::path(tag = "Control", params(Named), request_body = BackendSessionRequest, responses((status = OK, body = RenewedSession)))]
#[put("/v1/users/{id}/sessions/{name}")]
pub async fn renew_session(
    services: Data<Services>,
    access: Access,
    request: HttpRequest,
    body: Body,
) -> Result<Json<RenewedSession>> {
    let (user, name) = ids_in(&request)?;
    Ok(Json(services.backend_sessions.renew(&access, user, name, body.strict(&[])).await?))
}

/// End a session that a backend holds
#[utoipa::path(tag = "Control", params(Named), responses((status = NO_CONTENT)))]
#[delete("/v1/users/{id}/sessions/{name}")]
pub async fn end_session(services: Data<Services>, access: Access, request: HttpRequest) -> Result<HttpResponse> {
    let (user, name) = ids_in(&request)?;
    services.backend_sessions.end(&access, user, name).await?;
    Ok(HttpResponse::NoContent().finish())
}
