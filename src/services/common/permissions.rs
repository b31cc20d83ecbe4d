//! The permissions that depend on who is in which department. Those that depend only on a role are on `Caller`.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use utoipa::IntoParams;

use super::error::Result;
use crate::{
    auth::Access,
    directory::{DepartmentId, PositionId, Profile, Role, RoomId, UserId},
    history::{Filter, History, Reach},
    live::RecordReader,
    presence::{Record, roster::Selection},
};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Who {
    pub user: Option<UserId>,
    /// With the departments below it.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

impl Who {
    pub fn in_room<'a>(&'a self, room: Option<&'a RoomId>) -> Selection<'a> {
        Selection {
            user: self.user.as_ref(),
            department: self.department.as_ref(),
            position: self.position.as_ref(),
            room,
        }
    }
}

#[derive(Clone)]
pub struct Permissions {
    pub reader: RecordReader,
    pub history: Arc<History>,
}

impl Permissions {
    /// The caller's own profile: the directory's, with blanks filled from the token.
    pub async fn profile(&self, access: &Access) -> Result<Profile> {
        let Some(user) = &access.caller.user else { return Ok(Profile::default()) };
        let mut profile = self.reader.record(&access.space.id, user).await?.profile.clone();
        profile.absorb(&access.claims, self.reader.clock.now());
        Ok(profile)
    }

    /// For reading about another user.
    pub async fn may_oversee(&self, access: &Access, user: &UserId) -> Result<()> {
        let (supervised, record) = (self.supervised(access).await?, self.reader.record(&access.space.id, user).await?);
        Ok(access.caller.may_oversee(&access.space, &supervised, record.profile.department())?)
    }

    /// For one correction, assignment or shift of `user`, who was in the department `then`. They reach it themselves, and so
    /// does whoever oversees that department or oversees them now.
    pub async fn may_reach(&self, access: &Access, user: &UserId, then: Option<&DepartmentId>) -> Result<()> {
        let (Access { caller, space, .. }, supervised) = (access, self.supervised(access).await?);
        if caller.is(user) || caller.may_oversee(space, &supervised, then).is_ok() {
            return Ok(());
        }
        let record = self.reader.record(&space.id, user).await?;
        Ok(caller.may_oversee(space, &supervised, record.profile.department())?)
    }

    /// For setting a status or disconnecting, which returns the user's record. A supervisor reads the hours of an admin in
    /// their department, but cannot act on them.
    pub async fn may_act_on(&self, access: &Access, user: &UserId) -> Result<Arc<Record>> {
        let (supervised, record) = (self.supervised(access).await?, self.reader.record(&access.space.id, user).await?);
        access.caller.may_act_on(&access.space, &supervised, record.profile.department())?;
        if record.is_admin() {
            access.caller.may_act_on_admins()?;
        }
        Ok(record)
    }

    /// Selects the history that is asked for, within what the caller may read. Naming a user beyond that is refused.
    pub async fn filter(&self, access: &Access, who: Who) -> Result<Filter> {
        access.caller.may_read_history()?;
        self.within_reach(access, who).await
    }

    /// As [`Self::filter`], for users' entries in the directory.
    pub async fn filter_of_users(&self, access: &Access, who: Who) -> Result<Filter> {
        access.caller.may_read_users()?;
        self.within_reach(access, who).await
    }

    /// As [`Self::filter`], for shifts.
    pub async fn filter_of_shifts(&self, access: &Access, who: Who) -> Result<Filter> {
        access.caller.may_read_shifts()?;
        self.within_reach(access, who).await
    }

    /// As [`Self::filter`], for assignments.
    pub async fn filter_of_assignments(&self, access: &Access, who: Who) -> Result<Filter> {
        access.caller.may_read_assignments()?;
        self.within_reach(access, who).await
    }

    async fn within_reach(&self, access: &Access, who: Who) -> Result<Filter> {
        let Access { caller, space, .. } = access;
        let supervised = self.supervised(access).await?;
        let departments = self.history.department_set(supervised.iter().flat_map(|top| space.subtree(top)).unique());
        let reach = caller.user.clone().filter(|_| !caller.reaches_everyone()).map(|user| Reach { user, departments });
        let filter = Filter { user: who.user, reach, ..Filter::all(space.id.clone()) };
        if let Some(user) = filter.user.as_ref().filter(|user| filter.reach.is_some() && !caller.is(user)) {
            // A supervisor may still read the time that someone spent in their department before moving away.
            if supervised.is_empty() || !self.history.has_time(&filter).await? {
                self.may_oversee(access, user).await?;
            }
        }
        let departments = who.department.map(|top| self.history.department_set(space.subtree(&top)));
        Ok(Filter { departments, position: who.position, ..filter })
    }

    /// The tops of the parts of the tree that the caller supervises.
    pub async fn supervised(&self, access: &Access) -> Result<Vec<DepartmentId>> {
        if access.caller.role != Role::Supervisor {
            return Ok(Vec::new());
        }
        let profile = self.profile(access).await?;
        Ok(profile.department().into_iter().chain(access.caller.further_departments()).unique().cloned().collect())
    }
}
