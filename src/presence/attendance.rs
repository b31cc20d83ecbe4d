//! Whether a user is at their desk, for comparing with their shift. A tab that was left open does not count.

use super::record::{Exclusion, Record};
use crate::{directory::StatusId, time::Time};

impl Record {
    /// Since when the user has been offline, or idle if they are now unattended. `None` while they are here.
    pub fn away_since(&self) -> Option<Time> {
        let Some(period) = &self.period else { return Some(self.last_seen.unwrap_or_default()) };
        period.span.as_ref().filter(|span| span.excluded == Some(Exclusion::Unattended)).map(|_| period.state_since)
    }

    /// `None` while the user is away.
    pub fn attended_status(&self) -> Option<&StatusId> {
        self.away_since().is_none().then(|| self.status())
    }

    pub fn online_in_status_since(&self, status: &StatusId) -> Option<Time> {
        let period = self.period.as_ref().filter(|_| self.status() == status)?;
        self.status_state.since.max(Some(period.started_at))
    }

    /// Whether some session is not in grace.
    pub fn is_connected(&self) -> bool {
        self.sessions().iter().any(|session| session.dropped().is_none())
    }
}
