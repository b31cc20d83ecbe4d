//! Lists and changes spaces.

use std::sync::Arc;

use jiff::{civil::Date, tz::TimeZone};
use serde::Deserialize;
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::{
    common::{
        edits::{given_label, given_map, update},
        error::{Error, Result, Submitted},
        paging::{List, Paging},
        signals::Signals,
    },
    space_policy::{PresenceEdit, RetentionEdit, edit_policy},
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Capacity, EditMode, Key, Network, Origin, Site, Space, SpaceId, Text},
    fault::{Code, Fault},
    history::{DaysEdit, History, Job},
    presence::Input,
    time::Calendar,
    work_pools::{WorkPool, to_the_end},
};

/// Each of a site's requests is compared with all of them.
const MOST_IGNORED_ADDRESSES: usize = 100;

#[derive(Deserialize, ToSchema)]
pub struct SpaceEdit {
    #[serde(default, with = "double_option")]
    name: Option<Option<Text>>,
    /// Null restores `presence.timezone`.
    #[serde(default, with = "double_option")]
    timezone: Option<Option<String>>,
    /// A date that is over. No total on or before it can change. Null lifts the lock.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<String>, format = Date)]
    locked_through: Option<Option<Date>>,
    #[serde(default, with = "double_option")]
    public_availability: Option<Option<bool>>,
    #[serde(default, with = "double_option")]
    visitors: Option<Option<SiteEdit>>,
    #[serde(default, with = "double_option")]
    presence: Option<Option<PresenceEdit>>,
    #[serde(default, with = "double_option")]
    retention: Option<Option<RetentionEdit>>,
    /// With false, no hours, sessions or addresses are stored of users who come online from now on.
    #[serde(default, with = "double_option")]
    history: Option<Option<bool>>,
    /// It replaces the whole of the stored one.
    #[serde(default, deserialize_with = "given_map")]
    capacity: Option<Option<Capacity>>,
}

#[derive(Deserialize, ToSchema)]
pub struct SiteEdit {
    #[serde(default, with = "double_option")]
    enabled: Option<Option<bool>>,
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<Vec<String>>)]
    origins: Option<Option<Vec<Origin>>>,
    #[serde(default, with = "double_option")]
    public_counts: Option<Option<bool>>,
    /// Up to 100 addresses or networks, such as `192.0.2.7` or `2001:db8::/48`. It replaces the whole of the stored list.
    #[serde(default, with = "double_option")]
    #[schema(value_type = Option<Vec<String>>)]
    ignored_addresses: Option<Option<Vec<Network>>>,
}

impl SiteEdit {
    fn check(&self) -> Result<()> {
        if let Some(index) = self.origins.iter().flatten().flatten().position(Origin::has_stray_mark) {
            return Err(Error::Invalid(format!("visitors.origins[{index}]: it has a mark that no host has")));
        }
        if self.ignored_addresses.iter().flatten().flatten().count() > MOST_IGNORED_ADDRESSES {
            let what = format!("it may have {MOST_IGNORED_ADDRESSES} entries; a network such as 192.0.2.0/24 is one");
            let fault = Fault::in_field(Code::TooMany, "visitors.ignored_addresses", what);
            return Err(fault.limit(MOST_IGNORED_ADDRESSES as u64).into());
        }
        Ok(())
    }

    fn applied_to(self, mut site: Site) -> Site {
        update(&mut site.enabled, self.enabled.map(Option::unwrap_or_default));
        update(&mut site.origins, self.origins.map(Option::unwrap_or_default));
        update(&mut site.public_counts, self.public_counts.map(Option::unwrap_or_default));
        update(&mut site.ignored_addresses, self.ignored_addresses.map(Option::unwrap_or_default));
        site
    }
}

#[derive(Clone)]
pub struct SpaceService {
    pub history: Arc<History>,
    pub engine: Arc<Engine>,
    pub signals: Signals,
    pub long_writes: WorkPool,
    pub default_zone: TimeZone,
}

impl SpaceService {
    /// A token sees only its own space.
    pub async fn list(&self, access: &Access, paging: &Paging) -> Result<List<Space>> {
        access.caller.may_read_settings()?;
        if !access.caller.is_api_key() {
            return paging.slice([Space::clone(&access.space)], |space| &space.id);
        }
        let page = paging.page()?;
        Ok(List::of(self.history.spaces(&page).await?, &page, |last| last.id.clone()))
    }

