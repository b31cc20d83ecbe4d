//! All that is stored about one user, as a file.

use actix_web::{HttpResponse, get, web::Data};
use serde::Deserialize;
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::{
    audit::AuditEntry,
    corrections::Correction,
    history::{Period, Session, Span},
    users::User,
};
use crate::{
    api::{
        extract::{Path, Query},
        list::download,
        problem::Result,
    },
    auth::Access,
    directory::UserId,
    file_format::FileFormat,
    history::{self, Event},
    presence::{Presence, ShownAssignment},
    services::{DailyRow, PersonalData, Services, Showing, ShownShift, Table, Tabular},
};

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Xlsx,
    Json,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Formatting {
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// All that is stored about a user.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the file, which is written a row at a time")]
struct UserExport {
    user: User,
    presence: Presence,
    sessions: Vec<Session>,
    periods: Vec<Period>,
    spans: Vec<Span>,
    days: Vec<DailyRow>,
    corrections: Vec<Correction>,
    assignments: Vec<ShownAssignment>,
    shifts: Vec<ShownShift>,
    events: Vec<Event>,
    /// What was done to them.
    audit: Vec<AuditEntry>,
    /// What they did.
    actions: Vec<AuditEntry>,
}

impl Tabular for Event {
    const NAME: &str = "events";
    const COLUMNS: &str = "id type at user data";
}

/// Export all that is stored about a user
///
/// For the user, or an admin. The workbook has a sheet, and the JSON document a field, for each of `user`, `presence`,
/// `sessions`, `periods`, `spans`, `days`, `corrections`, `assignments`, `shifts`, `events`, `audit` (what was done to
/// them) and `actions` (what they did).
#[utoipa::path(
    tag = "Directory",
    params(Formatting, Showing),
    responses((status = OK, content(("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"), (UserExport = "application/json")))),
)]
#[get("/v1/users/{id}/export")]
pub async fn export_user(
    services: Data<Services>,
    access: Access,
    id: Path<UserId>,
    Query(Formatting { format }): Query<Formatting>,
    Query(showing): Query<Showing>,
) -> Result<HttpResponse> {
    let PersonalData {
        user,
        presence,
        sessions,
        periods,
        spans,
        days,
        corrections,
        assignments,
        shifts,
        events,
        audit,
        actions,
    } = services.personal_data.gather(&access, &id).await?;
    let tables = vec![
        Table::single("user", json!(User::from(user))),
        Table::single("presence", json!(presence)),
        Table::of(&access, sessions.map(Session::from)),
        Table::of(&access, periods.map(Period::from)),
        Table::of(&access, spans.map(Span::from)),
        Table::of(&access, days).named("days"),
        Table::of(&access, corrections.map(Correction::from)),
        Table::of(&access, assignments),
        Table::of(&access, shifts),
        Table::of(&access, events),
        Table::of(&access, audit.map(AuditEntry::from)),
        Table::of(&access, actions.map(AuditEntry::from)).named("actions"),
    ];
    let kind = match format {
        Format::Xlsx => FileFormat::Xlsx,
        Format::Json => FileFormat::Json,
    };
    let entry = history::AuditEntry::new(&access.actor(), &access.space.id, "user.exported", &id);
    download(services.exports.file(&access, tables, (kind, showing.presentation(&access)), entry).await?, kind, "user")
}
