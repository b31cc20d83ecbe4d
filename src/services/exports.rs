//! Reads a list for its caller: one page of it, or all of it into a CSV or xlsx file.

use std::{fs::File, path::PathBuf, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use super::common::{
    audit_log::AuditLog,
    error::Result,
    pages::Pages,
    paging::{List, Paging},
};
use crate::{
    auth::Access,
    history::AuditEntry,
    sheets::{Export, Sheet},
    work_pools::{Reservation, WorkPools},
};

const BY_STATUS: &str = "status_seconds";

/// A row of a list that can be exported.
pub trait Tabular: Serialize + Send + 'static {
    /// The name of the file and of its sheet.
    const NAME: &str;
    /// The row's JSON fields, separated by spaces, in the order of the columns.
    const COLUMNS: &str;
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Csv,
    Xlsx,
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
    /// `query` is what was asked for, for the audit trail.
    pub async fn file<T: Tabular>(
        &self,
        access: &Access,
        pages: Pages<T>,
        kind: FileKind,
        query: Value,
    ) -> Result<ExportedFile> {
        self.audit.check_room()?;
        let mut columns = Vec::from_iter(T::COLUMNS.split_whitespace().map(String::from));
        if columns.iter().any(|column| column == BY_STATUS) {
            // An object cannot be summed in a spreadsheet, so each status also gets a column.
            columns.extend(access.space.statuses.iter().map(|status| format!("{BY_STATUS}.{}", status.id)));
        }
        let (sheet, pages) = (Sheet { name: T::NAME, columns }, pages.map(|row| Box::new(row) as Box<dyn Row>));
        let file = self.write(self.pools.exports.reserve_for(access.caller.owner())?, sheet, kind, pages).await?;
        self.audit
            .note(AuditEntry::new(&access.actor(), &access.space.id, "report.exported", T::NAME).with(query))
            .await;
        Ok(file)
    }

    /// Each page takes a turn of its own in the pool, so a short export need not wait for the end of a long one.
    async fn write(
        &self,
        reservation: Reservation,
        sheet: Sheet,
        kind: FileKind,
        pages: Pages<Box<dyn Row>>,
    ) -> Result<ExportedFile> {
        let (start, folder) = (if kind == FileKind::Csv { Export::csv } else { Export::xlsx }, self.folder.clone());
        let export = reservation.run(async move || start(sheet, &folder)).await??;
        let mut progress = Progress { export, pages, after: None };
        loop {
            progress = reservation.run(async move || progress.add_page().await).await??;
            if progress.after.is_none() {
                let file = reservation.run(async move || progress.export.finish()).await??;
                return Ok(ExportedFile { file, reservation });
            }
        }
    }
}

/// An export between two of its pages.
struct Progress {
    export: Export,
    pages: Pages<Box<dyn Row>>,
    after: Option<String>,
}

impl Progress {
    async fn add_page(mut self) -> Result<Self> {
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
