//! A space: one tenant, with its settings, statuses, department tree and barred users.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    net::IpAddr,
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ids::{ChannelId, DepartmentId, SpaceId, StatusId, Text, UserId},
    keys::ScopedKey,
    lock::Lock,
    network::Network,
    origin::Origin,
    policy::{Policy, SpaceRetention},
    status::{Status, is_usually_work},
    tombstones::Tombstones,
    work::Capacity,
    zones::{Cutoff, Zones},
};
use crate::time::{Calendar, Time};

/// The maximum depth of the department tree, which bounds the cost of finding a department's ancestors.
pub const DEPARTMENT_DEPTH: usize = 32;
/// The `sealed_before` of a new space: earlier than any real date, yet still storable as a `yyyymmdd` number.
const NOTHING_SEALED: Date = Date::constant(1, 1, 1);

#[derive(Clone, Debug)]
pub struct Space {
    pub id: SpaceId,
    pub name: Option<Text>,
    pub calendar: Calendar,
    /// Those in which the stored days are summed. A department's new zone gets here when its days have been rebuilt.
    pub zones: Zones,
    pub lock: Lock,
    pub rebuild: Option<Rebuild>,
    /// Whether an erasure of the space has begun, which bars all its users.
    pub erasing: bool,
    pub public_availability: bool,
    pub site: Site,
    /// `None` until an admin edits it.
    pub policy: Option<Arc<Policy>>,
    pub retention: SpaceRetention,
    /// For the users who have none of their own in a channel.
    pub capacity: Capacity,
    pub statuses: Vec<Status>,
    /// The days before this date are *sealed*: retention has deleted their spans, so their totals are never recomputed.
    pub sealed_before: Date,
    /// The instant at which the sealed days end. If the time zone has changed since, this is not the midnight that
    /// begins `sealed_before`.
    pub sealed_at: Cutoff,
    /// Retention has deleted the sessions that ended before this time, so earlier days keep their stored session
    /// counts.
    pub sessions_since: Time,
    pub departments: BTreeMap<DepartmentId, Department>,
    /// The parent that each deleted department had.
    pub former_parents: BTreeMap<DepartmentId, DepartmentId>,
    pub tombstones: Tombstones,
    /// Users whose tokens were revoked, each with the time after which a token must have been issued to be accepted. It
    /// is `Time::NEVER` for a disabled user.
    pub barred: BTreeMap<UserId, Time>,
    /// By their hashes.
    pub keys: BTreeMap<String, Arc<ScopedKey>>,
}

/// A change of a time zone or of the lock that is under way.
#[derive(Clone, Debug)]
pub struct Rebuild {
    pub calendar: Calendar,
    pub zones: Zones,
    pub lock: Lock,
    /// The new zones and lock apply to this user, and to those whose ids sort before it.
    pub done_through: UserId,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Department {
    pub name: Option<Text>,
    pub parent: Option<DepartmentId>,
    /// Its own, which those below it inherit.
    pub timezone: Option<Calendar>,
}

/// How a space treats visitors. Its JSON form is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Site {
    pub enabled: bool,
    /// The origins whose pages may report visits. Any, if empty.
    #[schema(value_type = Vec<String>)]
    pub origins: Vec<Origin>,
    /// Whether anyone may learn how many visitors are online.
    pub public_counts: bool,
    /// Addresses and networks whose visits are not counted, such as the owner's office.
    #[schema(value_type = Vec<String>)]
    pub ignored_addresses: Vec<Network>,
}

impl Site {
    pub fn ignores(&self, address: Option<IpAddr>) -> bool {
        address.is_some_and(|address| self.ignored_addresses.iter().any(|network| network.contains(&address)))
    }
}

