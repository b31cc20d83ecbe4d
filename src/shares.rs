//! Shares out a limited number of places, so that no caller and no space can take them all.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::directory::{SpaceId, UserId};

/// How many places each may hold at once on this node.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub user: usize,
    /// In each space.
    pub api_key: usize,
    pub space: usize,
    pub node: usize,
}

/// Whom a place is for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Owner {
    pub space: SpaceId,
    /// `None` for the API key.
    pub user: Option<UserId>,
}

/// Whose places are all taken, and how many they are.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Full {
    #[error("this caller already has {0}")]
    Caller(usize),
    #[error("this space already has {0}")]
    Space(usize),
    #[error("this node already has {0}")]
    Node(usize),
}

/// A place, which is given back when this is dropped.
pub struct Place {
    _permits: Vec<OwnedSemaphorePermit>,
}

#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Caller(Owner),
    Space(SpaceId),
}

pub struct Shares {
    sizes: Sizes,
    node: Arc<Semaphore>,
    /// A semaphore lives while someone holds or awaits one of its permits.
    holders: Mutex<HashMap<Holder, Weak<Semaphore>>>,
}

impl Shares {
    pub fn new(sizes: Sizes) -> Arc<Self> {
        Arc::new(Self { sizes, node: Arc::new(Semaphore::new(sizes.node)), holders: Mutex::default() })
    }

    /// Takes a place now. The node's own work has no owner.
    pub fn try_take(&self, owner: Option<&Owner>) -> Result<Place, Full> {
        let take = |(semaphore, full): (Arc<Semaphore>, Full)| semaphore.try_acquire_owned().map_err(|_| full);
        Ok(Place { _permits: self.limits(owner).into_iter().map(take).collect::<Result<_, _>>()? })
    }

    /// Waits for a place. A caller queues for their own share first, so however many requests they make, no more than
    /// that share stands in anyone else's way. The same goes for a space.
    pub async fn take(&self, owner: Option<&Owner>) -> Place {
        let mut permits = Vec::new();
        for (semaphore, _) in self.limits(owner) {
            permits.push(semaphore.acquire_owned().await.expect("these semaphores are never closed"));
        }
        Place { _permits: permits }
    }

    /// The limits that apply to `owner`, narrowest first.
    fn limits(&self, owner: Option<&Owner>) -> Vec<(Arc<Semaphore>, Full)> {
        let Sizes { user, api_key, space, node } = self.sizes;
        let of_owner = owner.into_iter().flat_map(|owner| {
            let own = if owner.user.is_some() { user } else { api_key };
            [
                (self.semaphore(Holder::Caller(owner.clone()), own), Full::Caller(own)),
                (self.semaphore(Holder::Space(owner.space.clone()), space), Full::Space(space)),
            ]
        });
        of_owner.chain([(self.node.clone(), Full::Node(node))]).collect()
    }

    fn semaphore(&self, holder: Holder, size: usize) -> Arc<Semaphore> {
        let mut holders = self.holders.lock();
        if holders.len() == holders.capacity() {
            holders.retain(|_, semaphore| semaphore.strong_count() > 0);
            // With as much room again, the next sweep is far off.
            let kept = holders.len();
            holders.reserve(kept);
        }
        let known = holders.entry(holder).or_default();
        known.upgrade().unwrap_or_else(|| {
            let semaphore = Arc::new(Semaphore::new(size));
            *known = Arc::downgrade(&semaphore);
            semaphore
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn owner(space: &str, user: &str) -> Owner {
        Owner { space: SpaceId::stored(space), user: user.parse().ok() }
    }

    #[test]
    fn each_limit_leaves_places_to_the_others() {
        let (shares, mut held) = (Shares::new(Sizes { user: 2, api_key: 3, space: 6, node: 7 }), Vec::new());
        let mut fill = |space, user| loop {
            match shares.try_take(Some(&owner(space, user))) {
                Ok(place) => held.push(place),
                Err(full) => break (full, held.len()),
            }
        };
        assert_eq!(
            [fill("a", "ada"), fill("a", ""), fill("a", "bob"), fill("b", "ada")],
            [(Full::Caller(2), 2), (Full::Caller(3), 5), (Full::Space(6), 6), (Full::Node(7), 7)]
        );
        held.clear();
        (0..10_000).for_each(|user| drop(shares.try_take(Some(&owner("a", &user.to_string()))).unwrap()));
        assert!(shares.holders.lock().len() < 100);
    }

    #[test]
    fn one_callers_queue_holds_up_nobody_else() {
        let shares = Shares::new(Sizes { user: 1, api_key: 1, space: 2, node: 2 });
        let (ada, bob) = (owner("a", "ada"), owner("a", "bob"));
        let mut queue = Vec::from_iter((0..4).map(|_| Box::pin(shares.take(Some(&ada)))));
        let running = Vec::from_iter(queue.iter_mut().filter_map(|turn| turn.now_or_never()));
        assert_eq!(running.len(), 1);
        assert!(shares.take(Some(&bob)).now_or_never().is_some());
    }
}
