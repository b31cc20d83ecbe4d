//! Who is here now.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use actix_web::{
    get,
    web::{Data, Json},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actors::Node,
    api::{
        access::{Access, InSpace, Who},
        extract::{Path, Query},
        paging::{List, Paging},
        problem::{Problem, Result},
    },
    directory::{DepartmentId, Role, RoomId, SpaceId, StatusId, Text, UserId},
    presence::{Counts, Presence, Record, Scope, State},
};

/// A roster up to this size is cheap enough to read afresh for callers who have no credential.
const SMALL_ROSTER: usize = 256;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InRoom {
    room: Option<RoomId>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    state: Option<State>,
    status: Option<StatusId>,
    available: Option<bool>,
    /// A part of the id or name, in any case.
    q: Option<String>,
}

/// The records that the filters select, online or not.
async fn roster(access: &Access, who: &Who, room: Option<&RoomId>) -> Result<Vec<(UserId, Arc<Record>)>> {
    access.caller.may_see(&room.cloned().map_or(Scope::All, Scope::Room))?;
    let mut roster = access.node.engine.store.roster(&access.space.id).await?;
    roster.retain(|(user, record)| {
        who.includes(&access.space, user, &record.profile)
            && room.is_none_or(|room| record.is_seen_in(room, access.caller.sight()))
    });
    Ok(roster)
}

/// List who is online
#[utoipa::path(tag = "Presence", params(Who, InRoom, Wanted, Paging), responses((status = OK, body = List<Presence>)))]
#[get("/v1/online")]
pub async fn online(
    access: Access,
    Query(who): Query<Who>,
    Query(InRoom { room }): Query<InRoom>,
    Query(wanted): Query<Wanted>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Presence>>> {
    let (sight, q) = (access.caller.sight(), wanted.q.map(|q| q.to_lowercase()));
    let found = roster(&access, &who, room.as_ref()).await?.into_iter().filter(|(user, record)| {
        let mut names = record.profile.name().map(|name| &**name).into_iter().chain([&**user]);
        record.state(sight) != State::Offline
            && wanted.state.is_none_or(|state| record.state(sight) == state)
            && wanted.status.as_ref().is_none_or(|status| record.status() == status)
            && wanted.available.is_none_or(|wanted| record.is_available() == wanted)
            && q.as_ref().is_none_or(|q| names.any(|name| name.to_lowercase().contains(q)))
    });
    Ok(Json(paging.slice(found, |(user, _)| user)?.map(|(user, record)| record.presence(&user, sight, room.as_ref()))))
}

/// Count who is online
#[utoipa::path(tag = "Presence", params(Who, InRoom), responses((status = OK, body = Counts)))]
#[get("/v1/counts")]
pub async fn counts(
    access: Access,
    Query(who): Query<Who>,
    Query(InRoom { room }): Query<InRoom>,
) -> Result<Json<Counts>> {
    let roster = roster(&access, &who, room.as_ref()).await?;
    let counts = access.node.engine.count(roster.iter().map(|(_, record)| &**record), access.caller.sight());
    let visitors = if room.is_none() { access.node.visitors.online_now(&access.space).await? } else { 0 };
    Ok(Json(Counts { visitors, ..counts }))
}

#[derive(Serialize, ToSchema)]
struct Availability {
    available: bool,
}

/// Ask whether anyone can take work
///
/// Needs no credential where the space has `public_availability`. In a large space the answer may be a second old.
#[utoipa::path(tag = "Presence", params(Who), security((), ("bearer" = [])), responses((status = OK, body = Availability)))]
#[get("/v1/available")]
pub async fn available(
    node: Data<Node>,
    access: Result<Access>,
    Query(InSpace { space }): Query<InSpace>,
    Query(who): Query<Who>,
) -> Result<Json<Availability>> {
    let id = space.or_else(|| Some(access.as_ref().ok()?.space.id.clone())).unwrap_or_default();
    let space = node.spaces.find(&id).await.ok().flatten().unwrap_or_else(|| node.history.new_space(&id).into());
    // The public learns whether anyone is there, not who.
    if !space.public_availability || who.user.is_some() {
        access?.caller.may_see_space()?;
    }
    let census = node.census.of(&node.engine, &id).await?;
    let fresh = if census.roster.len() <= SMALL_ROSTER { Some(node.engine.store.roster(&id).await?) } else { None };
    let mut roster = fresh.as_ref().unwrap_or(&census.roster).iter();
    let anyone = roster.any(|(user, record)| record.is_available() && who.includes(&space, user, &record.profile));
    Ok(Json(Availability { available: anyone }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Names {
    /// Comma-separated. These rooms are listed even if they are empty.
    names: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Room {
    room: RoomId,
    /// How many are in it.
    users: usize,
}

/// List the rooms that have anyone in them
#[utoipa::path(tag = "Presence", params(Who, Names, Paging), responses((status = OK, body = List<Room>)))]
#[get("/v1/rooms")]
pub async fn rooms(
    access: Access,
    Query(who): Query<Who>,
    Query(Names { names }): Query<Names>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Room>>> {
    let mut counted = BTreeMap::<RoomId, usize>::new();
    for name in names.iter().flat_map(|names| names.split(',')) {
        let room = name.parse().map_err(|error| Problem::bad_request(format!("names: {error}")))?;
        access.caller.may_enter(&room)?;
        counted.insert(room, 0);
    }
    for (user, record) in access.node.engine.store.roster(&access.space.id).await? {
        if record.state(access.caller.sight()) != State::Offline && who.includes(&access.space, &user, &record.profile)
        {
            for room in record.rooms().collect::<BTreeSet<_>>() {
                if counted.contains_key(room) || names.is_none() && access.caller.may_enter(room).is_ok() {
                    *counted.entry(room.clone()).or_default() += 1;
                }
            }
        }
    }
    Ok(Json(paging.slice(counted, |(room, _)| room)?.map(|(room, users)| Room { room, users })))
}

/// Get one user's presence
///
/// Anyone unknown is `offline`.
#[utoipa::path(tag = "Presence", responses((status = OK, body = Presence)))]
#[get("/v1/users/{id}/presence")]
pub async fn presence(access: Access, id: Path<UserId>) -> Result<Json<Presence>> {
    access.caller.may_see_space()?;
    Ok(Json(access.record(&id).await?.presence(&id, access.caller.sight(), None)))
}

#[derive(Serialize, ToSchema)]
struct Me {
    space: SpaceId,
    /// Null for the API key.
    user: Option<UserId>,
    role: Role,
    name: Option<Text>,
    department: Option<DepartmentId>,
    api_key: bool,
}

/// Say whose credential this is
#[utoipa::path(tag = "Presence", responses((status = OK, body = Me)))]
#[get("/v1/me")]
pub async fn me(access: Access) -> Result<Json<Me>> {
    let (profile, api_key, caller) = (access.profile().await?, access.caller.is_api_key(), access.caller);
    let (name, department) = (profile.name().cloned(), profile.department().cloned());
    Ok(Json(Me { space: caller.space, user: caller.user, role: caller.role, name, department, api_key }))
}
