//! Tells every node, this one too, that a space has changed or that a notice is to be sent.

use std::sync::Arc;

use super::error::Result;
use crate::{
    actors::user::{Connections, Engine, SocketCommand, Task},
    cluster::Membership,
    directory::{Key, SpaceId},
    history::SpaceCache,
    jobs::AlertWakeup,
    live::Signal,
};

#[derive(Clone)]
pub struct Signals {
    pub engine: Arc<Engine>,
    pub spaces: Arc<SpaceCache>,
    pub connections: Arc<Connections>,
    pub alerts: Arc<AlertWakeup>,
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

    /// Acts on a signal from another node. `None` means that some may have been missed, so every space that is in use
    /// is read again.
    pub async fn receive(&self, signal: Option<Signal>) {
        if let Some(signal) = signal {
            return self.act_on(&signal).await;
        }
        self.spaces.expire();
        self.alerts.wake();
        let mut in_use = self.connections.spaces();
        in_use.extend(self.engine.hubs.spaces());
        for space in in_use {
            self.act_on(&Signal::Space(space)).await;
        }
    }

    async fn act_on(&self, signal: &Signal) {
        match signal {
            Signal::Space(id) => {
                self.alerts.wake();
                let space = self.spaces.reload(id).await;
                self.engine.hubs.note_space(&space);
                let barred = |key: &Key| key.space == *id && space.barred.contains_key(&key.user);
                self.connections.command(|owner| owner.is_some_and(barred).then_some(SocketCommand::Recheck));
            }
            Signal::Notice(notice) => {
                let space = self.spaces.get(&notice.space).await;
                for key in self.engine.users_with_actors(|key| key.space == notice.space) {
                    self.engine.tell(&key, Task::Notify(notice.clone(), space.clone()));
                }
            }
            // `Membership` answers these itself.
            Signal::Call(_) | Signal::Answer(_) => {}
        }
    }
}
