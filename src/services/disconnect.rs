//! Ends all of a user's sessions.

use std::sync::Arc;

use serde_json::json;

use super::common::{
    audit_log::AuditLog,
    error::{Result, Submitted},
    flush::Flusher,
    permissions::Permissions,
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    clock::Clock,
    directory::UserId,
    history::{AuditEntry, History},
    presence::Input,
};

#[derive(Clone)]
pub struct DisconnectService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub signals: Signals,
    pub flusher: Flusher,
    pub audit: Arc<AuditLog>,
}

impl DisconnectService {
    /// With `revoke`, the tokens that the user has been given so far are refused from now on.
    pub async fn disconnect(&self, access: &Access, user: UserId, revoke: Submitted<bool>) -> Result<()> {
        self.permissions.may_act_on(access, &user).await?;
        let revoke = revoke?;
        let entry = AuditEntry::new(&access.actor(), &access.space.id, "user.disconnected", &user)
            .with(json!({"revoke": revoke}));
        let key = access.key(user);
        self.audit.check_room()?;
        if revoke {
            self.history.revoke(&key, Clock::wall(), entry.clone()).await?;
            self.signals.space_changed(&key.space).await?;
        }
        self.engine.ask(&key, Task::Apply(Input::Kick)).await?;
        self.flusher.flush_if_quick().await;
        // Writing the entry, or syncing, also makes the end survive a power cut.
        if revoke {
            self.flusher.sync_if_quick().await
        } else {
            self.audit.note(entry).await
        }
        Ok(())
    }
}
