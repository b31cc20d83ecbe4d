//! Makes, lists and revokes a space's keys.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::common::{
    error::{Error, Result, Submitted},
    key_uses::KeyUses,
    pages::Pages,
    signals::Signals,
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::{KeyId, KeyScope, ScopedKey, Text, refuse_blank},
    fault::{Code, Fault},
    history::History,
    time::Time,
    work_pools::to_the_end,
};

#[derive(Deserialize, ToSchema)]
pub struct KeyRequest {
    /// What it is for.
    name: Text,
    scopes: BTreeSet<KeyScope>,
    /// Left out, it lasts until it is revoked.
    #[schema(value_type = Option<String>, format = DateTime)]
    expires_at: Option<Timestamp>,
}

#[derive(Clone)]
pub struct KeyService {
    pub history: Arc<History>,
    pub uses: Arc<KeyUses>,
    pub signals: Signals,
}

impl KeyService {
    /// Oldest first.
    pub async fn list(&self, access: &Access) -> Result<Pages<ScopedKey>> {
        access.caller.may_administer()?;
        _ = self.uses.flush().await;
        let (history, space) = (self.history.clone(), access.space.id.clone());
        Ok(Pages::new(async move |paging| paging.slice(history.keys(&space).await?, |key| &key.id)))
    }

    /// Returns the key itself too, which cannot be had again. By then every node accepts it.
    pub async fn create(&self, access: &Access, request: Submitted<KeyRequest>) -> Result<(ScopedKey, String)> {
        access.caller.may_administer()?;
        let KeyRequest { name, scopes, expires_at } = request?;
        let (created_at, expires_at) = (Clock::wall(), expires_at.map(Time::from));
        refuse_blank("name", Some(&name))?;
        if scopes.is_empty() {
            return Err(Fault::in_field(Code::MissingField, "scopes", "a key needs at least one").into());
        }
        if expires_at.is_some_and(|at| at <= created_at) {
            return Err(Fault::in_field(Code::InvalidValue, "expires_at", "it must be in the future").into());
        }
        let (id, secret) = (KeyId::stored(&Uuid::now_v7().to_string()), ScopedKey::generate(&access.space.id));
        let key = ScopedKey {
            id,
            hash: ScopedKey::hash_of(&secret),
            name,
            scopes,
            created_at,
            expires_at,
            last_used_at: None,
        };
        self.history.add_key(&access.space.id, &key, &access.actor()).await?;
        // The key is stored, so its maker must learn it. A node that is not told now reads the space again soon.
        _ = self.signals.space_changed(&access.space.id).await;
        Ok((key, secret))
    }

    /// Returns once every node refuses the key. Its sockets and streams are closed.
    pub async fn revoke(&self, access: &Access, id: KeyId) -> Result<()> {
        access.caller.may_administer()?;
        let (service, space, by) = (self.clone(), access.space.id.clone(), access.actor());
        to_the_end(async move {
            let existed = service.history.revoke_key(&space, &id, &by).await?;
            // Also if it did not exist, since this may be a second try after the nodes could not be told.
            service.signals.space_changed(&space).await.map_err(Error::unfinished)?;
            if existed { Ok(()) } else { Err(Error::not_found("key", &id)) }
        })
        .await
    }
}
