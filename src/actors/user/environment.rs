//! What all the user actors of one engine share.

use std::sync::Arc;

use actix::ArbiterHandle;
use parking_lot::Mutex;

use super::{lookups::Lookups, pending_ends::PendingEnds, uncommitted::UncommittedChanges};
use crate::{
    actors::{
        persistence::{BatchWriter, DeadLetters, Persistence},
        watch::{HubParts, Hubs, VisitorCount},
    },
    clock::Clock,
    directory::Key,
    history::Archive,
    live::{OutageTracker, RecordReader, Rosters, Store},
    metrics::Metrics,
    presence::{MetaEdit, Record, RoomMessage, Timings},
    supervisor::Supervisor,
};

pub struct Environment {
    pub clock: Arc<Clock>,
    pub timings: Timings,
    pub store: Arc<dyn Store>,
    pub archive: Arc<dyn Archive>,
    pub reader: RecordReader,
    pub persistence: Persistence,
    pub rosters: Arc<Rosters>,
    pub hubs: Hubs,
    pub lookups: Lookups,
    pub outage: OutageTracker,
    pub pending_ends: PendingEnds,
    pub uncommitted: UncommittedChanges,
    pub metrics: Arc<Metrics>,
    pub supervisor: Arc<Supervisor>,
}

/// What an engine is made from.
pub struct EngineParts {
    pub reader: RecordReader,
    pub dead_letters: DeadLetters,
    /// The thread of the persistence actor. `None` for the current one.
    pub writer_thread: Option<ArbiterHandle>,
    pub visitors: Option<Arc<dyn VisitorCount>>,
    pub metrics: Arc<Metrics>,
    pub supervisor: Arc<Supervisor>,
}

impl Environment {
    /// Starts the persistence and look-up actors.
    pub fn start(
        EngineParts { reader, dead_letters, writer_thread, visitors, metrics, supervisor }: EngineParts,
    ) -> Self {
        let RecordReader { clock, timings, store, archive } = reader.clone();
        let writer = BatchWriter {
            clock: clock.clone(),
            queue: store.clone(),
            archive: archive.clone(),
            dead_letters,
            metrics: metrics.clone(),
            supervisor: supervisor.clone(),
            failed_in_a_row: Mutex::default(),
            size: Mutex::default(),
        };
        let rosters = Arc::new(Rosters::new(clock.clone(), store.clone(), timings.recent_window));
        let hubs =
            HubParts { reader: reader.clone(), rosters: rosters.clone(), visitors, supervisor: supervisor.clone() };
        Self {
            persistence: Persistence::start(writer, writer_thread.as_ref()),
            hubs: Hubs::new(hubs),
            rosters,
            lookups: Lookups::start(archive.clone(), supervisor.clone()),
            outage: OutageTracker::new(clock.clone(), store.clone()),
            pending_ends: PendingEnds::default(),
            uncommitted: UncommittedChanges::default(),
            clock,
            timings,
            store,
            archive,
            reader,
            metrics,
            supervisor,
        }
    }

    /// Tells this node's rosters and watchers of a new version of a record.
    pub fn announce(&self, key: &Key, record: &Arc<Record>) {
        self.rosters.note(key, record);
        self.hubs.note(key, record);
    }

    /// Hands a message to the room's watchers on this node.
    pub fn deliver(&self, message: RoomMessage) {
        if self.hubs.note_message(message).is_err() {
            self.metrics.dropped("messages");
        }
    }

    /// If the live store is away, the edits are not tried again: `meta` must not hold up what counts. Sockets' is
    /// restored after the outage, and heartbeats repeat theirs.
    pub async fn edit_metas(&self, key: &Key, edits: Vec<MetaEdit>) {
        if !edits.is_empty()
            && let Ok(change) = self.store.edit_metas(key, edits).await
        {
            self.hubs.note_metas(&change);
        }
    }
}
