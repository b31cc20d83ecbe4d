//! What a record keeps of its tokens' roles: a guest's session takes no work, and a supervisor may not act on an admin.

use super::transition::{Effect, Transition};
use crate::{
    directory::Role,
    presence::{ids::ConnectionId, input::TokenRole, record::Record},
};

impl Record {
    /// Whether the user is known to be an admin, online or not.
    pub fn is_admin(&self) -> bool {
        self.admin_token.is_some()
    }

    /// Whether [`Input::ActedAsAdmin`](crate::presence::Input::ActedAsAdmin) would change the record. Someone who has
    /// no department and was never online is beyond every supervisor, and is not added to the directory for this.
    pub fn lacks_admin_token(&self, issued: i64) -> bool {
        let is_known = self.profile.department().is_some() || self.is_online() || self.last_seen.is_some();
        is_known && self.admin_token < Some(issued)
    }
}

impl Transition<'_> {
    pub fn note_admin(&mut self, issued: i64) {
        if self.record.lacks_admin_token(issued) {
            self.record.admin_token = Some(issued);
            self.raise(Effect::Durable);
        }
    }

    /// Gives the connection's session the role of its token. An admin stays one until they bring a newer token with
    /// another role, at a time when none of their connections has an admin's.
    pub fn note_role(&mut self, connection: ConnectionId, TokenRole { role, issued }: TokenRole) {
        let Some(session) = self.record.on_connection(connection) else { return };
        let before = (std::mem::replace(&mut session.role, role), self.record.admin_token);
        let mut connected = self.record.sessions().iter().filter(|session| session.dropped().is_none());
        if role == Role::Admin {
            self.record.admin_token = self.record.admin_token.max(Some(issued));
        } else if connected.all(|session| session.role != Role::Admin) {
            self.record.admin_token.take_if(|admin_token| *admin_token <= issued);
        }
        if before != (role, self.record.admin_token) {
            self.raise(Effect::Durable);
        }
    }
}
