//! A request's credential, and how far it reaches.

use std::sync::Arc;

use actix_web::{
    FromRequest, HttpRequest,
    dev::Payload,
    http::{StatusCode, header},
    web::Data,
};
use futures_util::{FutureExt, future::LocalBoxFuture};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    extract::Query,
    problem::{Problem, Result},
};
use crate::{
    actors::{Admitted, Node},
    auth::{Caller, Forbidden},
    directory::{DepartmentId, Key, PositionId, Profile, Role, Space, SpaceId, UserId},
    history::{Filter, Reach},
    presence::Record,
};

/// A caller whose credential is good. Each handler then asks whether they may do what it does.
pub struct Access {
    pub node: Arc<Node>,
    pub caller: Caller,
    pub claims: Profile,
    pub space: Arc<Space>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InSpace {
    /// The space that the API key acts in; `default` if left out. A token can name only its own.
    #[param(value_type = Option<String>)]
    pub space: Option<SpaceId>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Who {
    pub user: Option<UserId>,
    /// With the departments below it.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

impl Who {
    pub fn includes(&self, space: &Space, user: &UserId, profile: &Profile) -> bool {
        self.user.as_ref().is_none_or(|wanted| wanted == user)
            && self.department.as_ref().is_none_or(|top| space.is_within(profile.department(), top))
            && self.position.as_ref().is_none_or(|wanted| profile.position() == Some(wanted))
    }
}

impl FromRequest for Access {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        async move { Self::of(&request, None).await }.boxed_local()
    }
}

impl Access {
    /// A `token` from the body or the query wins over the `Authorization` header.
    pub async fn of(request: &HttpRequest, token: Option<&str>) -> Result<Self> {
        let node = Data::<Node>::extract(request).await.map_err(Problem::bad_request)?.into_inner();
        let header = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
        let bearer =
            header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, credential)| credential.trim());
        let missing =
            || Problem::new(StatusCode::UNAUTHORIZED, "send a token or the API key as `Authorization: Bearer`");
        let credential = token.or(bearer).ok_or_else(missing)?;
        let InSpace { space: named } = Query::of(request)?;
        let Admitted { caller, claims, space } = node.admit(credential, named.as_ref()).await?;
        let access = Self { node, caller, claims, space };
        named.map_or(Ok(()), |named| access.may_name_space(&named))?;
        Ok(access)
    }

    pub fn may_name_space(&self, space: &SpaceId) -> Result<()> {
        let allowed = self.caller.is_api_key() || self.caller.space == *space;
        if allowed { Ok(()) } else { Err(Forbidden("a token works only in its own space").into()) }
    }

    pub fn key(&self, user: UserId) -> Key {
        Key { space: self.space.id.clone(), user }
    }

    pub async fn record(&self, user: &UserId) -> Result<Arc<Record>> {
        let found = self.node.engine.records(&self.space.id, std::slice::from_ref(user)).await?;
        Ok(found.into_iter().next().map(|(_, record)| record).unwrap_or_default())
    }

    /// The caller's own profile: the directory's, with blanks filled from the token.
    pub async fn profile(&self) -> Result<Profile> {
        let Some(user) = &self.caller.user else { return Ok(Profile::default()) };
        let mut profile = self.record(user).await?.profile.clone();
        profile.absorb(&self.claims);
        Ok(profile)
    }

    async fn supervised(&self) -> Result<Option<DepartmentId>> {
        Ok(if self.caller.role == Role::Supervisor { self.profile().await?.department().cloned() } else { None })
    }

    pub async fn may_oversee(&self, user: &UserId) -> Result<()> {
        let (supervised, record) = (self.supervised().await?, self.record(user).await?);
        Ok(self.caller.may_oversee(&self.space, supervised.as_ref(), record.profile.department())?)
    }

    /// Selects the history that is asked for, within what the caller may read. Naming anything beyond that is refused.
    pub async fn filter(&self, who: Who) -> Result<Filter> {
        self.caller.may_read_history()?;
        let supervised = self.supervised().await?;
        let departments = supervised.iter().flat_map(|top| self.space.subtree(top)).collect();
        let reach = self
            .caller
            .user
            .clone()
            .filter(|_| self.caller.role != Role::Admin)
            .map(|user| Reach { user, departments });
        let filter = Filter { space: self.space.id.clone(), user: who.user, departments: None, position: None, reach };
        if let Some(user) = filter.user.as_ref().filter(|user| filter.reach.is_some() && !self.caller.is(user)) {
            // A supervisor keeps the time of those who have since moved.
            if supervised.is_none() || !self.node.history.has_time(&filter).await? {
                self.may_oversee(user).await?;
            }
        }
        Ok(Filter { departments: who.department.map(|top| self.space.subtree(&top)), position: who.position, ..filter })
    }
}
