//! The size of a run, and its timings.

use std::time::Duration;

use crate::presence::{ChangeRate, Timings};

pub const NODES: usize = 3;
pub const USERS: usize = 4;
pub const TABS: usize = 7;
pub const WORK: usize = 5;
pub const CAPACITY: u32 = 2;
pub const STEPS: usize = 120;
pub const LEASE: Duration = Duration::from_secs(2);
pub const GRACE: Duration = Duration::from_secs(2);
pub const HTTP_TIMEOUT: Duration = Duration::from_secs(3);
pub const LONGEST_FAULT_MS: u64 = 6000;
/// Long enough for every lease, hold, timeout and grace to run out in turn.
pub const SETTLING: Duration = Duration::from_secs(16);

pub fn timings() -> Timings {
    Timings {
        doubt_after: Duration::from_secs(1),
        http_timeout: HTTP_TIMEOUT,
        grace: GRACE,
        idle_after: Duration::from_secs(3),
        unattended_after: Duration::from_secs(8),
        overlong_after: Duration::from_secs(3600),
        restart_window: Duration::from_secs(4),
        recent_window: Duration::from_secs(60),
        status_reset_after: Duration::from_secs(3600),
        sessions_per_user: 64,
        change_rate: ChangeRate { per_minute: 120, burst: 1000 },
    }
}
