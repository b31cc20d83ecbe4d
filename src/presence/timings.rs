//! The settings that the rules read.

use std::time::Duration;

use crate::directory::Policy;

/// The settings that the rules read. `config/default.toml` explains each.
#[derive(Clone, Debug)]
pub struct Timings {
    pub doubt_after: Duration,
    pub http_timeout: Duration,
    pub grace: Duration,
    pub idle_after: Duration,
    pub unattended_after: Duration,
    pub overlong_after: Duration,
    pub restart_window: Duration,
    pub recent_window: Duration,
    pub status_reset_after: Duration,
    pub sessions_per_user: usize,
    pub change_rate: ChangeRate,
}

impl Timings {
    /// These timings, with those that a space sets for itself.
    pub fn under(&self, policy: Option<&Policy>) -> Self {
        let Some(Policy { presence, .. }) = policy else { return self.clone() };
        let idle_after = presence.idle_after.unwrap_or(self.idle_after);
        Self {
            idle_after,
            unattended_after: presence.unattended_after.unwrap_or(self.unattended_after).max(idle_after),
            overlong_after: presence.overlong_after.unwrap_or(self.overlong_after),
            ..self.clone()
        }
    }
}

/// How many stored changes one user may make: `burst` at once, and then `per_minute`, which is never zero.
#[derive(Clone, Copy, Debug)]
pub struct ChangeRate {
    pub per_minute: u32,
    pub burst: u32,
}
