//! The time zones of a space's departments, and the instants at which a date ends in them.

use std::{collections::BTreeSet, sync::Arc};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::ids::DepartmentId;
use crate::time::{Calendar, Time};

/// A value for each of some departments, of which many share one. Its JSON form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ByDepartment<T>(Arc<Vec<(T, BTreeSet<DepartmentId>)>>);

/// The zone of each department that has or inherits one. The others follow the space's.
pub type Zones = ByDepartment<Calendar>;

impl<T> ByDepartment<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, department: Option<&DepartmentId>) -> Option<&T> {
        let department = department?;
        self.0.iter().find(|(_, departments)| departments.contains(department)).map(|(value, _)| value)
    }

    /// Each value once.
    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().map(|(value, _)| value)
    }

    pub fn departments(&self) -> impl Iterator<Item = &DepartmentId> {
        self.0.iter().flat_map(|(_, departments)| departments)
    }
}

impl<T> Default for ByDepartment<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

/// The result does not depend on the order of the items.
impl<T: PartialEq> FromIterator<(DepartmentId, T)> for ByDepartment<T> {
    fn from_iter<I: IntoIterator<Item = (DepartmentId, T)>>(items: I) -> Self {
        let mut groups = Vec::<(T, BTreeSet<_>)>::new();
        for (department, value) in items {
            match groups.iter_mut().find(|(known, _)| *known == value) {
                Some((_, departments)) => _ = departments.insert(department),
                None => groups.push((value, [department].into())),
            }
        }
        groups.sort_unstable_by(|(_, one), (_, other)| one.first().cmp(&other.first()));
        Self(groups.into())
    }
}

/// The instant at which some days end, which depends on the department's zone. Its JSON form is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    /// For the departments that are not among `others`, and for time in none.
    #[serde(rename = "until")]
    pub usual: Time,
    #[serde(default, skip_serializing_if = "ByDepartment::is_empty")]
    pub others: ByDepartment<Time>,
}

impl Cutoff {
    pub fn at_end_of(date: Date, calendar: &Calendar, zones: &Zones) -> Self {
        let ends = zones.0.iter().map(|(calendar, departments)| (calendar.end_of(date), departments.clone()));
        Self { usual: calendar.end_of(date), others: ByDepartment(Arc::new(ends.collect())) }
    }

    pub fn of(&self, department: Option<&DepartmentId>) -> Time {
        self.others.get(department).copied().unwrap_or(self.usual)
    }

    pub fn earliest(&self) -> Time {
        self.others.values().copied().fold(self.usual, Time::min)
    }

    pub fn latest(&self) -> Time {
        self.others.values().copied().fold(self.usual, Time::max)
    }

    /// For each department, the later of the two.
    pub fn or_later(&self, other: &Self) -> Self {
        let departments = self.others.departments().chain(other.others.departments());
        let others = departments.map(|id| (id.clone(), self.of(Some(id)).max(other.of(Some(id)))));
        Self { usual: self.usual.max(other.usual), others: others.collect() }
    }
}
