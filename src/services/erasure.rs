//! Removes a user, or a whole space, from everywhere.

use std::sync::Arc;

use super::common::{
    error::{Error, Result},
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Key, SpaceId, UserId},
    history::{Erasure, History},
    presence::Input,
    visitors::Visitors,
    work_pools::to_the_end,
};

#[derive(Clone)]
pub struct ErasureService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub visitors: Arc<Visitors>,
    pub signals: Signals,
}

impl ErasureService {
    /// A user who has history is erased only if that is `confirmed`.
    pub async fn erase_user(&self, access: &Access, user: UserId, confirmed: bool) -> Result<()> {
        access.caller.may_administer()?;
        let key = access.key(user);
        self.engine.persistence.flush().await?;
        self.history.user(&key).await?.ok_or_else(|| Error::not_found("user", &key.user))?;
        self.erase(Erasure { space: key.space, user: Some(key.user) }, confirmed).await
    }

    pub async fn erase_space(&self, access: &Access, space: SpaceId, confirmed: bool) -> Result<()> {
        access.caller.may_administer()?;
        access.caller.may_name_space(&space)?;
        if space == SpaceId::default() {
            return Err(Error::invalid("the space `default` always exists"));
        }
        self.engine.persistence.flush().await?;
        self.history.space(&space).await?.ok_or_else(|| Error::not_found("space", &space))?;
        self.erase(Erasure { space, user: None }, confirmed).await
    }

    async fn erase(&self, erasure: Erasure, confirmed: bool) -> Result<()> {
        if !confirmed && self.history.has_history(&erasure).await? {
            return Err(Error::Conflict(
                "there is history, which deleting would erase for good; confirm that with erase=true",
            ));
        }
        let service = self.clone();
        to_the_end(async move { service.erase_everywhere(&erasure).await }).await
    }

    /// If this fails midway, the users are left disabled, and it can be repeated.
    async fn erase_everywhere(&self, erasure: &Erasure) -> Result<()> {
        let space = &erasure.space;
        self.history.bar(erasure).await?;
        self.signals.space_changed(space).await?;
        let users = match &erasure.user {
            Some(user) => vec![user.clone()],
            None => everyone(&self.engine, space).await?,
        };
        erase_live(&self.engine, space, users).await?;
        self.history.erase(erasure).await?;
        self.signals.space_changed(space).await?;
        if erasure.user.is_none() {
            // Now that the space is gone no more visitors arrive, and history drops the changes of these.
            let Visitors { engine, sites, .. } = &*self.visitors;
            erase_live(engine, space, everyone(engine, space).await?).await?;
            sites.write_bots().await?;
        }
        Ok(())
    }
}

async fn everyone(engine: &Engine, space: &SpaceId) -> Result<Vec<UserId>> {
    Ok(engine.store.roster(space).await?.into_iter().map(|(user, _)| user).collect())
}

/// Ends the users' sessions, blanks their records, and waits until history has their last changes.
async fn erase_live(engine: &Engine, space: &SpaceId, users: Vec<UserId>) -> Result<()> {
    for input in [Input::Kick, Input::Erase] {
        let task = |user: &UserId| (Key { space: space.clone(), user: user.clone() }, Task::Apply(input.clone()));
        engine.each(users.iter().map(task)).await?;
    }
    Ok(engine.persistence.flush().await?)
}
