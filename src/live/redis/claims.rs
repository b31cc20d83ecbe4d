//! Claims on work: a key for each, which normally lives for a few milliseconds.

use super::{
    client::Redis,
    scripts::{CLAIM_WORK, RELEASE_WORK},
    shard::to_json,
};
use crate::{
    directory::{AssignmentId, Key, SpaceId, UserId},
    live::{claim::Claim, error::Result},
};

/// For a claim whose node died, and whose work nobody asks for again. It is far longer than an offer can be delayed.
const KEPT_SECONDS: u32 = 3600;

impl Redis {
    fn claim_key(&self, space: &SpaceId, id: &AssignmentId) -> String {
        self.shard(&Key { space: space.clone(), user: UserId::stored(id) }).claim(space, id)
    }

    pub(super) async fn store_claim(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<Claim> {
        self.require_lease()?;
        let key = self.claim_key(space, id);
        loop {
            let held: Vec<u8> = self.connection.run(CLAIM_WORK.key(&key).arg((to_json(claim), KEPT_SECONDS))).await?;
            // One that is spelled in another way could never be released.
            match serde_json::from_slice(&held).ok().filter(|claim| to_json(claim).as_bytes() == held) {
                Some(held) => return Ok(held),
                None => self.connection.run::<()>(RELEASE_WORK.key(&key).arg(held)).await?,
            }
        }
    }

    pub(super) async fn remove_claim(&self, space: &SpaceId, id: &AssignmentId, claim: &Claim) -> Result<()> {
        self.connection.run(RELEASE_WORK.key(self.claim_key(space, id)).arg(to_json(claim))).await
    }
}
