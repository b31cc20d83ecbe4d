//! Paths, queries and bodies, read so that an error names the field at fault.

use std::{
    fmt::Display,
    future::{Ready, ready},
    ops::Deref,
    str::FromStr,
    time::Duration,
};

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::StatusCode, web};
use futures_util::{FutureExt, future::LocalBoxFuture};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::problem::{Problem, Result};
use crate::{
    directory::replace_lone_surrogates,
    fault::{Code, Fault},
    services::{Error, Submitted},
};

/// Room for a scope of 1,000 long ids, or a heartbeat with all its rooms.
const BODY_BYTES: usize = 256 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// The id in a request's path, as it was written. Actix's own `Path` would read `007` as the number 7: another user.
pub struct Path<T>(T);

impl<T> Path<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Path<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: FromStr<Err: Display>> FromRequest for Path<T> {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let text = request.match_info().load::<String>().map_err(Problem::bad_request);
        ready(text.and_then(|text| text.parse().map(Self).map_err(Problem::bad_request)))
    }
}

/// Some of a request's query parameters. A route may take several of these; one that none names is refused by
/// the check in `openapi`.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> Query<T> {
    pub fn of(request: &HttpRequest) -> Submitted<T> {
        let pairs = url::form_urlencoded::parse(request.query_string().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(Error::malformed)
    }
}

impl<T: DeserializeOwned> FromRequest for Query<T> {
    type Error = Problem;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request).map(Self).map_err(Problem::from))
    }
}

/// A JSON body under any content type, so that beacons work.
pub struct Body<const MOST: usize = BODY_BYTES>(web::Bytes);

impl<const MOST: usize> Body<MOST> {
    /// Ignores unknown fields, as a socket does: a page's script may be newer than the node that it reaches.
    pub fn json<T: DeserializeOwned>(&self) -> Submitted<T> {
        serde_path_to_error::deserialize(self.object()?).map_err(Error::invalid)
    }

    /// Refuses unknown fields. `read_only` are those that an answer has besides, so that it can be sent back.
    pub fn strict<T: DeserializeOwned>(&self, read_only: &[&str]) -> Submitted<T> {
        let mut unknown = None;
        let mut note = |path: serde_ignored::Path<'_>| {
            let name = field_name(&path);
            if !read_only.contains(&&*name) {
                unknown.get_or_insert(name);
            }
        };
        let read = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(self.object()?, &mut note));
        match unknown {
            Some(name) => {
                Err(Fault::in_field(Code::UnknownField, &name, "there is no such field; /openapi.json lists them")
                    .into())
            }
            None => read.map_err(Error::invalid),
        }
    }

    /// As [`Self::strict`], for a body that may be left out.
    pub fn optional<T: DeserializeOwned + Default>(&self) -> Submitted<T> {
        if self.0.is_empty() { Ok(T::default()) } else { self.strict(&[]) }
    }

    /// As [`Self::strict`], for the entry that a path names. Its `id` may be sent back, but not changed.
    pub fn entry<T: DeserializeOwned>(&self, id: &str, read_only: &[&str]) -> Submitted<T> {
        let is_same = |given: &Value| given.as_str().map_or_else(|| given.to_string(), String::from) == id;
        if self.object()?.get("id").is_some_and(|given| !given.is_null() && !is_same(given)) {
            return Err(Error::invalid("id: it differs from the one in the path, and an id cannot be changed"));
        }
        self.strict(&[&["id"], read_only].concat())
    }

    /// For a route that reads no body, so that a query parameter which was put there is not silently ignored.
    pub fn lacks(&self, parameter: &str) -> Submitted<()> {
        if self.object().is_ok_and(|fields| fields.get(parameter).is_some()) {
            return Err(Fault::in_field(Code::UnknownField, parameter, "it belongs in the query").into());
        }
        Ok(())
    }

    /// PHP writes an empty map as `[]`.
    fn object(&self) -> Submitted<Value> {
        let malformed = |cause: &dyn Display| Error::Malformed(format!("the body must be a JSON object: {cause}"));
        match serde_json::from_slice(&replace_lone_surrogates(&self.0)).map_err(|error| malformed(&error))? {
            Value::Array(items) if items.is_empty() => Ok(json!({})),
            object @ Value::Object(_) => Ok(object),
            _ => Err(malformed(&"it is another kind of value")),
        }
    }
}

/// Such as `hours[0].from`.
fn field_name(path: &serde_ignored::Path<'_>) -> String {
    use serde_ignored::Path::*;

    match path {
        Root => String::new(),
        Seq { parent, index } => format!("{}[{index}]", field_name(parent)),
        Map { parent, key } => [field_name(parent), key.clone()].iter().filter(|part| !part.is_empty()).join("."),
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => field_name(parent),
    }
}

impl<const MOST: usize> FromRequest for Body<MOST> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload).into_inner();
        let read = async {
            let bytes = payload.map_err(Problem::bad_request)?.to_bytes_limited(MOST);
            match tokio::time::timeout(BODY_TIMEOUT, bytes).await {
                Ok(Ok(bytes)) => bytes.map(Self).map_err(Problem::bad_request),
                Ok(Err(_)) => Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {MOST} bytes"))),
                Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")),
            }
        };
        read.boxed_local()
    }
}