    pub async fn get(&self, access: &Access, id: &SpaceId) -> Result<Space> {
        access.caller.may_read_settings()?;
        access.caller.may_name_space(id)?;
        match self.history.space(id).await? {
            Some(space) => Ok(space),
            // The caller's token is creating it.
            None if !access.caller.is_api_key() => Ok(Space::clone(&access.space)),
            None => Err(Error::not_found("space", id)),
        }
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &SpaceId,
        mode: EditMode,
        edit: Submitted<SpaceEdit>,
    ) -> Result<Space> {
        access.caller.may_administer()?;
        access.caller.may_name_space(id)?;
        let SpaceEdit {
            name,
            timezone,
            locked_through,
            public_availability,
            visitors,
            presence,
            retention,
            history,
            capacity,
        } = edit?;
        let name = given_label("name", name)?;
        visitors.iter().flatten().try_for_each(SiteEdit::check)?;
        // A token's own space exists, as `get` says, even if it is not stored yet.
        let mode =
            if mode == EditMode::OnlyChange && !access.caller.is_api_key() { EditMode::CreateOrChange } else { mode };
        let calendar = timezone.map(|zone| self.calendar(zone.as_deref())).transpose()?;
        let (edits_policy, usual) = (presence.is_some() || history.is_some(), self.engine.timings.clone());
        let edit = move |space: &mut Space| {
            update(&mut space.name, name);
            update(&mut space.public_availability, public_availability.map(Option::unwrap_or_default));
            let site = visitors.map(|edit| edit.map(|edit| edit.applied_to(space.site.clone())).unwrap_or_default());
            update(&mut space.site, site);
            let retention = retention.map(|edit| edit.map(|edit| edit.applied_to(space.retention)).unwrap_or_default());
            update(&mut space.retention, retention);
            update(&mut space.capacity, capacity.map(Option::unwrap_or_default));
            edit_policy(space, presence, history, &usual)
        };
        // Held until the change is done, so that one caller cannot queue any number of them.
        let rebuilds = calendar.is_some() || locked_through.is_some();
        let place = rebuilds.then(|| self.long_writes.reserve_for(access.caller.owner())).transpose()?;
        if locked_through.is_some() {
            // A day must not be locked while changes to it wait in the queue.
            self.engine.persistence.flush().await?;
        }
        let (service, id, by) = (self.clone(), id.clone(), access.actor());
        to_the_end(async move {
            let _place = place;
            let (space, jobs) =
                service.history.edit_space(&id, mode, edit, DaysEdit { calendar, locked_through }, &by).await?;
            service.signals.space_changed(&id).await?;
            if edits_policy {
                service.hand_out_policy(&space).await?;
            }
            for job in jobs {
                service.finish_rebuild(&job).await.map_err(Error::unfinished)?;
            }
            Ok(space)
        })
        .await
    }

    /// Gives the policy to everyone who is online. The others get it when they come.
    async fn hand_out_policy(&self, Space { id, policy, .. }: &Space) -> Result<()> {
        let Some(policy) = policy else { return Ok(()) };
        let records = self.engine.store.records_of(id).await?.into_iter();
        let behind = records.filter(|(_, record)| record.is_online() && record.lacks_policy(policy));
        let task = |(user, _)| (Key { space: id.clone(), user }, Task::Amend(Input::Policy(policy.clone())));
        Ok(self.engine.each(behind.map(task)).await?)
    }

    /// It can be repeated, on any node.
    pub(super) async fn finish_rebuild(&self, job: &Job) -> Result<()> {
        self.history.wait_for_turn(job).await?;
        let (history, own_job) = (self.history.clone(), job.clone());
        self.long_writes.reserve()?.run(async move || history.rebuild_days(&own_job).await).await??;
        self.signals.space_changed(&job.space).await
    }

    fn calendar(&self, zone: Option<&str>) -> Result<Calendar> {
        let calendar = zone.map_or_else(|| Ok(Calendar(self.default_zone.clone())), Calendar::named);
        calendar.map_err(|error| Error::Invalid(format!("timezone: {error}")))
    }
}
