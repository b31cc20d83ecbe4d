//! Lists that can also be downloaded whole, as CSV or xlsx.

use std::{fs::File, io};

use actix_web::{HttpResponse, body::SizedStream, http::header::ContentDisposition};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio_util::io::ReaderStream;
use utoipa::{IntoParams, ToSchema};

use super::{
    access::Access,
    paging::{List, Paging},
    problem::Result,
};
use crate::sheets::{Export, Sheet};

pub const CSV: &str = "text/csv; charset=utf-8";
pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const BY_STATUS: &str = "status_seconds";

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Csv,
    Xlsx,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Formatting {
    /// A `csv` or `xlsx` file holds all rows, whatever `limit` and `after` say.
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// A row of such a list.
pub trait Tabular: Serialize + Send + 'static {
    /// Of the file and its sheet.
    const NAME: &str;
    /// Its JSON fields, in the order of the columns.
    const FIELDS: &[&str];
    /// Whether even one page may take long.
    const SLOW: bool = false;
}

impl Formatting {
    /// Answers with the page that `paging` names, or with a file of all the pages that `list` gives.
    ///
    /// A file is written to disk before it is sent, so a failure has a status and a slow reader holds up nobody.
    pub async fn answer<T: Tabular>(
        self,
        access: Access,
        paging: Paging,
        list: impl AsyncFn(&Access, &Paging) -> Result<List<T>> + Send + 'static,
    ) -> Result<HttpResponse> {
        let (pools, format) = (&access.node.clone().pools, self.format);
        if format == Format::Json {
            let page = if T::SLOW {
                pools.reports.enter()?.run(async move || list(&access, &paging).await).await??
            } else {
                list(&access, &paging).await?
            };
            return Ok(HttpResponse::Ok().json(page));
        }
        let place = pools.exports.enter()?;
        let file = place.run(async move || write(format, &access, list).await).await??;
        let (media_type, extension) = if format == Format::Csv { (CSV, "csv") } else { (XLSX, "xlsx") };
        let length = file.metadata()?.len();
        // The place is held while the file takes up room on the disk.
        let body = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10).inspect(move |_| _ = &place);
        Ok(HttpResponse::Ok()
            .content_type(media_type)
            .insert_header(ContentDisposition::attachment(format!("rollcall-{}.{extension}", T::NAME)))
            .body(SizedStream::<_>::new(length, body)))
    }
}

async fn write<T: Tabular>(
    format: Format,
    access: &Access,
    list: impl AsyncFn(&Access, &Paging) -> Result<List<T>>,
) -> Result<File> {
    // An object cannot be summed in a spreadsheet, so each status also gets a column.
    let statuses = access.space.statuses.iter().filter(|_| T::FIELDS.contains(&BY_STATUS));
    let by_status = statuses.map(|status| format!("{BY_STATUS}.{}", status.id));
    let sheet = Sheet { name: T::NAME, columns: T::FIELDS.iter().map(ToString::to_string).chain(by_status).collect() };
    let folder = &access.node.settings.server.data_dir;
    let mut export = if format == Format::Csv { Export::csv(sheet, folder) } else { Export::xlsx(sheet, folder) }?;
    let mut after = None;
    loop {
        let page = list(access, &Paging::of_export(after)).await?;
        page.items.iter().try_for_each(|row| -> io::Result<()> { export.push(row) })?;
        after = page.next;
        if after.is_none() {
            return Ok(export.finish()?);
        }
    }
}
