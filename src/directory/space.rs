//! A space: one tenant, with its settings, statuses, department tree and barred users.

use std::collections::BTreeMap;

use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ids::{DepartmentId, SpaceId, StatusId, Text, UserId},
    origin::Origin,
    status::Status,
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
    pub public_availability: bool,
    pub site: Site,
    pub statuses: Vec<Status>,
    /// The days before this date are *sealed*: retention has deleted their spans, so their totals are never recomputed.
    pub sealed_before: Date,
    /// The instant at which the sealed days end. If the time zone has changed since, this is not the midnight that
    /// begins `sealed_before`.
    pub sealed_at: Time,
    /// Retention has deleted the sessions that ended before this time, so earlier days keep their stored session
    /// counts.
    pub sessions_since: Time,
    pub departments: BTreeMap<DepartmentId, Department>,
    /// Users whose tokens were revoked, each with the time after which a token must have been issued to be accepted. It
    /// is `Time::NEVER` for a disabled user.
    pub barred: BTreeMap<UserId, Time>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Department {
    pub name: Option<Text>,
    pub parent: Option<DepartmentId>,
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
}

impl Space {
    pub fn new(id: SpaceId, timezone: TimeZone) -> Self {
        Self {
            id,
            name: None,
            calendar: Calendar(timezone),
            public_availability: false,
            site: Site::default(),
            statuses: Status::defaults(),
            sealed_before: NOTHING_SEALED,
            sealed_at: Time::default(),
            sessions_since: Time::default(),
            departments: BTreeMap::new(),
            barred: BTreeMap::new(),
        }
    }

    pub fn timezone(&self) -> &str {
        self.calendar.0.iana_name().unwrap_or("UTC")
    }

    pub fn status(&self, id: &StatusId) -> Option<&Status> {
        self.statuses.iter().find(|status| status.id == *id)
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

    /// `top` and the departments below it.
    pub fn subtree(&self, top: &DepartmentId) -> Vec<DepartmentId> {
        let below = self.departments.keys().filter(|id| *id != top && self.is_within(Some(id), top));
        std::iter::once(top).chain(below).cloned().collect()
    }
}