impl Space {
    pub fn new(id: SpaceId, timezone: TimeZone) -> Self {
        Self {
            id,
            name: None,
            calendar: Calendar(timezone),
            zones: Zones::default(),
            lock: Lock::default(),
            rebuild: None,
            erasing: false,
            public_availability: false,
            site: Site::default(),
            policy: None,
            retention: SpaceRetention::default(),
            capacity: Capacity::default(),
            statuses: Status::defaults(),
            sealed_before: NOTHING_SEALED,
            sealed_at: Cutoff::default(),
            sessions_since: Time::default(),
            departments: BTreeMap::new(),
            former_parents: BTreeMap::new(),
            tombstones: Tombstones::default(),
            barred: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }

    pub fn timezone(&self) -> &str {
        self.calendar.name()
    }

    /// The days before this date are *fixed*: they are sealed or locked, and their totals are not recomputed.
    pub fn fixed_before(&self) -> Date {
        let after_lock = self.lock.through().and_then(|through| through.tomorrow().ok());
        after_lock.into_iter().fold(self.sealed_before, Date::max)
    }

    /// The instant at which a department's fixed days end.
    pub fn fixed_at(&self, department: Option<&DepartmentId>) -> Time {
        self.sealed_at.of(department).max(self.lock.end().of(department))
    }

    /// Every department's fixed days end within these times.
    pub fn fixed_between(&self) -> RangeInclusive<Time> {
        let (sealed, locked) = (&self.sealed_at, self.lock.end());
        sealed.earliest().max(locked.earliest())..=sealed.latest().max(locked.latest())
    }

    /// The lock as it would be with another last date.
    pub fn lock_through(&self, through: Option<Date>) -> Lock {
        self.lock.moved_to(through, &self.calendar, &self.zones)
    }

    /// When a stored day begins. A locked one may have been summed in earlier zones.
    pub fn start_of_stored(&self, date: Date) -> Cutoff {
        self.lock_through(date.yesterday().ok()).end().clone()
    }

    /// The date under which a department's time is reported, whatever zones it has had since that was locked.
    pub fn date_of(&self, department: Option<&DepartmentId>, at: Time) -> Date {
        self.lock.date_of(department, at, self.calendar_of(department))
    }

    /// The zone by which a department's time is divided into days.
    pub fn calendar_of(&self, department: Option<&DepartmentId>) -> &Calendar {
        self.zones.get(department).unwrap_or(&self.calendar)
    }

    /// The space's zone, and those of its departments.
    pub fn calendars(&self) -> impl Iterator<Item = &Calendar> + Clone {
        std::iter::once(&self.calendar).chain(self.zones.values())
    }

    /// The date at this time, in the zone where it is earliest.
    pub fn earliest_date(&self, time: Time) -> Date {
        self.calendars().map(|calendar| calendar.date_of(time)).fold(Date::MAX, Date::min)
    }

    /// The time in which it is one of these dates in any of the zones.
    pub fn times_of(&self, dates: &RangeInclusive<Date>) -> Range<Time> {
        let start = self.calendars().map(|calendar| calendar.start_of(*dates.start())).fold(Time::NEVER, Time::min);
        start..self.calendars().map(|calendar| calendar.end_of(*dates.end())).fold(start, Time::max)
    }

    /// The zones once `top` and the departments below it have those that the tree gives them. A deleted department
    /// keeps its zone, and so its totals.
    pub fn zones_following(&self, top: &DepartmentId) -> Zones {
        let zone = |id: &DepartmentId| match self.departments.contains_key(id) && self.is_within(Some(id), top) {
            true => self.lineage(id).find_map(|above| self.departments.get(above)?.timezone.clone()),
            false => self.zones.get(Some(id)).cloned(),
        };
        let all = self.departments.keys().chain(self.zones.departments());
        all.filter_map(|id| Some((id.clone(), zone(id)?))).collect()
    }

    /// Whether a rebuild is under way, and has reached this user.
    pub fn is_rebuilt(&self, user: &UserId) -> bool {
        self.rebuild.as_ref().is_some_and(|rebuild| *user <= rebuild.done_through)
    }

    /// The space, with the zones and the fixed days that apply to this user's stored days. An anonymous user has no
    /// spans, so all their days are sealed.
    pub fn for_user(&self, user: &UserId) -> Cow<'_, Self> {
        match self.rebuild.as_ref().filter(|_| self.is_rebuilt(user)) {
            _ if user.is_anonymous() => {
                let sealed_at = Cutoff { usual: Time::NEVER, ..Cutoff::default() };
                Cow::Owned(Self { sealed_before: Date::MAX, sealed_at, ..self.clone() })
            }
            Some(rebuild) => {
                let Rebuild { calendar, zones, lock, .. } = rebuild.clone();
                Cow::Owned(Self { calendar, zones, lock, rebuild: None, ..self.clone() })
            }
            None => Cow::Borrowed(self),
        }
    }

