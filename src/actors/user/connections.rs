//! The node's open sockets and event streams: their limit, and a way to reach every socket.

use std::{collections::BTreeSet, sync::Arc};

use actix::Recipient;
use parking_lot::Mutex;
use slab::Slab;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::task::SocketCommand;
use crate::{
    directory::{Key, SpaceId},
    metrics::Metrics,
};

pub struct Connections {
    limit: usize,
    permits: Arc<Semaphore>,
    /// Every socket, observers too, and whose it is once a token has said.
    sockets: Mutex<Slab<(Recipient<SocketCommand>, Option<Key>)>>,
    metrics: Arc<Metrics>,
}

/// A socket's place in [`Connections`].
#[derive(Clone, Copy)]
pub struct SocketId(usize);

impl Connections {
    pub fn new(limit: usize, metrics: Arc<Metrics>) -> Self {
        Self { limit, permits: Arc::new(Semaphore::new(limit)), sockets: Mutex::default(), metrics }
    }

    /// A permit to hold for as long as a socket or stream is open. `None` past `limits.connections`.
    pub fn permit(&self) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().try_acquire_owned().inspect_err(|_| self.metrics.dropped("connections")).ok()
    }

    pub fn count(&self) -> usize {
        self.limit - self.permits.available_permits()
    }

    /// For a stop, when nothing else asks for permits.
    pub async fn until_none(&self) {
        _ = self.permits.acquire_many(self.limit as u32).await;
    }

    pub fn add_socket(&self, socket: Recipient<SocketCommand>) -> SocketId {
        SocketId(self.sockets.lock().insert((socket, None)))
    }

    pub fn set_owner(&self, socket: SocketId, owner: Option<Key>) {
        self.sockets.lock()[socket.0].1 = owner;
    }

    pub fn remove_socket(&self, socket: SocketId) {
        self.sockets.lock().remove(socket.0);
    }

    /// The spaces of the users who have a socket here.
    pub fn spaces(&self) -> BTreeSet<SpaceId> {
        self.sockets.lock().iter().filter_map(|(_, (_, owner))| Some(owner.as_ref()?.space.clone())).collect()
    }

    /// Sends each socket the command, if any, that `command_for` gives for its owner.
    pub fn command(&self, command_for: impl Fn(Option<&Key>) -> Option<SocketCommand>) {
        for (_, (socket, owner)) in self.sockets.lock().iter() {
            command_for(owner.as_ref()).into_iter().for_each(|command| socket.do_send(command));
        }
    }
}
