//! Accepts or refuses a credential.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::common::error::Result;
use crate::{
    actors::user::{Engine, Task},
    auth::{self, Access, Caller, Verifier},
    directory::{Key, SpaceId},
    history::SpaceCache,
    presence::Input,
};

/// An admin's request goes on after this long, so that they can work while a store is away.
const NOTE_ADMIN_WITHIN: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct SignInService {
    pub engine: Arc<Engine>,
    pub verifier: Arc<Verifier>,
    pub spaces: Arc<SpaceCache>,
}

impl SignInService {
    /// `space` is where the API key acts. A token names its own space, which is created if it does not exist.
    pub async fn admit(&self, credential: &str, space: Option<&SpaceId>) -> Result<Access, auth::Error> {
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
        Ok(Access { caller, claims, space })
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

    /// Checks again, without waiting, that a caller has not been disabled or revoked since they were admitted.
    pub fn recheck(&self, caller: &Caller) -> Result<(), auth::Error> {
        self.spaces.peek(&caller.space).map_or(Ok(()), |space| caller.check_against(&space))
    }
}
