//! Says who is here now.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{
    error::{Error, Result},
    online_pages::OnlineUsers,
    paging::{List, Paging},
    permissions::{Permissions, Who},
    search::Search,
};
use crate::{
    actors::user::Engine,
    auth::{Access, Caller, Forbidden},
    directory::{ChannelId, DepartmentId, KeyScope, Role, RoomId, SpaceId, StatusId, Text, UserId},
    history::{History, SpaceCache},
    live::SharedRoster,
    presence::{
        Counts, Presence, Record, Scope, ShownCounts, ShownPresence, Sight, State,
        roster::{Member, Need},
    },
    visitors::Visitors,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    state: Option<State>,
    status: Option<StatusId>,
    available: Option<bool>,
    /// Words that are each a part of the id or name, in any order. Case and accents are ignored.
    q: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ForWork {
    /// Count as available only those who are below their capacity in this channel.
    channel: Option<ChannelId>,
    /// Comma-separated. Count as available only those who have them all.
    skills: Option<String>,
}

impl ForWork {
    fn need(self) -> Result<Option<Need>> {
        let skills =
            self.skills.unwrap_or_default().parse().map_err(|error| Error::Malformed(format!("skills: {error}")))?;
        Ok(Some(Need { channel: self.channel, skills }).filter(|need| *need != Need::default()))
    }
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
    /// Null for a key.
    user: Option<UserId>,
    /// Null for a key with scopes.
    role: Option<Role>,
    /// Null except for such a key.
    scopes: Option<BTreeSet<KeyScope>>,
    /// Those that a supervisor oversees, each with the departments below it.
    departments: Vec<DepartmentId>,
    name: Option<Text>,
    department: Option<DepartmentId>,
    api_key: bool,
}

#[derive(Clone)]
pub struct OnlineService {
    pub engine: Arc<Engine>,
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
        for_work: ForWork,
        paging: &Paging,
    ) -> Result<List<ShownPresence>> {
        let need = for_work.need()?;
        if wanted.status.is_some() || wanted.available.is_some() || need.is_some() {
            access.caller.may_filter_by_details()?;
        }
        let is_available =
            |record: &Record| record.is_available() && need.iter().all(|need| need.fits(&access.space, record));
        let (sight, search) = (access.caller.sight(), wanted.q.as_deref().map(Search::new));
        let sight_of = |user: &UserId| access.caller.sight_of(user);
        let is_wanted = |(user, record): &Member| {
            let sight = sight_of(user);
            let names = record.profile.name().map(|name| &**name).into_iter().chain([&**user]);
            record.state(sight) != State::Offline
                && wanted.state.is_none_or(|state| record.state(sight) == state)
                && wanted.status.as_ref().is_none_or(|status| record.status() == status)
                && wanted.available.is_none_or(|wanted| is_available(record) == wanted)
                && search.as_ref().is_none_or(|search| search.matches(names))
        };
        let (roster, space) = (&*self.roster_for(access, who, room).await?, &access.space);
        let (selection, only_available) = (who.in_room(room), wanted.available == Some(true));
        let page = OnlineUsers { roster, space, selection, only_available }.page(paging, is_wanted).await?;
        let shown = |presence: Presence, record: &Record| match is_available(record) {
            true => presence.shown(sight),
            false => Presence { available: false, available_since: None, ..presence }.shown(sight),
        };
        let Some(room) = room else {
            return Ok(page.map(|(user, record)| shown(record.presence(&user, sight_of(&user)), &record)));
        };
        let mut metas = self.engine.store.metas(&space.id, room, &page.items).await?.into_iter();
        let now = self.engine.clock.now();
        Ok(page.map(|(user, record)| {
            shown(record.presence_in(&user, sight_of(&user), room, metas.next().as_ref(), now), &record)
        }))
    }

    pub async fn counts(
        &self,
        access: &Access,
        who: &Who,
        room: Option<&RoomId>,
        for_work: ForWork,
    ) -> Result<ShownCounts> {
        let need = for_work.need()?;
        if need.is_some() {
            access.caller.may_filter_by_details()?;
        }
        let (roster, sight) = (self.roster_for(access, who, room).await?, access.caller.sight());
        let counts = roster.ask(|roster| {
            let counts = roster.counts(&access.space, who.in_room(room), sight);
            let free = need.map(|need| roster.free_users(&access.space, who.in_room(room), &need).count());
            Counts { available: free.unwrap_or(counts.available), ..counts }
        });
        let visitors = if room.is_none() { self.visitors.online_now(&access.space).await? } else { 0 };
        Ok(Counts { visitors, ..counts }.shown(sight))
    }

    /// Whether anyone can take work. `access` need not be good if the space has `public_availability`.
    pub async fn is_anyone_available(
        &self,
        access: Result<Access>,
        space: Option<SpaceId>,
        who: &Who,
        for_work: ForWork,
    ) -> Result<bool> {
        let id = space.or_else(|| Some(access.as_ref().ok()?.space.id.clone())).unwrap_or_default();
        let space = self.spaces.find(&id).await.ok().flatten().unwrap_or_else(|| self.history.new_space(&id).into());
        // The public learns whether anyone is there, but not who.
        if !space.public_availability || who.user.is_some() {
            access?.caller.may_see_space()?;
        }
        let need = for_work.need()?;
        Ok(self.roster(&id).await?.ask(|roster| match &need {
            Some(need) => roster.has_free_user(&space, who.in_room(None), need),
            None => roster.counts(&space, who.in_room(None), Sight::Full).available > 0,
        }))
    }

    /// The rooms in `names`, which is comma-separated, or else all that have anyone in them and that the caller may enter.
    pub async fn rooms(&self, access: &Access, who: &Who, names: Option<&str>, paging: &Paging) -> Result<List<Room>> {
        let Access { caller, space, .. } = access;
        caller.may_list_rooms()?;
        check_filters(caller, who)?;
        let mut named = BTreeSet::<RoomId>::new();
        for name in names.iter().flat_map(|names| names.split(',')) {
            let room = name.parse().map_err(|error| Error::Malformed(format!("names: {error}")))?;
            caller.may_enter(&room)?;
            named.insert(room);
        }
        let (roster, page) = (self.roster(&space.id).await?, paging.page::<RoomId>()?);
        let (mut rooms, mut after) = (Vec::new(), page.after.clone());
        while rooms.len() < page.limit {
            let next = match names {
                Some(_) => named.iter().find(|room| Some(*room) > after.as_ref()).cloned(),
                None => roster
                    .ask(|roster| roster.rooms(after.as_ref()).find(|room| caller.may_enter(room).is_ok()).cloned()),
            };
            let Some(room) = next else { break };
            let users = roster.ask(|roster| roster.counts(space, who.in_room(Some(&room)), caller.sight())).users;
            rooms.extend((users > 0 || names.is_some()).then(|| Room { room: room.clone(), users }));
            after = Some(room);
        }
        Ok(List::of(rooms, &page, |listed| listed.room.clone()))
    }

    pub async fn presence(&self, access: &Access, user: &UserId) -> Result<Presence> {
        if !access.caller.is(user) {
            access.caller.may_see_space()?;
        }
        self.engine.outage.until_restored().await;
        let sight = access.caller.sight_of(user);
        Ok(self.engine.reader.record(&access.space.id, user).await?.presence(user, sight))
    }

    pub async fn me(&self, access: Access) -> Result<Me> {
        let (profile, departments) =
            (self.permissions.profile(&access).await?, self.permissions.supervised(&access).await?);
        let (api_key, scopes) = (access.caller.is_api_key(), access.caller.key().map(|key| key.scopes.clone()));
        let (role, caller) = (scopes.is_none().then_some(access.caller.role), access.caller);
        let (name, department) = (profile.name().cloned(), profile.department().cloned());
        Ok(Me { space: caller.space, user: caller.user, role, scopes, departments, name, department, api_key })
    }

    async fn roster(&self, space: &SpaceId) -> Result<Arc<SharedRoster>> {
        self.engine.outage.until_restored().await;
        Ok(self.engine.rosters.current(space).await?)
    }

    /// The caller's roster, if they may ask this of it.
    async fn roster_for(&self, access: &Access, who: &Who, room: Option<&RoomId>) -> Result<Arc<SharedRoster>> {
        access.caller.may_see(&room.cloned().map_or(Scope::All, Scope::Room))?;
        check_filters(&access.caller, who)?;
        self.roster(&access.space.id).await
    }
}

fn check_filters(caller: &Caller, who: &Who) -> Result<(), Forbidden> {
    if who.department.is_some() || who.position.is_some() { caller.may_filter_by_details() } else { Ok(()) }
}
