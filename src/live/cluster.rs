//! What a live store must also offer when several nodes share it: leases, and help with recovering lost data.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
use tokio::sync::{mpsc, oneshot};

use super::{error::Result, signal::Signal, store::Store};
use crate::{
    directory::{Key, SpaceId},
    presence::{Change, MetaChange, NodeId, Record, RoomMessage},
    time::Time,
};

/// The nodes, as of one renewal of a lease.
#[derive(Clone, Debug, Default)]
pub struct Members {
    /// The last sign of life of each node that has a lease, and of each whose lease has run out.
    pub live: BTreeMap<NodeId, Time>,
    pub lost: BTreeMap<NodeId, Time>,
    /// The lost nodes whose sessions this one must drop. If their leases are still there a lease later, another node
    /// may claim them.
    pub claimed: Vec<NodeId>,
    /// The store has been away or may have lost data, or this node's lease lapsed and it has a new identity.
    pub disturbed: bool,
    /// Some node is restoring its users, so no node may act on deadlines.
    pub held: bool,
    /// When a node started and found no other running. It is reported for the length of one lease.
    pub back_at: Option<Time>,
}

/// What other nodes have done.
pub enum ClusterEvent {
    Changed(Arc<Change>),
    Metas(MetaChange),
    Message(RoomMessage),
    Signal(Signal),
    /// To be answered once the events before it have been acted on.
    Mark(oneshot::Sender<()>),
    /// Events before this one may have been missed.
    Gap,
    /// An entry or a record could not be read, and is being set aside. So the store or history may lack a change.
    Unreadable,
}

/// When a record next needs waking; `Time::NEVER` if it does not.
pub type WakeTime<'a> = &'a (dyn Fn(&Record) -> Time + Sync);

#[async_trait]
pub trait Cluster: Store {
    /// Takes this node's first lease. Fails while a node is running that this one cannot work with.
    async fn join(&self, now: Time) -> Result<Members>;

    /// While any node says that it is `restoring`, and for a moment after, reaping is held on all of them.
    async fn renew(&self, now: Time, restoring: bool) -> Result<Members>;

    /// Whether renewals fail because this node has found one that it cannot work with, and which was there first.
    fn is_excluded(&self) -> bool {
        false
    }

    /// How many other nodes have a live lease.
    async fn count_others(&self) -> Result<usize>;

    /// Ends this node's lease at once.
    async fn resign(&self, now: Time) -> Result<()>;

    /// Removes the lease of a lost node whose sessions have been dealt with.
    async fn remove_lease(&self, node: NodeId) -> Result<()>;

    /// Queues again this node's changes that the store has lost, and returns them. Unless `thorough`, it looks only
    /// at those that should have reached history by now.
    async fn requeue_lost(&self, thorough: bool) -> Result<Vec<Arc<Change>>>;

    /// Every record of every space.
    async fn scan(&self) -> Result<Vec<(Key, Arc<Record>)>>;

    /// If the store may have lost deadlines but kept their records, sets them again.
    async fn restore_deadlines(&self, _wake_time: WakeTime<'_>) -> Result<()> {
        Ok(())
    }

    /// If the store may have lost its list of spaces, makes `scan` find the records of these again.
    async fn restore_spaces(&self, _spaces: &BTreeSet<SpaceId>) -> Result<()> {
        Ok(())
    }

    /// Reports what other nodes do, for ever.
    async fn listen(&self, events: mpsc::Sender<ClusterEvent>);
}
