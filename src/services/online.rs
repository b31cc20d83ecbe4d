//! Says who is here now.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{
    error::{Error, Result},
    paging::{List, Paging},
    permissions::{Permissions, Who},
    search::Search,
};
use crate::{
    actors::user::Engine,
    auth::{Access, Caller, Forbidden},
    directory::{DepartmentId, Role, RoomId, SpaceId, StatusId, Text, UserId},
    history::{History, SpaceCache},
    live::{RecordReader, RosterCache},
    presence::{Counts, Presence, Record, Scope, ShownCounts, ShownPresence, State},
    visitors::Visitors,
};

/// A roster up to this size is cheap enough to read afresh for callers who have no credential.
const SMALL_ROSTER: usize = 256;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    state: Option<State>,
    status: Option<StatusId>,
    available: Option<bool>,
    /// Words that are each a part of the id or name, in any order. Case and accents are ignored.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Room {
    room: RoomId,
    /// How many are in it.
    users: usize,
}

#[derive(Serialize, ToSchema)]
pub struct Me {
    space: SpaceId,
    /// Null for the API key.
    user: Option<UserId>,
    role: Role,
    name: Option<Text>,
    department: Option<DepartmentId>,
    api_key: bool,
}

#[derive(Clone)]
pub struct OnlineService {
    pub engine: Arc<Engine>,
    pub rosters: Arc<RosterCache>,
    pub spaces: Arc<SpaceCache>,
    pub history: Arc<History>,
    pub visitors: Arc<Visitors>,
    pub permissions: Permissions,
}

impl OnlineService {
    pub async fn list(
        &self,
        access: &Access,
        who: &Who,
        room: Option<&RoomId>,
        wanted: Wanted,
        paging: &Paging,
    ) -> Result<List<ShownPresence>> {
        if wanted.status.is_some() || wanted.available.is_some() {
            access.caller.may_filter_by_details()?;
        }
        let (sight, search) = (access.caller.sight(), wanted.q.as_deref().map(Search::new));
        let found = self.roster(access, who, room).await?.into_iter().filter(|(user, record)| {
            let names = record.profile.name().map(|name| &**name).into_iter().chain([&**user]);
            record.state(sight) != State::Offline
                && wanted.state.is_none_or(|state| record.state(sight) == state)
                && wanted.status.as_ref().is_none_or(|status| record.status() == status)
                && wanted.available.is_none_or(|wanted| record.is_available() == wanted)
                && search.as_ref().is_none_or(|search| search.matches(names))
        });
        Ok(paging
            .slice(found, |(user, _)| user)?
            .map(|(user, record)| record.presence(&user, sight, room).shown(sight)))
    }

    pub async fn counts(&self, access: &Access, who: &Who, room: Option<&RoomId>) -> Result<ShownCounts> {
        let roster = self.roster(access, who, room).await?;
        let counts = self.engine.reader.count(roster.iter().map(|(_, record)| &**record), access.caller.sight());
        let visitors = if room.is_none() { self.visitors.online_now(&access.space).await? } else { 0 };
        Ok(Counts { visitors, ..counts }.shown(access.caller.sight()))
    }

    /// Whether anyone can take work. `access` need not be good if the space has `public_availability`.
    pub async fn is_anyone_available(&self, access: Result<Access>, space: Option<SpaceId>, who: &Who) -> Result<bool> {
        let id = space.or_else(|| Some(access.as_ref().ok()?.space.id.clone())).unwrap_or_default();
        let space = self.spaces.find(&id).await.ok().flatten().unwrap_or_else(|| self.history.new_space(&id).into());
        // The public learns whether anyone is there, but not who.
        if !space.public_availability || who.user.is_some() {
            access?.caller.may_see_space()?;
        }
        let cached = self.rosters.of(self.reader().await, &id).await?;
        let fresh =
            if cached.roster.len() <= SMALL_ROSTER { Some(self.reader().await.store.roster(&id).await?) } else { None };
        let mut roster = fresh.as_ref().unwrap_or(&cached.roster).iter();
        Ok(roster.any(|(user, record)| record.is_available() && who.includes(&space, user, &record.profile)))
    }

    /// The rooms in `names`, which is comma-separated, or else all that have anyone in them and that the caller may enter.
    pub async fn rooms(&self, access: &Access, who: &Who, names: Option<&str>, paging: &Paging) -> Result<List<Room>> {
        let Access { caller, space, .. } = access;
        check_filters(caller, who)?;
        let mut counted = BTreeMap::<RoomId, usize>::new();
        for name in names.iter().flat_map(|names| names.split(',')) {
            let room = name.parse().map_err(|error| Error::Malformed(format!("names: {error}")))?;
            caller.may_enter(&room)?;
            counted.insert(room, 0);
        }
        for (user, record) in self.reader().await.store.roster(&space.id).await? {
            if record.state(caller.sight()) != State::Offline && who.includes(space, &user, &record.profile) {
                for room in record.rooms().collect::<BTreeSet<_>>() {
                    if counted.contains_key(room) || names.is_none() && caller.may_enter(room).is_ok() {
                        *counted.entry(room.clone()).or_default() += 1;
                    }
                }
            }
        }
        Ok(paging.slice(counted, |(room, _)| room)?.map(|(room, users)| Room { room, users }))
    }

    pub async fn presence(&self, access: &Access, user: &UserId) -> Result<Presence> {
        access.caller.may_see_space()?;
        Ok(self.reader().await.record(&access.space.id, user).await?.presence(user, access.caller.sight(), None))
    }

    pub async fn me(&self, access: Access) -> Result<Me> {
        let (profile, api_key, caller) =
            (self.permissions.profile(&access).await?, access.caller.is_api_key(), access.caller);
        let (name, department) = (profile.name().cloned(), profile.department().cloned());
        Ok(Me { space: caller.space, user: caller.user, role: caller.role, name, department, api_key })
    }

    async fn reader(&self) -> &RecordReader {
        self.engine.outage.until_restored().await;
        &self.engine.reader
    }

    /// The records that the filters select, online or not.
    async fn roster(&self, access: &Access, who: &Who, room: Option<&RoomId>) -> Result<Vec<(UserId, Arc<Record>)>> {
        access.caller.may_see(&room.cloned().map_or(Scope::All, Scope::Room))?;
        check_filters(&access.caller, who)?;
        let mut roster = self.reader().await.store.roster(&access.space.id).await?;
        roster.retain(|(user, record)| {
            who.includes(&access.space, user, &record.profile)
                && room.is_none_or(|room| record.is_seen_in(room, access.caller.sight()))
        });
        Ok(roster)
    }
}

fn check_filters(caller: &Caller, who: &Who) -> Result<(), Forbidden> {
    if who.department.is_some() || who.position.is_some() { caller.may_filter_by_details() } else { Ok(()) }
}
