//! Importing users, past sessions and shifts, and undoing that.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse, delete, get,
    http::header::ContentLength,
    post,
    web::{Data, Json, Payload},
};
use encoding_rs::{Encoding, UTF_8};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        extract::{Path, Query},
        list::ListRequest,
        problem::Result,
    },
    auth::Access,
    directory::Actor,
    history::{self, ImportKind, ImportState},
    services::{Error, ImportOptions, Imported, IncomingFile, List, Order, Services, Submitted, Tabular},
    sheets::DateOrder,
    time::{Seconds, Stamp},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Dates {
    /// Whether the day or the month comes first in a date such as 03/04/2025, where the file's other dates do not show it.
    #[param(inline)]
    date_order: Option<DateOrder>,
}

/// Import users
///
/// The body is CSV, xlsx or xls with the column `id`, and optionally `name` (or `first_name` and `last_name`), `department`,
/// `position`, `enabled` and `skills`.
#[utoipa::path(
    tag = "Import",
    params(ImportOptions),
    request_body(description = "The file, under any content type. A `charset` there names a CSV's encoding.", content(("application/octet-stream"))),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/users")]
pub async fn import_users(
    services: Data<Services>,
    access: Access,
    Query(options): Query<ImportOptions>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    Ok(Json(services.imports.users(&access, file_of(&request, body), options).await?))
}

/// Import past sessions
///
/// The body is CSV, xlsx or xls with the columns `user`, `start` and `end`, and optionally `date` (or `start_date` and
/// `end_date`), `device`, `department`, `position` and `status`.
#[utoipa::path(
    tag = "Import",
    params(ImportOptions, Dates),
    request_body(description = "The file, under any content type. A `charset` there names a CSV's encoding.", content(("application/octet-stream"))),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/sessions")]
pub async fn import_sessions(
    services: Data<Services>,
    access: Access,
    Query(options): Query<ImportOptions>,
    Query(Dates { date_order }): Query<Dates>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    Ok(Json(services.imports.sessions(&access, file_of(&request, body), options, date_order).await?))
}

/// Import shifts
///
/// The body is CSV, xlsx or xls with the columns `user`, `start` and `end`, and optionally `date` (or `start_date` and
/// `end_date`), `break_start` and `break_end` (also with `break2_` and `lunch_`), `activity` (with `activity_start` and
/// `activity_end`), `status`, `department` and `position`. A shift with the user and start of a stored one replaces it.
#[utoipa::path(
    tag = "Import",
    params(ImportOptions, Dates),
    request_body(description = "The file, under any content type. A `charset` there names a CSV's encoding.", content(("application/octet-stream"))),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/shifts")]
pub async fn import_shifts(
    services: Data<Services>,
    access: Access,
    Query(options): Query<ImportOptions>,
    Query(Dates { date_order }): Query<Dates>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    Ok(Json(services.imports.shifts(&access, file_of(&request, body), options, date_order).await?))
}

#[derive(Serialize, ToSchema)]
struct PastImport {
    id: String,
    kind: ImportKind,
    at: Stamp,
    actor: Actor,
    rows: i64,
    /// As of when it was made.
    added_seconds: Seconds,
    state: ImportState,
    /// From 0 to 1 while it is being imported or undone, and otherwise null.
    progress: Option<f64>,
}

impl From<history::PastImport> for PastImport {
    fn from(history::PastImport { id, kind, at, actor, rows, added_ms, state, progress }: history::PastImport) -> Self {
        Self {
            id: id.to_string(),
            kind,
            at: Stamp(at),
            actor,
            rows,
            added_seconds: Seconds::from_ms(added_ms),
            state,
            progress,
        }
    }
}

impl Tabular for PastImport {
    const NAME: &str = "imports";
    const COLUMNS: &str = "id kind at actor.kind actor.id rows added_seconds state";
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ordering {
    #[serde(default)]
    #[param(inline)]
    order: Order,
}

/// List imports
///
/// Without `from` and `to` it covers all time.
#[utoipa::path(tag = "Import", params(Ordering, ListRequest), responses((status = OK, body = List<PastImport>)))]
#[get("/v1/imports")]
pub async fn list_imports(
    services: Data<Services>,
    access: Access,
    Query(Ordering { order }): Query<Ordering>,
    list: ListRequest,
) -> Result<HttpResponse> {
    let pages = services.past_imports.list(&access, list.between, order)?;
    list.answer(&access, pages.map(PastImport::from)).await
}

/// Undo an import of sessions or shifts
///
/// The totals become what they would be had it never been made. A shift that has been changed since stays.
#[utoipa::path(tag = "Import", responses((status = NO_CONTENT)))]
#[delete("/v1/imports/{id}")]
pub async fn undo_import(services: Data<Services>, access: Access, id: Path<String>) -> Result<HttpResponse> {
    services.past_imports.undo(&access, id.into_inner()).await?;
    Ok(HttpResponse::NoContent().finish())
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
