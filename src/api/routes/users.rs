//! The directory's users, and their erasure.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path, Query},
        list::Listing,
        problem::Result,
    },
    auth::Access,
    directory::{Capacity, DepartmentId, EditMode, PositionId, Skills, Text, UserId},
    history,
    services::{List, Removal, Services, Tabular, UserEdit, Who},
};

#[derive(Serialize, ToSchema)]
pub struct User {
    id: UserId,
    name: Option<Text>,
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    enabled: bool,
    skills: Skills,
    /// In other channels the space's applies.
    capacity: Capacity,
}

impl From<history::User> for User {
    fn from(history::User { id, profile, enabled }: history::User) -> Self {
        let (department, position) = (profile.department().cloned(), profile.position().cloned());
        Self {
            id,
            name: profile.name().cloned(),
            department,
            position,
            enabled,
            skills: profile.skills().clone(),
            capacity: profile.capacity().clone(),
        }
    }
}

impl Tabular for User {
    const NAME: &str = "users";
    const COLUMNS: &str = "id name department position enabled skills capacity";
}

/// List users
///
/// A member sees their own entry, and a supervisor also those of their departments.
#[utoipa::path(tag = "Directory", params(Who, Listing), responses((status = OK, body = List<User>)))]
#[get("/v1/users")]
pub async fn list_users(
    services: Data<Services>,
    access: Access,
    Query(who): Query<Who>,
    listing: Listing,
) -> Result<HttpResponse> {
    listing.answer(&access, services.users.list(&access, who).await?.map(User::from)).await
}

/// Get a user
#[utoipa::path(tag = "Directory", responses((status = OK, body = User)))]
#[get("/v1/users/{id}")]
pub async fn get_user(services: Data<Services>, access: Access, id: Path<UserId>) -> Result<Json<User>> {
    Ok(Json(services.users.get(&access, &id).await?.into()))
}

/// Create or change a user
///
/// Tokens no longer replace a value that is set here. An online user's time is split at this moment.
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = UserEdit, responses((status = OK, body = User)))]
#[put("/v1/users/{id}")]
pub async fn put_user(
    services: Data<Services>,
    access: Access,
    id: Path<UserId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<User>> {
    Ok(Json(services.users.put(&access, &id, mode, body.entry(&id, &[])).await?.into()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Erasing {
    /// Needed if there is history, which is then erased for good.
    #[serde(default)]
    pub erase: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Anonymizing {
    /// Erase the user, but keep their daily totals under a random id.
    #[serde(default)]
    anonymize: bool,
}

/// Delete a user
///
/// The totals of locked days are always kept, under a random id.
#[utoipa::path(tag = "Directory", params(Erasing, Anonymizing), responses((status = NO_CONTENT)))]
#[delete("/v1/users/{id}")]
pub async fn delete_user(
    services: Data<Services>,
    access: Access,
    id: Path<UserId>,
    Query(Erasing { erase }): Query<Erasing>,
    Query(Anonymizing { anonymize }): Query<Anonymizing>,
) -> Result<HttpResponse> {
    let removal = if anonymize {
        Removal::Anonymize
    } else if erase {
        Removal::Erase
    } else {
        Removal::IfNoHistory
    };
    services.erasure.erase_user(&access, id.into_inner(), removal).await?;
    Ok(HttpResponse::NoContent().finish())
}
