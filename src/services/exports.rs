//! Reads a list for its caller: one page of it, or all of it into a CSV or xlsx file.

use std::{fs::File, path::PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::common::{
    error::Result,
    pages::Pages,
    paging::{List, Paging},
};
use crate::{
    directory::Space,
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
}

impl ExportService {
    pub async fn page<T: Tabular>(&self, pages: Pages<T>, paging: Paging) -> Result<List<T>> {
        if pages.slow {
            self.pools.reports.reserve()?.run(async move || pages.read(&paging).await).await?
        } else {
            pages.read(&paging).await
        }
    }

    /// The file is written to disk before it is sent, so a failure has a status code and a slow reader holds up nobody.
    pub async fn file<T: Tabular>(&self, pages: Pages<T>, kind: FileKind, space: &Space) -> Result<ExportedFile> {
        let mut columns = Vec::from_iter(T::COLUMNS.split_whitespace().map(String::from));
        if columns.iter().any(|column| column == BY_STATUS) {
            // An object cannot be summed in a spreadsheet, so each status also gets a column.
            columns.extend(space.statuses.iter().map(|status| format!("{BY_STATUS}.{}", status.id)));
        }
        self.write(Sheet { name: T::NAME, columns }, kind, pages.map(|row| Box::new(row) as Box<dyn Row>)).await
    }

    async fn write(&self, sheet: Sheet, kind: FileKind, pages: Pages<Box<dyn Row>>) -> Result<ExportedFile> {
        let (reservation, folder) = (self.pools.exports.reserve()?, self.folder.clone());
        let write = async move || -> Result<File> {
            let mut export =
                if kind == FileKind::Csv { Export::csv(sheet, &folder) } else { Export::xlsx(sheet, &folder) }?;
            let mut after = None;
            loop {
                let page = pages.read(&Paging::of_export(after)).await?;
                page.items.into_iter().try_for_each(|row| export.push(&row.to_json()?))?;
                after = page.next;
                if after.is_none() {
                    return Ok(export.finish()?);
                }
            }
        };
        Ok(ExportedFile { file: reservation.run(write).await??, reservation })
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
