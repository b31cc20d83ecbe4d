//! Spaces.

use actix_web::{get, put, web::Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    api::{
        access::Access,
        extract::{Body, Path, nullable, update},
        problem::{Problem, Result},
    },
    history,
    ledger::Calendar,
    live::Signal,
    presence::{SpaceId, Text},
};

#[derive(Serialize, ToSchema)]
struct Space {
    id: SpaceId,
    name: Option<Text>,
    /// An IANA zone. Reports count its days.
    timezone: String,
    /// Whether `/v1/available` answers without a credential.
    public_availability: bool,
}

impl From<&history::Space> for Space {
    fn from(space: &history::Space) -> Self {
        let (id, name, timezone) = (space.id.clone(), space.name.clone(), space.timezone().to_owned());
        Self { id, name, timezone, public_availability: space.public_availability }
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
#[utoipa::path(tag = "Directory", request_body = SpaceEdit, responses((status = OK, body = Space)))]
#[put("/v1/spaces/{id}")]
pub async fn put_space(access: Access, id: Path<SpaceId>, body: Body) -> Result<Json<Space>> {
    access.caller.may_administer()?;
    access.may_name_space(&id)?;
    let (node, edit) = (&access.node, body.json::<SpaceEdit>()?);
    let usual = || Ok(Calendar(node.settings.presence.timezone.clone()));
    let calendar = edit.timezone.map(|zone| zone.map_or_else(usual, |zone| Calendar::named(&zone))).transpose();
    let calendar = calendar.map_err(|error| Problem::unprocessable(format!("timezone: {error}")))?;
    let edited = node.history.edit_space(&id, |space| {
        update(&mut space.name, edit.name);
        update(&mut space.calendar, calendar);
        update(&mut space.public_availability, edit.public_availability.map(Option::unwrap_or_default));
        Ok(())
    });
    let space = edited.await?;
    node.signal(Signal::Space(id.into_inner())).await?;
    Ok(Json((&space).into()))
}
