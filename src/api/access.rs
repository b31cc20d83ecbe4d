//! Reads a request's credential.

use actix_web::{FromRequest, HttpRequest, dev::Payload, http::header, web::Data};
use futures_util::{FutureExt, future::LocalBoxFuture};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    extract::Query,
    peer::client_address,
    problem::{Problem, Result},
};
use crate::{
    auth::{self, Access},
    directory::SpaceId,
    services::{self, Services},
    settings::Settings,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InSpace {
    /// The space that the API key acts in; `default` if left out. A token or a key can name only its own.
    #[param(value_type = Option<String>)]
    pub space: Option<SpaceId>,
}

impl FromRequest for Access {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        let admitted = async move {
            let access = access_of(&request, None).await?;
            services_of(&request).sign_in.note_admin(&access.caller).await;
            Ok(access)
        };
        admitted.boxed_local()
    }
}

pub fn bearer(request: &HttpRequest) -> Option<&str> {
    let (scheme, credential) =
        str::from_utf8(request.headers().get(header::AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| credential.trim())
}

/// A `token` from the body or the query wins over the `Authorization` header.
pub async fn access_of(request: &HttpRequest, token: Option<&str>) -> services::Result<Access> {
    let credential = token.or(bearer(request)).ok_or(auth::Error::Missing)?;
    let InSpace { space } = Query::of(request)?;
    let access = services_of(request).sign_in.admit(credential, space.as_ref()).await?;
    space.map_or(Ok(()), |space| access.caller.may_name_space(&space))?;
    let ip = request.app_data::<Data<Settings>>().and_then(|settings| client_address(request.head(), &settings.server));
    Ok(Access { ip, ..access })
}

pub fn services_of(request: &HttpRequest) -> Data<Services> {
    request.app_data::<Data<Services>>().expect("the server registers its services").clone()
}
