//! What each role, and each scope of a key, may do.
//! REST routes and WebSocket frames use the same checks, so their permissions cannot differ.

use std::sync::Arc;

use crate::{
    directory::{
        DepartmentId, Key,
        KeyScope::{self, Assignments, ReadHistory, ReadPresence, WriteDirectory, WritePresence},
        Role, RoomId, ScopedKey, Space, SpaceId, UserId,
    },
    presence::{Grants, Scope, Sight, TokenRole},
    shares::Owner,
    time::Time,
};

/// A token without `iat` is ordered by its `exp` minus this offset. Such tokens then sort by expiry among themselves,
/// and before every token that has an `iat`.
const NO_IAT_MS: i64 = 1 << 53;

const ONLY_ROOMS: &str = "a guest sees only the rooms that their token grants";
const ONLY_ADMINS: &str = "only an admin or the API key may do that";
const ONLY_SUPERVISORS: &str = "only an admin, or a supervisor of this user's department, may do that";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(pub &'static str);

/// What a caller has shown.
#[derive(Clone, Debug)]
pub enum Credential {
    /// With the departments that a supervisor oversees besides their own.
    Token(Option<Arc<[DepartmentId]>>),
    /// The one in the settings, which may do everything.
    ApiKey,
    Key(Arc<ScopedKey>),
}

/// An authenticated caller.
#[derive(Clone, Debug)]
pub struct Caller {
    pub space: SpaceId,
    pub credential: Credential,
    /// `None` unless the credential is a token.
    pub user: Option<UserId>,
    /// The API key is an admin. A key with scopes is a guest, so that it may do nothing that a scope does not allow.
    pub role: Role,
    pub grants: Grants,
    /// The token's `iat`. Compare it and `expires_at` with `Clock::wall`.
    pub issued_at: Option<Time>,
    pub expires_at: Time,
}

impl Caller {
    pub fn of_api_key(space: SpaceId) -> Self {
        let (credential, grants) = (Credential::ApiKey, Grants::everything());
        Self { space, credential, user: None, role: Role::Admin, grants, issued_at: None, expires_at: Time::NEVER }
    }

    pub fn of_key(space: SpaceId, key: Arc<ScopedKey>) -> Self {
        let grants = if key.scopes.contains(&ReadPresence) { Grants::everything() } else { Grants::default() };
        let expires_at = key.expires_at.unwrap_or(Time::NEVER);
        Self {
            space,
            credential: Credential::Key(key),
            user: None,
            role: Role::Guest,
            grants,
            issued_at: None,
            expires_at,
        }
    }

    pub fn is_api_key(&self) -> bool {
        matches!(self.credential, Credential::ApiKey)
    }

    pub fn key(&self) -> Option<&ScopedKey> {
        if let Credential::Key(key) = &self.credential { Some(key) } else { None }
    }

    pub fn is(&self, user: &UserId) -> bool {
        self.user.as_ref() == Some(user)
    }

    /// The departments that the token names, if it is a supervisor's.
    pub fn further_departments(&self) -> &[DepartmentId] {
        match &self.credential {
            Credential::Token(Some(departments)) if self.role == Role::Supervisor => departments,
            _ => &[],
        }
    }

    /// A token passes if `role_may`, and a key if it has one of `scopes`.
    fn allow(&self, role_may: bool, scopes: &[KeyScope], otherwise: &'static str) -> Result<(), Forbidden> {
        match self.key() {
            Some(key) if scopes.iter().any(|scope| key.scopes.contains(scope)) => Ok(()),
            Some(_) => Err(Forbidden(match scopes.first() {
                Some(ReadPresence) => "this key lacks the scope presence:read",
                Some(WritePresence) => "this key lacks the scope presence:write",
                Some(ReadHistory) => "this key lacks the scope history:read",
                Some(WriteDirectory) => "this key lacks the scope directory:write",
                Some(Assignments) => "this key lacks the scope assignments",
                None => "no scope of a key allows that",
            })),
            None if role_may => Ok(()),
            None => Err(Forbidden(otherwise)),
        }
    }

    fn is_among(&self, roles: &[Role]) -> bool {
        roles.contains(&self.role)
    }

    /// Whose share of the node's limited places this caller uses.
    pub fn owner(&self) -> Owner {
        Owner { space: self.space.clone(), user: self.user.clone() }
    }

    /// A user sees themselves as they are, even while they are invisible.
    pub fn sight_of(&self, user: &UserId) -> Sight {
        if self.is(user) { Sight::Full } else { self.sight() }
    }

    pub fn sight(&self) -> Sight {
        match self.role {
            _ if self.key().is_some() => Sight::Full,
            Role::Guest => Sight::Guest,
            Role::Member | Role::Viewer => Sight::Public,
            Role::Auditor | Role::Supervisor | Role::Admin => Sight::Full,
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
        let user = self.user.clone().filter(|_| !self.is_among(&[Role::Viewer, Role::Auditor]));
        let user = user.ok_or(Forbidden("a viewer, an auditor or a key can only observe"))?;
        Ok(Key { space: self.space.clone(), user })
    }

    pub fn may_name_space(&self, space: &SpaceId) -> Result<(), Forbidden> {
        let allowed = self.is_api_key() || self.space == *space;
        allowed.then_some(()).ok_or(Forbidden("a token or a key works only in its own space"))
    }

    /// For who is here now.
    pub fn may_see_space(&self) -> Result<(), Forbidden> {
        self.allow(self.role != Role::Guest, &[ReadPresence], ONLY_ROOMS)
    }

    /// For the space's settings and the statuses that it offers.
    pub fn may_read_settings(&self) -> Result<(), Forbidden> {
        self.allow(self.role != Role::Guest, &[ReadPresence, WritePresence, ReadHistory, WriteDirectory], ONLY_ROOMS)
    }

    /// For departments and positions.
    pub fn may_read_directory(&self) -> Result<(), Forbidden> {
        self.allow(self.role != Role::Guest, &[ReadHistory, WriteDirectory], ONLY_ROOMS)
    }

    /// For users' entries. [`Self::reaches_everyone`] says whose.
    pub fn may_read_users(&self) -> Result<(), Forbidden> {
        let role_may = !self.is_among(&[Role::Guest, Role::Viewer]);
        self.allow(role_may, &[ReadHistory, WriteDirectory], "a guest or viewer cannot read users' entries")
    }

    pub fn may_edit_directory(&self) -> Result<(), Forbidden> {
        self.allow(self.role == Role::Admin, &[WriteDirectory], ONLY_ADMINS)
    }

    /// Filtering a room by something that a guest is not shown would reveal it.
    pub fn may_filter_by_details(&self) -> Result<(), Forbidden> {
        let otherwise = "a guest cannot filter by department, position, status or availability";
        self.allow(self.role != Role::Guest, &[ReadPresence], otherwise)
    }

    pub fn may_enter(&self, room: &RoomId) -> Result<(), Forbidden> {
        self.allow(self.grants.allows(room), &[ReadPresence], "the token's `rooms` claim does not grant this room")
    }

    /// For the list of the rooms that the caller may enter.
    pub fn may_list_rooms(&self) -> Result<(), Forbidden> {
        self.allow(true, &[ReadPresence], "")
    }

    /// Whether the feed shows the caller the events of this room.
    pub fn sees_events_in(&self, room: &RoomId) -> bool {
        self.key().is_some() || self.grants.allows(room)
    }

    /// Whether the scope names the caller and nobody else.
    pub fn is_all_of(&self, scope: &Scope) -> bool {
        matches!(scope, Scope::Users(users) if users.len() == 1 && users.iter().all(|user| self.is(user)))
    }

    /// Even a guest may see themselves.
    pub fn may_see(&self, scope: &Scope) -> Result<(), Forbidden> {
        match scope {
            Scope::Room(room) => self.may_enter(room),
            _ if self.is_all_of(scope) => Ok(()),
            _ => self.may_see_space(),
        }
    }

    pub fn may_set_statuses(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Member, Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[WritePresence], "a guest, viewer or auditor cannot set a status")
    }

    /// For a status without `self_set`.
    pub fn may_set_reserved_statuses(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[WritePresence], "only a supervisor, an admin or a key may set this status")
    }

    /// [`Self::reaches_everyone`] says whose.
    pub fn may_read_shifts(&self) -> Result<(), Forbidden> {
        let role_may = !self.is_among(&[Role::Guest, Role::Viewer]);
        self.allow(role_may, &[ReadHistory, WriteDirectory], "a guest or viewer cannot read shifts")
    }

    /// [`Self::may_oversee`] then says whose.
    pub fn may_edit_shifts(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[WriteDirectory], "only supervisors and admins may change shifts")
    }

    /// For what the roster expects of people. [`Self::may_oversee`] then says of whom.
    pub fn may_see_adherence(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Auditor, Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[ReadPresence], "a member or viewer cannot see who keeps to their shift")
    }

    /// For asking for corrections and deciding them. [`Self::may_oversee`] then says whose.
    pub fn may_take_part_in_corrections(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Member, Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[], "a guest, viewer or auditor cannot correct hours")
    }

    pub fn may_hold_sessions(&self) -> Result<(), Forbidden> {
        self.allow(self.is_api_key(), &[WritePresence], "only a key may hold a session for a user")
    }

    pub fn may_assign(&self) -> Result<(), Forbidden> {
        self.allow(self.role == Role::Admin, &[Assignments], ONLY_ADMINS)
    }

    /// For accepting, declining and completing. Whose they may be is checked once the assignment is known.
    pub fn may_act_on_assignments(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Member, Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[Assignments], "a guest, viewer or auditor cannot act on assignments")
    }

    /// [`Self::reaches_everyone`] says whose.
    pub fn may_read_assignments(&self) -> Result<(), Forbidden> {
        let role_may = !self.is_among(&[Role::Guest, Role::Viewer]);
        self.allow(role_may, &[Assignments, ReadHistory], "a guest or viewer cannot read assignments")
    }

    /// Without [`Self::may_notify_anyone`], only to the departments that the caller supervises.
    pub fn may_send_notices(&self) -> Result<(), Forbidden> {
        let role_may = self.is_among(&[Role::Supervisor, Role::Admin]);
        self.allow(role_may, &[WritePresence], "only supervisors, admins and keys send notices")
    }

    pub fn may_notify_anyone(&self) -> Result<(), Forbidden> {
        let otherwise = "a supervisor sends notices only to their departments, and to users in them";
        self.allow(self.role == Role::Admin, &[WritePresence], otherwise)
    }

    pub fn may_read_history(&self) -> Result<(), Forbidden> {
        self.allow(
            !self.is_among(&[Role::Guest, Role::Viewer]),
            &[ReadHistory],
            "a guest or viewer cannot read history",
        )
    }

    /// Whether what the caller may read at all, they may read of every user.
    pub fn reaches_everyone(&self) -> bool {
        self.key().is_some() || self.is_among(&[Role::Auditor, Role::Admin])
    }

    /// Checks that the caller may set another user's status, or disconnect them. `supervised` are the departments that the
    /// caller supervises, and `theirs` is the other user's.
    pub fn may_act_on(
        &self,
        space: &Space,
        supervised: &[DepartmentId],
        theirs: Option<&DepartmentId>,
    ) -> Result<(), Forbidden> {
        let within = supervised.iter().any(|top| space.is_within(theirs, top));
        self.allow(self.role == Role::Admin || within, &[WritePresence], ONLY_SUPERVISORS)
    }

    /// As [`Self::may_act_on`], for reading about another user.
    pub fn may_oversee(
        &self,
        space: &Space,
        supervised: &[DepartmentId],
        theirs: Option<&DepartmentId>,
    ) -> Result<(), Forbidden> {
        let within = supervised.iter().any(|top| space.is_within(theirs, top));
        (self.reaches_everyone() || within).then_some(()).ok_or(Forbidden(ONLY_SUPERVISORS))
    }

    pub fn may_act_on_admins(&self) -> Result<(), Forbidden> {
        self.allow(self.role == Role::Admin, &[WritePresence], "only an admin or a key may do that to an admin")
    }

    pub fn may_see_alerts(&self) -> Result<(), Forbidden> {
        self.allow(self.is_among(&[Role::Supervisor, Role::Admin]), &[], "only supervisors and admins see alerts")
    }

    pub fn may_read_audit(&self) -> Result<(), Forbidden> {
        self.allow(self.is_among(&[Role::Auditor, Role::Admin]), &[], "only auditors and admins read who changed what")
    }

    pub fn may_administer(&self) -> Result<(), Forbidden> {
        self.allow(self.role == Role::Admin, &[], ONLY_ADMINS)
    }

    pub fn may_operate(&self) -> Result<(), Forbidden> {
        self.allow(self.is_api_key(), &[], "only the API key may do that")
    }
}
