//! Accepts or refuses a credential.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::common::{error::Result, key_uses::KeyUses};
use crate::{
    actors::user::{Engine, Task},
    auth::{self, Access, Caller, Verifier},
    clock::Clock,
    directory::{Key, Profile, ScopedKey, SpaceId},
    history::SpaceCache,
    presence::{Input, Record},
};

/// An admin's request goes on after this long, so that they can work while a store is away.
const NOTE_ADMIN_WITHIN: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct SignInService {
    pub engine: Arc<Engine>,
    pub verifier: Arc<Verifier>,
    pub spaces: Arc<SpaceCache>,
    pub key_uses: Arc<KeyUses>,
}

impl SignInService {
    /// `space` is where the API key acts. A key names its own space. So does a token, and that space is created if it
    /// does not exist.
    pub async fn admit(&self, credential: &str, space: Option<&SpaceId>) -> Result<Access, auth::Error> {
        if let Some(space) = ScopedKey::space_of(credential) {
            return Box::pin(self.admit_key(credential, space)).await;
        }
        let (caller, claims) = self.verifier.verify(credential, space).await?;
        let space = if caller.is_api_key() {
            self.spaces.get(&caller.space).await
        } else {
            self.spaces.for_sign_in(&caller.space).await
        };
        let space = space.map_err(|_| auth::Error::SpaceUnknown)?;
        caller.check_against(&space)?;
        if !caller.is_api_key() {
            self.spaces.create_if_missing(&space.id);
        }
        Ok(Access { caller, claims, space, ip: None })
    }

    async fn admit_key(&self, credential: &str, id: SpaceId) -> Result<Access, auth::Error> {
        // First as for the public, so that made-up keys cannot fill the cache with made-up spaces.
        self.spaces.find(&id).await.map_err(|_| auth::Error::SpaceUnknown)?.ok_or(auth::Error::UnknownKey)?;
        let space = self.spaces.for_sign_in(&id).await.map_err(|_| auth::Error::SpaceUnknown)?;
        let key = space.keys.get(&ScopedKey::hash_of(credential)).ok_or(auth::Error::UnknownKey)?;
        let caller = Caller::of_key(id, key.clone());
        caller.check_against(&space)?;
        if caller.refused_from() <= Clock::wall() {
            return Err(auth::Error::KeyExpired);
        }
        self.key_uses.note(&caller.space, &key.id);
        Ok(Access { caller, claims: Profile::default(), space, ip: None })
    }

    /// Marks the caller's record if they are an admin, so that no supervisor can lock them out. Going online does that
    /// too, but an admin may only ever use the console, or be online with a member's token beside it.
    pub async fn note_admin(&self, caller: &Caller) {
        let Some((user, until)) = caller.user.clone().zip(caller.admin_until()) else { return };
        let key = Key { space: caller.space.clone(), user };
        let note = async {
            if self
                .engine
                .reader
                .record(&key.space, &key.user)
                .await
                .is_ok_and(|record| record.lacks_admin_token(until))
            {
                _ = self.engine.ask(&key, Task::Apply(Input::ActedAsAdmin(until))).await;
            }
        };
        _ = Box::pin(timeout(NOTE_ADMIN_WITHIN, note)).await;
    }

    /// For a user who has just come online: their space's policy may have been edited since they were admitted.
    pub fn update_policy(&self, key: &Key, record: &Record) {
        let policy = self.spaces.peek(&key.space).and_then(|space| space.policy.clone());
        if let Some(policy) = policy.filter(|policy| record.lacks_policy(policy)) {
            self.engine.tell(key, Task::Amend(Input::Policy(policy)));
        }
    }

    /// Resolves once the caller has been disabled or revoked.
    pub async fn until_refused(&self, caller: &Caller) {
        while self.recheck(caller).is_ok() {
            self.spaces.until_any_changes().await;
        }
    }

    /// Checks again, without waiting, that a caller has not been disabled or revoked since they were admitted.
    pub fn recheck(&self, caller: &Caller) -> Result<(), auth::Error> {
        self.spaces.peek(&caller.space).map_or(Ok(()), |space| caller.check_against(&space))
    }
}
