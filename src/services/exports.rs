//! Reads a list for its caller: one page of it, or all of it into a file.

use std::{fs::File, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::common::{
    audit_log::AuditLog,
    error::Result,
    pages::Pages,
    paging::{List, Paging},
};
use crate::{
    auth::Access,
    file_format::FileFormat,
    history::AuditEntry,
    sheets::{Export, Presentation, Sheet},
    work_pools::{Reservation, WorkPools},
};

/// The fields that have a number for each status.
const BY_STATUS: [&str; 2] = ["status_seconds", "by_status"];

/// A row of a list that can be exported.
pub trait Tabular: Serialize + Send + 'static {
    /// The name of the file and of its sheet.
    const NAME: &str;
    /// The row's JSON fields, separated by spaces, in the order of the columns.
    const COLUMNS: &str;
}

/// How a `csv` or `xlsx` file shows its values.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Showing {
    #[param(inline)]
    times: Option<Times>,
    #[param(inline)]
    durations: Option<Durations>,
}

/// With `local`, a file shows times on the clock of the space's zone, with their offsets.
#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Times {
    Utc,
    Local,
}

/// With `hours`, a file has decimal hours in `*_hours` columns.
#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Durations {
    Seconds,
    Hours,
}

impl Showing {
    pub fn presentation(&self, access: &Access) -> Presentation {
        let zone = (self.times == Some(Times::Local)).then(|| access.space.calendar.0.clone());
        Presentation { zone, in_hours: self.durations == Some(Durations::Hours) }
    }
}

/// A list as a file holds it.
pub struct Table {
    sheet: Sheet,
    pages: Pages<Box<dyn Row>>,
}

impl Table {
    pub fn of<T: Tabular>(access: &Access, pages: Pages<T>) -> Self {
        let mut columns = Vec::from_iter(T::COLUMNS.split_whitespace().map(String::from));
        if let Some(field) = BY_STATUS.into_iter().find(|field| columns.iter().any(|column| column == field)) {
            // An object cannot be summed in a spreadsheet, so each status also gets a column.
            columns.extend(access.space.statuses.iter().map(|status| format!("{field}.{}", status.id)));
        }
        Self {
            sheet: Sheet { name: T::NAME, columns, is_single: false },
            pages: pages.map(|row| Box::new(row) as Box<dyn Row>),
        }
    }

    /// A table of one row, with a column for each of its fields.
    pub fn single(name: &'static str, row: Value) -> Self {
        let columns = row.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
        let pages =
            Pages::new(async move |_| Ok(List { items: vec![Box::new(row.clone()) as Box<dyn Row>], next: None }));
        Self { sheet: Sheet { name, columns, is_single: true }, pages }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { sheet: Sheet { name, ..self.sheet }, ..self }
    }
}

pub struct ExportedFile {
    /// It has no name, and is gone once it is closed.
    pub file: File,
    /// To be held while the file takes up room on the disk.
    pub reservation: Reservation,
}

#[derive(Clone)]
pub struct ExportService {
    pub pools: WorkPools,
    pub folder: PathBuf,
    pub audit: Arc<AuditLog>,
}

impl ExportService {
    pub async fn page<T: Tabular>(&self, access: &Access, pages: Pages<T>, paging: Paging) -> Result<List<T>> {
        let owner = access.caller.owner();
        if pages.slow {
            self.pools.reports.reserve_for(owner)?.run(async move || pages.read(&paging).await).await?
        } else {
            let _turn = self.pools.short_reads.take(Some(&owner)).await;
            pages.read(&paging).await
        }
    }

    /// The file is written to disk before it is sent, so a failure has a status code and a slow reader holds up nobody.
    /// `entry` says what was asked for, in the audit trail.
    pub async fn file(
        &self,
        access: &Access,
        tables: Vec<Table>,
        style: (FileFormat, Presentation),
        entry: AuditEntry,
    ) -> Result<ExportedFile> {
        self.audit.check_room()?;
        let file = self.write(access, tables, style).await?;
        self.audit.note(entry).await;
        Ok(file)
    }

    /// Each page takes a turn of its own in the pool, so a short export need not wait for the end of a long one.
    pub(super) async fn write(
        &self,
        access: &Access,
        tables: Vec<Table>,
        (kind, presentation): (FileFormat, Presentation),
    ) -> Result<ExportedFile> {
        let (reservation, folder) = (self.pools.exports.reserve_for(access.caller.owner())?, self.folder.clone());
        let start = match kind {
            FileFormat::Csv => Export::csv,
            FileFormat::Xlsx => Export::xlsx,
            FileFormat::Json => Export::json,
        };
        let mut export = reservation.run(async move || start(&folder, presentation)).await??;
        for Table { sheet, pages } in tables {
            let mut progress = Progress { export, sheet: Some(sheet), pages, after: None };
            while progress.sheet.is_some() || progress.after.is_some() {
                progress = reservation.run(async move || progress.add_page().await).await??;
            }
            export = progress.export;
        }
        let file = reservation.run(async move || export.finish()).await??;
        Ok(ExportedFile { file, reservation })
    }
}

/// An export between two of its pages.
struct Progress {
    export: Export,
    /// Until the table has been begun.
    sheet: Option<Sheet>,
    pages: Pages<Box<dyn Row>>,
    after: Option<String>,
}

impl Progress {
    async fn add_page(mut self) -> Result<Self> {
        self.sheet.take().map(|sheet| self.export.begin(sheet)).transpose()?;
        let page = self.pages.read(&Paging::of_export(self.after)).await?;
        page.items.into_iter().try_for_each(|row| self.export.push(&row.to_json()?))?;
        Ok(Self { after: page.next, ..self })
    }
}

/// Lets one copy of the code that writes files serve every kind of row.
trait Row {
    fn to_json(&self) -> serde_json::Result<Value>;
}

impl<T: Serialize> Row for T {
    fn to_json(&self) -> serde_json::Result<Value> {
        serde_json::to_value(self)
    }
}
