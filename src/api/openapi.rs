//! The OpenAPI document, generated from the handlers. Requests are checked against it, so it cannot omit a parameter.

use std::collections::HashMap;

use actix_web::{
    App, HttpResponse, ResponseError,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{Method, StatusCode, header},
    middleware::Next,
    web::Data,
};
use bytes::Bytes;
use utoipa::{
    IntoParams, OpenApi,
    openapi::{
        ContentBuilder, PathItem, Ref, RefOr, ResponseBuilder,
        path::{Operation, Parameter, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_actix_web::{AppExt, service_config::ServiceConfig};

use super::{
    access::InSpace,
    list::XLSX,
    operation_ids::operation_id,
    problem::{Document, Problem},
    schemas::simplify,
};
use crate::fault::{Code, Fault};

#[derive(OpenApi)]
#[openapi(info(title = "Rollcall"), servers((url = ".")), security(("bearer" = [])), components(schemas(Document)))]
struct Frame;

pub struct ApiDescription {
    pub json: Bytes,
    /// The query parameters of each method of each path.
    parameters: HashMap<String, HashMap<Method, Vec<String>>>,
}

impl ApiDescription {
    /// `routes` registers the handlers, as it does for the server.
    pub fn of(routes: fn(&mut ServiceConfig<'_>)) -> Self {
        let mut document = App::new().into_utoipa_app().openapi(Frame::openapi()).configure(routes).split_for_parts().1;
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("bearer", bearer);
        let mut parameters = HashMap::<_, HashMap<_, _>>::new();
        for (path, item) in &mut document.paths.paths {
            for (method, operation) in operations(item) {
                complete(path, operation);
                operation.operation_id = operation_id(&method, path).or(operation.operation_id.take());
                parameters.entry(path.clone()).or_default().insert(method, query_names(operation));
            }
        }
        let mut document = serde_json::json!(document);
        simplify(&mut document);
        Self { json: document.to_string().into(), parameters }
    }
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = (Method, &mut Operation)> {
    let PathItem { get, put, post, delete, .. } = item;
    let all = [(Method::GET, get), (Method::PUT, put), (Method::POST, post), (Method::DELETE, delete)];
    all.into_iter().filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes what `extract::Path` reads")]
struct Named {
    /// Case-sensitive, of 1 to 128 bytes.
    #[param(min_length = 1, max_length = 128)]
    id: String,
}

/// Adds what routes share: `id`, `space`, the files that `format` gives, the form of errors, and the description
/// that OpenAPI demands of every response.
fn complete(path: &str, operation: &mut Operation) {
    if path.contains("{id}") {
        let parameters = operation.parameters.get_or_insert_default();
        // utoipa describes an id by itself only if it is a plain string.
        parameters.retain(|parameter| !matches!(parameter, RefOr::T(parameter) if parameter.name == "id"));
        parameters.extend(Named::into_params(|| None).into_iter().map(Into::into));
    }
    let exports = query_names(operation).iter().any(|name| name == "format");
    if let Some(RefOr::T(success)) = operation.responses.responses.get_mut("200").filter(|_| exports)
        && !success.content.contains_key(XLSX)
    {
        for media_type in ["text/csv", XLSX] {
            success.content.insert(media_type.into(), ContentBuilder::new().build().into());
        }
    }
    if path.starts_with("/v1/") && path != "/v1/socket" {
        operation.parameters.get_or_insert_default().extend(InSpace::into_params(|| None).into_iter().map(Into::into));
    }
    for (status, response) in &mut operation.responses.responses {
        if let RefOr::T(response) = response
            && response.description.is_empty()
        {
            let status = status.parse::<StatusCode>().unwrap_or_default();
            response.description = status.canonical_reason().unwrap_or_default().into();
        }
    }
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let problem = ResponseBuilder::new().description("An error").content(Problem::MEDIA_TYPE, content);
    operation.responses.responses.insert("default".into(), problem.into());
}

fn query_names(operation: &Operation) -> Vec<String> {
    let name = |parameter: &RefOr<Parameter>| match parameter {
        RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name.clone()),
        _ => None,
    };
    operation.parameters.iter().flatten().filter_map(name).collect()
}

/// Refuses a method or a query parameter that the route does not have.
pub async fn check(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    // Uptime monitors ask with HEAD. The connection remembers that, and leaves out the body.
    if request.method() == Method::HEAD && !request.path().starts_with("/v1/") {
        request.head_mut().method = Method::GET;
    }
    match refusal(&request) {
        Some(refusal) => Ok(request.into_response(refusal).map_into_right_body()),
        None => Ok(next.call(request).await?.map_into_left_body()),
    }
}

fn refusal(request: &ServiceRequest) -> Option<HttpResponse> {
    let methods = request.app_data::<Data<ApiDescription>>()?.parameters.get(&request.match_pattern()?)?;
    let Some(known) = methods.get(request.method()) else {
        let allowed = methods.keys().map(Method::as_str).collect::<Vec<_>>().join(", ");
        let mut response =
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {allowed}")).error_response();
        response.headers_mut().insert(header::ALLOW, allowed.parse().ok()?);
        return Some(response);
    };
    let mut names = url::form_urlencoded::parse(request.query_string().as_bytes()).map(|(name, _)| name);
    let unknown = names.find(|name| request.path().starts_with("/v1/") && !known.iter().any(|known| known == name))?;
    let fault =
        Fault::new(Code::UnknownField, format!("unknown query parameter {unknown:?}; this route takes {known:?}"));
    Some(Problem::of(StatusCode::BAD_REQUEST, fault.field(&unknown)).error_response())
}
