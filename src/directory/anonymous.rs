//! The ids under which the daily totals of erased users are kept.

use super::ids::UserId;

/// No app would begin its own ids with this.
pub const ANONYMOUS_PREFIX: &str = "anonymized~";

impl UserId {
    pub fn anonymous(random: u64) -> Self {
        Self::stored(&format!("{ANONYMOUS_PREFIX}{random:016x}"))
    }

    pub fn is_anonymous(&self) -> bool {
        self.starts_with(ANONYMOUS_PREFIX)
    }
}
