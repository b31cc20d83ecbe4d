//! Keeps in the database who has left while Redis is away.
//!
//! Those ends wait in this node's memory. If the node crashed, whoever took over its sessions would know only its last
//! sign of life, and would credit everyone up to the crash.

use std::time::Duration;

use tokio::time::sleep;

use crate::{actors::user::Engine, presence::Unsaved};

/// Also how long an end may wait before it is noted: with Redis there, none waits that long.
const EVERY: Duration = Duration::from_millis(400);

/// Runs for ever. It writes nothing while Redis is well.
pub async fn note_unsaved(engine: &Engine) {
    let mut noted = (engine.store.node(), Unsaved::default());
    loop {
        sleep(EVERY).await;
        let now = engine.clock.now();
        let unsaved = Unsaved { ends: engine.pending_ends.before(now - EVERY) };
        // A node that has lost its lease comes back under a new id, and must still clear the row that it wrote.
        let node = if noted.1 == Unsaved::default() { engine.store.node() } else { noted.0 };
        if unsaved != noted.1 && engine.archive.note_unsaved(node, &unsaved, now).await.is_ok() {
            noted = (node, unsaved);
        }
    }
}
