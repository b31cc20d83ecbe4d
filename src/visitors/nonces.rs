//! Lets a page close a view whose id it has not been told yet.
//!
//! The page sends a random *nonce* when it opens the view, and again when it leaves. The view's id ends with a hash of
//! the nonce, so any node can find it. The leave can also overtake the request that opens the view, so a node remembers
//! its latest leaves for that request to find.

use std::collections::VecDeque;

use parking_lot::Mutex;
use uuid::Uuid;

use crate::{directory::Key, presence::SessionId};

/// A leave is ahead by seconds at most, and few visitors leave that early.
const LEAVES_KEPT: usize = 1024;

/// The hash of a visitor and a nonce of theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Nonce([u8; 8]);

impl Nonce {
    pub fn new(visitor: &Key, nonce: &str) -> Self {
        let text = format!("{}\0{}\0{nonce}", visitor.space, visitor.user);
        let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
        Self(std::array::from_fn(|index| hash.as_ref()[index]))
    }

    /// A UUIDv7 is unique by its time and counter, so its last four bytes are free.
    pub fn new_view(self) -> SessionId {
        let mut id = Uuid::now_v7().into_bytes();
        id[12..].copy_from_slice(&self.0[..4]);
        SessionId(Uuid::from_bytes(id))
    }

    pub fn opened(self, view: SessionId) -> bool {
        view.0.as_bytes()[12..] == self.0[..4]
    }
}

#[derive(Default)]
pub struct EarlyLeaves(Mutex<VecDeque<Nonce>>);

impl EarlyLeaves {
    pub fn note(&self, nonce: Nonce) {
        let mut leaves = self.0.lock();
        leaves.push_front(nonce);
        leaves.truncate(LEAVES_KEPT);
    }

    pub fn has(&self, nonce: Nonce) -> bool {
        self.0.lock().contains(&nonce)
    }
}
