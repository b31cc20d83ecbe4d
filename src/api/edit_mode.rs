//! Reads the preconditions of a `PUT`: `If-Match: *` and `If-None-Match: *`.

use std::future::{Ready, ready};

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::header};
use utoipa::IntoParams;

use super::problem::{Problem, Result};
use crate::directory::EditMode;

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it only describes what `EditMode` is read from")]
pub struct Preconditions {
    /// With `*`, an entry that does not exist is not created, and the answer is 412.
    if_match: Option<String>,
    /// With `*`, an entry that exists is not changed, and the answer is 412.
    if_none_match: Option<String>,
}

impl FromRequest for EditMode {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let given = |name| request.headers().get(name).map(header::HeaderValue::as_bytes);
        ready(match (given(header::IF_MATCH), given(header::IF_NONE_MATCH)) {
            (None, None) => Ok(Self::CreateOrChange),
            (Some(b"*"), None) => Ok(Self::OnlyChange),
            (None, Some(b"*")) => Ok(Self::OnlyCreate),
            _ => Err(Problem::bad_request("entries have no ETags; send either `If-Match: *` or `If-None-Match: *`")),
        })
    }
}
