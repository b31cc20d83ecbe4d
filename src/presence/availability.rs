//! Whether a user can be given work.

use super::record::{EndReason, Level, Record, Session};
use crate::{
    directory::{ChannelId, MOST_ASSIGNMENTS, Role},
    time::Time,
};

impl Record {
    /// Whether work can be routed to the user. The same session must be both attended and not in doubt. For example, a
    /// user with an idle desktop and an active phone that has stopped answering pings is not available.
    pub fn is_available(&self) -> bool {
        self.sessions_for_work().any(|session| !session.in_doubt)
    }

    pub fn available_since(&self) -> Option<Time> {
        self.period
            .as_ref()
            .filter(|_| self.is_available())
            .map(|period| period.available_at.unwrap_or(period.started_at))
    }

    /// Whether the user was available until the server lost one of their sessions, and still has time to resume it.
    pub fn is_expected_back(&self) -> bool {
        self.sessions_for_work().any(|session| session.dropped().is_some_and(|end| end.reason == EndReason::ServerLost))
    }

    /// Whether the user is below their capacity in the channel. `usual` is the space's.
    pub fn has_room_in(&self, channel: &ChannelId, usual: u32) -> bool {
        let workload = self.workload();
        workload.load_in(channel) < self.profile.capacity().of(channel).unwrap_or(usual)
            && workload.open.len() < MOST_ASSIGNMENTS as usize
    }

    /// The sessions that make the user available, unless they are in doubt. A guest's never does.
    fn sessions_for_work(&self) -> impl Iterator<Item = &Session> {
        let status = &self.status_state.choice;
        let quietest = match &self.policy {
            _ if status.holds_active => Level::Unattended,
            Some(policy) if policy.presence.idle_takes_work => Level::Idle,
            _ => Level::Active,
        };
        self.sessions().iter().filter(move |session| {
            status.takes_work
                && !session.takes_no_work
                && session.role != Role::Guest
                && session.attention.level <= quietest
        })
    }
}
