//! Keeps in the database who has left while Redis is away.
//!
//! Those ends wait in this node's memory, or in a queue that Redis may have lost. If the node crashed, whoever took over
//! its sessions would know only its last sign of life, and would credit everyone up to the crash.

use std::{collections::VecDeque, time::Duration};

use tokio::time::sleep;

use crate::{actors::user::Engine, presence::Unsaved};

/// Also how long an end may wait before it is noted: with Redis there, none waits that long.
const EVERY: Duration = Duration::from_millis(400);

/// Runs for ever. It writes nothing while Redis is well.
pub async fn note_unsaved(engine: &Engine) {
    let mut noted = (engine.store.node(), Unsaved::default());
    let mut queued = VecDeque::from([(engine.clock.now(), engine.pending_ends.take_committed())]);
    loop {
        sleep(EVERY).await;
        let now = engine.clock.now();
        queued.push_back((now, engine.pending_ends.take_committed()));
        queued.retain(|(by, ends)| !ends.is_empty() && *by >= engine.persistence.written_until());
        let mut ends = engine.pending_ends.waiting_since_before(now - EVERY);
        if !engine.outage.is_restored() {
            ends.extend(queued.iter().flat_map(|(_, ends)| ends));
        }
        let unsaved = Unsaved { ends };
        // A node that has lost its lease comes back under a new id, and must still clear the row that it wrote.
        let node = if noted.1 == Unsaved::default() { engine.store.node() } else { noted.0 };
        if unsaved != noted.1 && engine.archive.note_unsaved(node, &unsaved, now).await.is_ok() {
            noted = (node, unsaved);
        }
    }
}
