//! Which rows a query wants, and which of those its caller may see.

use sea_orm::{
    Condition, ExprTrait,
    sea_query::{DynIden, Expr, IntoIden},
};
use serde::{Deserialize, Serialize};

use super::department_set::DepartmentSet;
use crate::{
    directory::{PositionId, SpaceId, Text, UserId},
    presence::SpanKind,
    time::Time,
};

#[derive(Clone, Debug)]
pub struct Filter {
    pub space: SpaceId,
    pub user: Option<UserId>,
    /// A department and those below it.
    pub departments: Option<DepartmentSet>,
    pub position: Option<PositionId>,
    /// `None` for a caller who may see everything.
    pub reach: Option<Reach>,
}

/// What a restricted caller may see: their own time, and time recorded in the departments that they supervise.
#[derive(Clone, Debug)]
pub struct Reach {
    pub user: UserId,
    pub departments: DepartmentSet,
}

/// A request for one page of a list: up to `limit` rows that sort after the position `after`.
#[derive(Clone, Debug)]
pub struct Page<P> {
    pub after: Option<P>,
    pub limit: usize,
}

/// A position in a list that is ordered by start time, and then by id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ListPosition(pub(in crate::history) Time, pub(in crate::history) Text);

impl ListPosition {
    pub fn new(started_at: Time, id: impl ToString) -> Self {
        Self(started_at, id.to_string().as_str().into())
    }
}

impl Filter {
    pub fn all(space: SpaceId) -> Self {
        Self { space, user: None, departments: None, position: None, reach: None }
    }

    pub fn is_all(&self) -> bool {
        self.user.is_none() && self.departments.is_none() && self.position.is_none() && self.reach.is_none()
    }

    /// The only user whose rows can match, if the filter is that narrow.
    pub(in crate::history) fn only_user(&self) -> Option<&UserId> {
        let only_own = self.reach.as_ref().filter(|reach| reach.departments.is_empty());
        self.user.as_ref().or(only_own.map(|reach| &reach.user))
    }

    /// The SQL condition for the space and user alone, for a table that has `space` and `user` columns.
    pub(in crate::history) fn on_users(&self, table: impl IntoIden) -> Condition {
        self.on_ids(table.into_iden(), "user")
    }

    /// The whole filter, for a table that also has `department` and `position`.
    pub(in crate::history) fn on(&self, table: impl IntoIden) -> Condition {
        self.on_all(table.into_iden(), "user")
    }

    /// The whole filter, for the `users` table. It tests each user's current department and position.
    pub(in crate::history) fn on_directory(&self) -> Condition {
        self.on_all(rollcall_entity::user::Entity.into_iden(), "id")
    }

    /// The filter for a table that has no users. It leaves out [`Self::on_own_time_elsewhere`], and is of no use if
    /// there is an [`Self::only_user`].
    pub(super) fn on_units(&self, table: impl IntoIden) -> Condition {
        let table = table.into_iden();
        let supervised =
            self.reach.as_ref().map(|reach| reach.departments.includes(Expr::col((table.clone(), "department"))));
        Self { reach: None, ..self.clone() }.on(table).add_option(supervised)
    }

    /// A supervisor's own time outside the departments that they supervise.
    pub(super) fn on_own_time_elsewhere(&self, table: impl IntoIden) -> Option<Condition> {
        let (table, Reach { user, departments }) = (table.into_iden(), self.reach.as_ref()?);
        let elsewhere = departments.includes(Expr::col((table.clone(), "department"))).not();
        Some(Self { user: Some(user.clone()), reach: None, ..self.clone() }.on(table).add(elsewhere))
    }

    fn on_ids(&self, table: DynIden, user: &'static str) -> Condition {
        let only_own = self.reach.iter().filter(|reach| reach.departments.is_empty()).map(|reach| &reach.user);
        let users = self.user.iter().chain(only_own).map(|id| Expr::col((table.clone(), user)).eq(&**id));
        users.fold(Condition::all().add(Expr::col((table.clone(), "space")).eq(&*self.space)), Condition::add)
    }

    fn on_all(&self, table: DynIden, user: &'static str) -> Condition {
        let column = |name: &'static str| Expr::col((table.clone(), name));
        let within = |departments: &DepartmentSet| departments.includes(column("department"));
        self.on_ids(table.clone(), user)
            .add_option(self.departments.as_ref().map(within))
            .add_option(self.position.as_ref().map(|position| column("position").eq(&**position)))
            .add_option(self.reach.as_ref().map(|reach| column(user).eq(&*reach.user).or(within(&reach.departments))))
    }

    /// Whether the filter depends on department or position. Periods record neither, so their spans must be tested.
    pub(in crate::history) fn needs_spans(&self) -> bool {
        let supervises = self.reach.as_ref().is_some_and(|reach| !reach.departments.is_empty());
        supervises || self.departments.is_some() || self.position.is_some()
    }

    /// The same test as [`Self::on`], for a span in the filter's space.
    pub(in crate::history) fn admits(&self, user: &str, kind: &SpanKind) -> bool {
        self.matches(Some(user), kind.department.as_deref(), kind.position.as_deref())
    }

    /// The same test as [`Self::on`], for any row of the filter's space.
    pub(in crate::history) fn matches(
        &self,
        user: Option<&str>,
        department: Option<&str>,
        position: Option<&str>,
    ) -> bool {
        let within = |departments: &DepartmentSet| department.is_some_and(|id| departments.contains(id));
        self.user.as_deref().is_none_or(|wanted| user == Some(wanted))
            && self.departments.as_ref().is_none_or(within)
            && self.position.as_deref().is_none_or(|wanted| position == Some(wanted))
            && self.reach.as_ref().is_none_or(|reach| user == Some(&*reach.user) || within(&reach.departments))
    }
}
