//! What each role may do. REST routes and WebSocket frames use the same checks, so their permissions cannot differ.

use crate::{
    directory::{DepartmentId, Key, Role, RoomId, Space, SpaceId, UserId},
    presence::{Grants, Scope, Sight, TokenRole},
    shares::Owner,
    time::Time,
};

/// A token without `iat` is ordered by its `exp` minus this offset. Such tokens then sort by expiry among themselves,
/// and before every token that has an `iat`.
const NO_IAT_MS: i64 = 1 << 53;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(pub &'static str);

/// An authenticated caller. The API key is represented as an admin whose `user` is `None`.
#[derive(Clone, Debug)]
pub struct Caller {
    pub space: SpaceId,
    pub user: Option<UserId>,
    pub role: Role,
    pub grants: Grants,
    /// The token's `iat`. Compare it and `expires_at` with `Clock::wall`.
    pub issued_at: Option<Time>,
    pub expires_at: Time,
}

fn allow(allowed: bool, otherwise: &'static str) -> Result<(), Forbidden> {
    if allowed { Ok(()) } else { Err(Forbidden(otherwise)) }
}

impl Caller {
    pub fn is_api_key(&self) -> bool {
        self.user.is_none()
    }

    pub fn is(&self, user: &UserId) -> bool {
        self.user.as_ref() == Some(user)
    }

    /// Whose share of the node's limited places this caller uses.
    pub fn owner(&self) -> Owner {
        Owner { space: self.space.clone(), user: self.user.clone() }
    }

    pub fn sight(&self) -> Sight {
        match self.role {
            Role::Guest => Sight::Guest,
            Role::Member | Role::Viewer => Sight::Public,
            Role::Supervisor | Role::Admin => Sight::Full,
        }
    }

    /// Orders a user's tokens: a newer one has a higher number.
    pub(super) fn issued(&self) -> i64 {
        self.issued_at.map_or(self.expires_at.0 - NO_IAT_MS, |issued_at| issued_at.0)
    }

    /// For an admin's token, the lowest [`Self::issued`] of a token that replaces it, and is not merely used beside it.
    pub fn admin_until(&self) -> Option<i64> {
        let until = if self.issued_at.is_some() { self.expires_at.0 } else { self.issued().saturating_add(1) };
        (self.role == Role::Admin).then_some(until)
    }

    pub fn token_role(&self) -> TokenRole {
        TokenRole { role: self.role, issued: self.issued() }
    }

    /// Checks that the caller may go online, and returns the key of their record.
    pub fn may_be_present(&self) -> Result<Key, Forbidden> {
        let user = self.user.clone().filter(|_| self.role != Role::Viewer);
        let user = user.ok_or(Forbidden("a viewer or the API key can only observe"))?;
        Ok(Key { space: self.space.clone(), user })
    }

    pub fn may_name_space(&self, space: &SpaceId) -> Result<(), Forbidden> {
        allow(self.is_api_key() || self.space == *space, "a token works only in its own space")
    }

    pub fn may_see_space(&self) -> Result<(), Forbidden> {
        allow(self.role != Role::Guest, "a guest sees only the rooms that their token grants")
    }

    /// Filtering a room by something that a guest is not shown would reveal it.
    pub fn may_filter_by_details(&self) -> Result<(), Forbidden> {
        allow(self.role != Role::Guest, "a guest cannot filter by department, position, status or availability")
    }

    pub fn may_enter(&self, room: &RoomId) -> Result<(), Forbidden> {
        allow(self.grants.allows(room), "the token's `rooms` claim does not grant this room")
    }

    pub fn may_see(&self, scope: &Scope) -> Result<(), Forbidden> {
        scope.room().map_or_else(|| self.may_see_space(), |room| self.may_enter(room))
    }

    pub fn may_have_status(&self) -> Result<(), Forbidden> {
        allow(!matches!(self.role, Role::Guest | Role::Viewer), "a guest or viewer cannot set a status")
    }

    pub fn may_read_history(&self) -> Result<(), Forbidden> {
        allow(!matches!(self.role, Role::Guest | Role::Viewer), "a guest or viewer cannot read history")
    }

    /// Checks that the caller is an admin, or supervises another user. `supervised` is the department that the caller
    /// supervises, if any, and `theirs` is the other user's department.
    pub fn may_oversee(
        &self,
        space: &Space,
        supervised: Option<&DepartmentId>,
        theirs: Option<&DepartmentId>,
    ) -> Result<(), Forbidden> {
        let within = supervised.is_some_and(|top| space.is_within(theirs, top));
        allow(
            self.role == Role::Admin || within,
            "only an admin, or a supervisor of this user's department, may do that",
        )
    }

    pub fn may_act_on_admins(&self) -> Result<(), Forbidden> {
        allow(self.role == Role::Admin, "only an admin or the API key may do that to an admin")
    }

    pub fn may_see_alerts(&self) -> Result<(), Forbidden> {
        allow(matches!(self.role, Role::Supervisor | Role::Admin), "only supervisors and admins see alerts")
    }

    pub fn may_administer(&self) -> Result<(), Forbidden> {
        allow(self.role == Role::Admin, "only an admin or the API key may do that")
    }

    pub fn may_operate(&self) -> Result<(), Forbidden> {
        allow(self.is_api_key(), "only the API key may do that")
    }
}
