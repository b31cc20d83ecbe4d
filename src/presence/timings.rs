//! The settings that the rules read.

use std::time::Duration;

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

/// How many stored changes one user may make: `burst` at once, and then `per_minute`, which is never zero.
#[derive(Clone, Copy, Debug)]
pub struct ChangeRate {
    pub per_minute: u32,
    pub burst: u32,
}
