//! Spaces.

use actix_web::{HttpResponse, delete, get, put, web::Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::users::Erasing;
use crate::{
    api::{
        access::Access,
        extract::{Body, Path, Query, nullable, update},
        paging::{List, Paging},
        problem::{Problem, Result},
        to_the_end,
    },
    directory::{self, Origin, Site, SpaceId, Text},
    history::Erasure,
    live::Signal,
    time::Calendar,
};

#[derive(Serialize, ToSchema)]
struct Space {
    id: SpaceId,
    name: Option<Text>,
    /// An IANA zone. Reports count its days.
    timezone: String,
    /// Whether `/v1/available` answers without a credential.
    public_availability: bool,
    visitors: Site,
}

impl From<&directory::Space> for Space {
    fn from(space: &directory::Space) -> Self {
        let (id, name, timezone) = (space.id.clone(), space.name.clone(), space.timezone().to_owned());
        Self { id, name, timezone, public_availability: space.public_availability, visitors: space.site.clone() }
    }
}

#[derive(Deserialize, ToSchema)]
struct SpaceEdit {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Text>>,
    /// Null restores `presence.timezone`.
    #[serde(default, deserialize_with = "nullable")]
    timezone: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    public_availability: Option<Option<bool>>,
    #[serde(default, deserialize_with = "nullable")]
    visitors: Option<Option<SiteEdit>>,
}

#[derive(Deserialize, ToSchema)]
struct SiteEdit {
    #[serde(default, deserialize_with = "nullable")]
    enabled: Option<Option<bool>>,
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Vec<String>>)]
    origins: Option<Option<Vec<Origin>>>,
    #[serde(default, deserialize_with = "nullable")]
    public_counts: Option<Option<bool>>,
}

impl SiteEdit {
    fn applied_to(self, mut site: Site) -> Site {
        update(&mut site.enabled, self.enabled.map(Option::unwrap_or_default));
        update(&mut site.origins, self.origins.map(Option::unwrap_or_default));
        update(&mut site.public_counts, self.public_counts.map(Option::unwrap_or_default));
        site
    }
}

/// List spaces
///
/// A token sees only its own.
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Space>)))]
#[get("/v1/spaces")]
pub async fn list_spaces(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Space>>> {
    access.caller.may_see_space()?;
    if !access.caller.is_api_key() {
        return Ok(Json(paging.slice([Space::from(&*access.space)], |space| &space.id)?));
    }
    let page = paging.page()?;
    let spaces = access.node.history.spaces(&page).await?;
    Ok(Json(List::of(spaces, &page, |last| last.id.clone()).map(|space| (&space).into())))
}

/// Get a space
#[utoipa::path(tag = "Directory", responses((status = OK, body = Space)))]
#[get("/v1/spaces/{id}")]
pub async fn get_space(access: Access, id: Path<SpaceId>) -> Result<Json<Space>> {
    access.caller.may_see_space()?;
    access.may_name_space(&id)?;
    match access.node.history.space(&id).await? {
        Some(space) => Ok(Json((&space).into())),
        // The caller's token is creating it.
        None if !access.caller.is_api_key() => Ok(Json((&*access.space).into())),
        None => Err(Problem::not_found("space", &id)),
    }
}

/// Create or change a space
///
/// A new zone rebuilds the days that are not sealed, before the answer comes.
#[utoipa::path(tag = "Directory", request_body = SpaceEdit, responses((status = OK, body = Space)))]
#[put("/v1/spaces/{id}")]
pub async fn put_space(access: Access, id: Path<SpaceId>, body: Body) -> Result<Json<Space>> {
    access.caller.may_administer()?;
    access.may_name_space(&id)?;
    let (node, edit) = (access.node, body.json::<SpaceEdit>()?);
    let usual = || Ok(Calendar(node.settings.presence.timezone.clone()));
    let calendar = edit.timezone.map(|zone| zone.map_or_else(usual, |zone| Calendar::named(&zone))).transpose();
    let calendar = calendar.map_err(|error| Problem::unprocessable(format!("timezone: {error}")))?;
    to_the_end(async move {
        let (history, space, rebuilds) = (node.history.clone(), id.clone(), calendar.is_some());
        let edited = async move || {
            let edited = history.edit_space(&space, |space| {
                update(&mut space.name, edit.name);
                update(&mut space.calendar, calendar);
                update(&mut space.public_availability, edit.public_availability.map(Option::unwrap_or_default));
                let site =
                    |edit: Option<SiteEdit>| edit.map(|edit| edit.applied_to(space.site.clone())).unwrap_or_default();
                let site = edit.visitors.map(site);
                update(&mut space.site, site);
                Ok(())
            });
            edited.await
        };
        let space = if rebuilds { node.pools.writes.enter()?.run(edited).await?? } else { edited().await? };
        node.signal(Signal::Space(id.into_inner())).await?;
        Ok(Json((&space).into()))
    })
    .await
}

/// Delete a space
///
/// Its directory goes with it. A token that names it creates it afresh.
#[utoipa::path(tag = "Directory", params(Erasing), responses((status = NO_CONTENT)))]
#[delete("/v1/spaces/{id}")]
pub async fn delete_space(access: Access, id: Path<SpaceId>, Query(erasing): Query<Erasing>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    access.may_name_space(&id)?;
    if *id == SpaceId::default() {
        return Err(Problem::unprocessable("the space `default` always exists"));
    }
    access.node.flush().await?;
    access.node.history.space(&id).await?.ok_or_else(|| Problem::not_found("space", &id))?;
    erasing.erase(access.node, Erasure { space: id.into_inner(), user: None }).await
}
