//! Accepts or refuses a credential.

use std::sync::Arc;

use super::common::error::Result;
use crate::{
    auth::{self, Access, Caller, Verifier},
    directory::SpaceId,
    history::SpaceCache,
};

#[derive(Clone)]
pub struct SignInService {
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
            self.spaces.open(&caller.space).await
        };
        caller.check_against(&space)?;
        Ok(Access { caller, claims, space })
    }

    /// Checks again, without waiting, that a caller has not been disabled or revoked since they were admitted.
    pub fn recheck(&self, caller: &Caller) -> Result<(), auth::Error> {
        self.spaces.peek(&caller.space).map_or(Ok(()), |space| caller.check_against(&space))
    }
}
