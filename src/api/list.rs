//! What lists and reports share: their range, their paging, and their export as CSV or xlsx.

use std::future::{Ready, ready};

use actix_web::{
    FromRequest, HttpRequest, HttpResponse, body::SizedStream, dev::Payload, http::header::ContentDisposition,
    web::Data,
};
use futures_util::StreamExt;
use serde::Deserialize;
use tokio_util::io::ReaderStream;
use utoipa::{
    IntoParams, ToSchema,
    openapi::path::{Parameter, ParameterIn},
};

use super::{
    access::services_of,
    extract::Query,
    problem::{Problem, Result},
};
use crate::{
    auth::Access,
    directory::Text,
    file_format::FileFormat,
    history::AuditEntry,
    services::{Between, Error, ExportedFile, Pages, Paging, Services, Showing, Table, Tabular},
};

pub const XLSX: &str = FileFormat::Xlsx.media_type();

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
struct Formatting {
    /// A `csv` or `xlsx` file holds all rows, whatever `limit` and `after` say.
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// Which page of a list is asked for, or which kind of file.
pub struct Listing {
    paging: Paging,
    format: Format,
    showing: Showing,
    query: String,
    services: Data<Services>,
}

/// For a list of history. A route hands `between` to its service, and the pages that it gets back to [`Self::answer`].
pub struct ListRequest {
    pub between: Between,
    listing: Listing,
}

impl ListRequest {
    pub async fn answer<T: Tabular>(self, access: &Access, pages: Pages<T>) -> Result<HttpResponse> {
        self.listing.answer(access, pages).await
    }
}

impl Listing {
    fn of(request: &HttpRequest) -> Result<Self> {
        let (paging, Formatting { format }) = (Query::of(request)?, Query::of(request)?);
        Ok(Self {
            paging,
            format,
            showing: Query::of(request)?,
            query: request.query_string().into(),
            services: services_of(request),
        })
    }

    /// Answers with the page that was asked for, or with a file of all the pages.
    pub async fn answer<T: Tabular>(self, access: &Access, pages: Pages<T>) -> Result<HttpResponse> {
        let exports = &self.services.exports;
        let kind = match self.format {
            Format::Json => return Ok(HttpResponse::Ok().json(exports.page(access, pages, self.paging).await?)),
            Format::Csv => FileFormat::Csv,
            Format::Xlsx => FileFormat::Xlsx,
        };
        let pairs = url::form_urlencoded::parse(self.query.as_bytes());
        let query = pairs.map(|(name, value)| (name, Text::from(&*value).to_string())).collect();
        let entry = AuditEntry::new(&access.actor(), &access.space.id, "report.exported", T::NAME).with(query);
        let file =
            exports.file(access, vec![Table::of(access, pages)], (kind, self.showing.presentation(access)), entry);
        download(file.await?, kind, T::NAME)
    }
}

pub fn download(
    ExportedFile { file, reservation }: ExportedFile,
    kind: FileFormat,
    name: &str,
) -> Result<HttpResponse> {
    let (name, length) = (format!("rollcall-{name}.{}", kind.extension()), file.metadata().map_err(Error::from)?.len());
    let body =
        ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10).inspect(move |_| _ = &reservation);
    Ok(HttpResponse::Ok()
        .content_type(kind.media_type())
        .insert_header(ContentDisposition::attachment(name))
        .body(SizedStream::<_>::new(length, body)))
}

impl FromRequest for Listing {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request))
    }
}

impl FromRequest for ListRequest {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let read = || Ok(Self { between: Query::of(request)?, listing: Listing::of(request)? });
        ready(read())
    }
}

impl IntoParams for Listing {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [Paging::into_params(|| None), Formatting::into_params(|| None), Showing::into_params(|| None)].concat()
    }
}

impl IntoParams for ListRequest {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [Between::into_params(|| None), Listing::into_params(|| None)].concat()
    }
}
