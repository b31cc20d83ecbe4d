//! Tells every node, this one too, that a space has changed or that a notice is to be sent.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{error::Result, set_aside::SetAside};
use crate::{
    actors::user::{Connections, Engine, SocketCommand, Task},
    cluster::Membership,
    directory::{Key, Space, SpaceId},
    history::SpaceCache,
    jobs::AlertWakeup,
    live::Signal,
};

/// Those that are under way together share their queries.
const RELOADS_AT_ONCE: usize = 256;

#[derive(Clone)]
pub struct Signals {
    pub engine: Arc<Engine>,
    pub spaces: Arc<SpaceCache>,
    pub connections: Arc<Connections>,
    pub alerts: Arc<AlertWakeup>,
    pub set_aside: SetAside,
    pub membership: Option<Arc<Membership>>,
}

impl Signals {
    /// Returns once the change shows on every node.
    pub async fn space_changed(&self, space: &SpaceId) -> Result<()> {
        self.send(Signal::Space(space.clone())).await?;
        if let Some(membership) = &self.membership {
            membership.wait_for_others().await;
        }
        Ok(())
    }

    pub async fn send(&self, signal: Signal) -> Result<()> {
        self.act_on(&signal).await;
        Ok(self.engine.store.broadcast(&signal).await?)
    }

    /// Acts on a signal from another node. `None` means that some may have been missed, so every space that this node
    /// has is read again, before an outage of the database can leave it with an old one.
    pub async fn receive(&self, signal: Option<Signal>) {
        if let Some(signal) = signal {
            return self.act_on(&signal).await;
        }
        self.spaces.expire();
        self.alerts.wake();
        let mut in_use = self.connections.spaces();
        in_use.extend(self.engine.hubs.spaces());
        let mut known = in_use.clone();
        known.extend(self.spaces.loaded().iter().map(|space| space.id.clone()));
        // Not `note_change`: it may well be unchanged, and if the database is away too, users must still get in.
        let reload = async |id: SpaceId| self.spaces.reload(&id).await;
        let mut reloads = stream::iter(known).map(reload).buffer_unordered(RELOADS_AT_ONCE);
        while let Some(reloaded) = reloads.next().await {
            reloaded.iter().filter(|space| in_use.contains(&space.id)).for_each(|space| self.apply(space));
        }
        self.remove_erased().await;
    }

    /// Removes from this node's files what has been erased, on whichever node that was done.
    pub async fn remove_erased(&self) {
        if let Err(error) = self.set_aside.remove_erased().await {
            tracing::warn!(%error, "cannot remove erased users from the changes that are set aside");
        }
    }

    fn apply(&self, space: &Arc<Space>) {
        self.engine.hubs.note_space(space);
        let barred = |key: &Key| key.space == space.id && space.barred_until(&key.user).is_some();
        // A socket without an owner may be a key's.
        self.connections.command(|owner| owner.is_none_or(barred).then_some(SocketCommand::Recheck));
    }

    async fn act_on(&self, signal: &Signal) {
        match signal {
            Signal::Space(id) => {
                self.alerts.wake();
                let Ok(space) = self.spaces.note_change(id).await else { return };
                self.apply(&space);
                if !space.tombstones.is_empty() {
                    self.remove_erased().await;
                }
            }
            Signal::Notice(notice) => {
                let Ok(space) = self.spaces.get(&notice.space).await else { return };
                for key in self.engine.users_with_actors(|key| key.space == notice.space) {
                    self.engine.tell(&key, Task::Notify(notice.clone(), space.clone()));
                }
            }
            // `Membership` answers these itself.
            Signal::Call(_) | Signal::Answer(_) => {}
        }
    }
}
