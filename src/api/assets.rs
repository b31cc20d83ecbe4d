//! Serves the console and the SDK from `web/`, built into the binary. They hold only relative addresses, so they work
//! under any path prefix.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse, get,
    http::header::{self, ETag, EntityTag, IfNoneMatch},
    web::ServiceConfig,
};
use rust_embed::Embed;

use super::{
    extract::Path,
    problem::{Problem, Result},
};
use crate::services::Error;

/// No inline code, no other origin, and no string parsed as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'";

/// A file of any other kind, such as a manifest or a declaration of types, is not served.
const MEDIA_TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

#[derive(Embed)]
#[folder = "web/console"]
struct Console;

#[derive(Embed)]
#[folder = "web/sdk"]
struct Sdk;

pub fn all(routes: &mut ServiceConfig) {
    routes.service(page).service(console).service(sdk);
}

#[get("/")]
async fn page(request: HttpRequest) -> Result<HttpResponse> {
    serve::<Console>(&request, "index.html")
}

#[get("/console/{name:.+}")]
async fn console(request: HttpRequest, name: Path<String>) -> Result<HttpResponse> {
    serve::<Console>(&request, &name)
}

#[get("/sdk/{name}")]
async fn sdk(request: HttpRequest, name: Path<String>) -> Result<HttpResponse> {
    serve::<Sdk>(&request, &name)
}

/// Browsers revalidate each time, so an upgrade never leaves them with modules of two versions.
fn serve<Folder: Embed>(request: &HttpRequest, name: &str) -> Result<HttpResponse> {
    let missing = || Problem::from(Error::not_found("file", name));
    let (_, media_type) = MEDIA_TYPES.iter().find(|(ending, _)| name.ends_with(ending)).ok_or_else(missing)?;
    let file = Folder::get(name).ok_or_else(missing)?;
    let tag = EntityTag::new_strong(file.metadata.sha256_hash().map(|byte| format!("{byte:02x}")).concat());
    let cached =
        matches!(request.get_header(), Some(IfNoneMatch::Items(tags)) if tags.iter().any(|held| held.weak_eq(&tag)));

    let mut response = if cached { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response
        .insert_header(ETag(tag))
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"));
    Ok(if cached { response.finish() } else { response.content_type(*media_type).body(file.data) })
}
