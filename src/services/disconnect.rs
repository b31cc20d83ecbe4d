//! Ends all of a user's sessions.

use std::sync::Arc;

use super::common::{error::Result, flush::Flusher, permissions::Permissions, signals::Signals};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    clock::Clock,
    directory::UserId,
    history::History,
    presence::Input,
};

#[derive(Clone)]
pub struct DisconnectService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub signals: Signals,
    pub flusher: Flusher,
}

impl DisconnectService {
    /// With `revoke`, the tokens that the user has been given so far are refused from now on.
    pub async fn disconnect(&self, access: &Access, user: UserId, revoke: bool) -> Result<()> {
        self.permissions.may_act_on(access, &user).await?;
        let key = access.key(user);
        if revoke {
            self.history.revoke(&key, Clock::wall()).await?;
            self.signals.space_changed(&key.space).await?;
        }
        self.engine.ask(&key, Task::Apply(Input::Kick)).await?;
        self.flusher.sync_if_quick().await;
        Ok(())
    }
}
