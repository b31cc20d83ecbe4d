//! What lists and reports share: their range, their paging, and their export as CSV or xlsx.

use std::{
    future::{Ready, ready},
    io,
};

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
    services::{Between, Error, ExportedFile, FileKind, Pages, Paging, Services, Tabular},
};

const CSV: &str = "text/csv; charset=utf-8";
pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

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
        Ok(Self { paging, format, query: request.query_string().into(), services: services_of(request) })
    }

    /// Answers with the page that was asked for, or with a file of all the pages.
    pub async fn answer<T: Tabular>(self, access: &Access, pages: Pages<T>) -> Result<HttpResponse> {
        let exports = &self.services.exports;
        let (kind, media_type, extension) = match self.format {
            Format::Json => return Ok(HttpResponse::Ok().json(exports.page(access, pages, self.paging).await?)),
            Format::Csv => (FileKind::Csv, CSV, "csv"),
            Format::Xlsx => (FileKind::Xlsx, XLSX, "xlsx"),
        };
        let pairs = url::form_urlencoded::parse(self.query.as_bytes());
        let query = pairs.map(|(name, value)| (name, Text::from(&*value).to_string())).collect();
        let file = exports.file(access, pages, kind, query).await?;
        Ok(download(file, media_type, format!("rollcall-{}.{extension}", T::NAME)).map_err(Error::from)?)
    }
}

fn download(
    ExportedFile { file, reservation }: ExportedFile,
    media_type: &'static str,
    name: String,
) -> io::Result<HttpResponse> {
    let length = file.metadata()?.len();
    let body =
        ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10).inspect(move |_| _ = &reservation);
    Ok(HttpResponse::Ok()
        .content_type(media_type)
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
        [Paging::into_params(|| None), Formatting::into_params(|| None)].concat()
    }
}

impl IntoParams for ListRequest {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        [Between::into_params(|| None), Listing::into_params(|| None)].concat()
    }
}
