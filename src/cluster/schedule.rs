//! When a node next reconciles the live store with history.
//!
//! Every node does so after its start and after a fault. Otherwise it is a routine that finds any loss of data that
//! went unnoticed. That reads every record, so the live nodes take it in turns.

use std::time::Duration;

use crate::{presence::NodeId, time::Time};

const EVERY: Duration = Duration::from_secs(300);
const EVERY_MS: i64 = EVERY.as_millis() as i64;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Schedule {
    /// Reconciling is due once history has all that was queued before this time.
    pub after: Time,
    is_routine: bool,
}

impl Schedule {
    pub fn needed_after(after: Time) -> Self {
        Self { after, is_routine: false }
    }

    /// The routine falls on the same times on all nodes.
    fn routine_after(time: Time) -> Self {
        Self { after: Time((time.0 / EVERY_MS + 1) * EVERY_MS), is_routine: true }
    }

    pub fn note_done(&mut self, now: Time) {
        *self = Self::routine_after(if self.is_routine { now } else { now + EVERY });
    }

    /// `live` is in the same order on all nodes.
    pub fn skip_others_turn(&mut self, own: NodeId, live: &[NodeId], now: Time) {
        let turn = live.get((self.after.0 / EVERY_MS) as usize % live.len().max(1));
        if self.is_routine && self.after <= now && turn.is_some_and(|node| *node != own) {
            *self = Self::routine_after(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    #[test]
    fn all_nodes_reconcile_after_their_start_and_then_one_at_a_time() {
        let (nodes, start) = ([1, 2, 3].map(|number| NodeId(Uuid::from_u128(number))), Time(3000 * EVERY_MS));
        let mut schedules = [Schedule::needed_after(start); 3];
        let rounds = (0..6).map(|round| {
            let (now, mut reconciled) = (start + EVERY * round + Duration::from_secs(1), Vec::new());
            for (number, schedule) in schedules.iter_mut().enumerate() {
                schedule.skip_others_turn(nodes[number], &nodes, now);
                if schedule.after < now {
                    schedule.note_done(now);
                    reconciled.push(number);
                }
            }
            reconciled
        });
        assert_eq!(Vec::from_iter(rounds), [vec![0, 1, 2], vec![], vec![2], vec![0], vec![1], vec![2]]);
    }
}