    /// The capacity of the users who have none of their own in this channel.
    pub fn usual_capacity(&self, channel: &ChannelId) -> u32 {
        self.capacity.of(channel).unwrap_or(1)
    }

    pub fn status(&self, id: &StatusId) -> Option<&Status> {
        self.statuses.iter().find(|status| status.id == *id)
    }

    /// By its id or its label, in any case.
    pub fn status_named(&self, name: &str) -> Option<&Status> {
        let is_it = |text: &str| text.to_lowercase() == name.to_lowercase();
        let exact = self.statuses.iter().find(|status| *status.id == *name);
        exact.or_else(|| self.statuses.iter().find(|status| is_it(&status.id) || is_it(&status.label)))
    }

    /// Also for a status that has been deleted.
    pub fn is_work(&self, id: &StatusId) -> bool {
        self.status(id).map_or_else(|| is_usually_work(id), |status| status.is_work)
    }

    /// The time in those of these statuses that are work.
    pub fn worked_ms(&self, status_ms: &BTreeMap<StatusId, i64>) -> i64 {
        status_ms.iter().filter(|(status, _)| self.is_work(status)).map(|(_, ms)| ms).sum()
    }

    /// The time after which a user's token must have been issued, if they are disabled, revoked or erased.
    pub fn barred_until(&self, user: &UserId) -> Option<Time> {
        let erased_at = self.tombstones.of(&self.id, user).map(|tombstone| tombstone.erased_at);
        self.barred.get(user).copied().max(erased_at).max((self.erasing || user.is_anonymous()).then_some(Time::NEVER))
    }

    pub fn is_disabled(&self, user: &UserId) -> bool {
        self.barred.get(user) == Some(&Time::NEVER)
    }

    /// The department, followed by its ancestors up to the root.
    pub fn lineage<'a>(&'a self, department: &'a DepartmentId) -> impl Iterator<Item = &'a DepartmentId> {
        std::iter::successors(Some(department), |id| self.departments.get(*id)?.parent.as_ref())
            .take(DEPARTMENT_DEPTH + 1)
    }

    /// Whether `department` is `top` or lies below it.
    pub fn is_within(&self, department: Option<&DepartmentId>, top: &DepartmentId) -> bool {
        department.is_some_and(|department| self.lineage(department).any(|id| id == top))
    }

    fn last_parent(&self, id: &DepartmentId) -> Option<&DepartmentId> {
        self.departments.get(id).and_then(|department| department.parent.as_ref()).or(self.former_parents.get(id))
    }

    /// `top` and the departments whose history counts under it: those below it, and those that were when they were
    /// deleted.
    pub fn subtree(&self, top: &DepartmentId) -> Vec<DepartmentId> {
        // Deleted departments do not count towards the tree's depth, so their chains can be longer.
        let longest = DEPARTMENT_DEPTH + self.former_parents.len() + 1;
        let deleted = self.former_parents.keys().filter(|id| !self.departments.contains_key(*id));
        let is_below = |id: &&DepartmentId| {
            *id != top
                && std::iter::successors(Some(*id), |id| self.last_parent(id)).take(longest).any(|above| above == top)
        };
        std::iter::once(top).chain(self.departments.keys().chain(deleted).filter(is_below)).cloned().collect()
    }
}
