//! Importing users and past sessions.

use actix_web::{
    HttpMessage, HttpRequest,
    http::header::ContentLength,
    post,
    web::{Data, Json, Payload},
};
use encoding_rs::{Encoding, UTF_8};
use futures_util::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    api::{extract::Query, problem::Result},
    auth::Access,
    services::{Error, Imported, IncomingFile, Services, Submitted},
    sheets::DateOrder,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Trying {
    /// Check the file, and store nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Dates {
    /// Whether the day or the month comes first in a date such as 03/04/2025, which is otherwise refused.
    #[param(inline)]
    date_order: Option<DateOrder>,
}

/// Import users
///
/// The body is CSV or xlsx with the columns `id`, and optionally `name`, `department` and `position`.
#[utoipa::path(
    tag = "Import",
    params(Trying),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/users")]
pub async fn import_users(
    services: Data<Services>,
    access: Access,
    Query(Trying { dry_run }): Query<Trying>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    Ok(Json(services.imports.users(&access, file_of(&request, body), dry_run).await?))
}

/// Import past sessions
///
/// The body is CSV or xlsx with the columns `user`, `start` and `end`, and optionally `device`.
#[utoipa::path(
    tag = "Import",
    params(Trying, Dates),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/sessions")]
pub async fn import_sessions(
    services: Data<Services>,
    access: Access,
    Query(Trying { dry_run }): Query<Trying>,
    Query(Dates { date_order }): Query<Dates>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    Ok(Json(services.imports.sessions(&access, file_of(&request, body), dry_run, date_order).await?))
}

fn file_of(request: &HttpRequest, body: Payload) -> Submitted<IncomingFile> {
    Ok(IncomingFile {
        chunks: body.map(|chunk| chunk.map_err(Error::malformed)).boxed_local(),
        announced_bytes: request.get_header::<ContentLength>().map(|length| length.0 as u64),
        encoding: encoding(request)?,
    })
}

fn encoding(request: &HttpRequest) -> Submitted<&'static Encoding> {
    let media_type = request.mime_type().map_err(Error::malformed)?;
    if media_type.as_ref().is_some_and(|media_type| media_type.type_() == "multipart") {
        return Err(Error::invalid("send the file itself as the body, not in a form; with curl, --data-binary @FILE"));
    }
    let Some(charset) = media_type.as_ref().and_then(|media_type| media_type.get_param("charset")) else {
        return Ok(UTF_8);
    };
    Encoding::for_label_no_replacement(charset.as_str().as_bytes()).ok_or_else(|| {
        let examples = "utf-8, gb18030, shift_jis or windows-1252";
        Error::invalid(format!("charset {:?} is not a known encoding; use a name such as {examples}", charset.as_str()))
    })
}
