//! Removes a user, or a whole space, from everywhere.

use std::sync::Arc;

use futures_util::TryStreamExt;

use super::common::{
    audit_log::AuditLog,
    error::{Error, Result},
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Actor, Key, SpaceId, UserId},
    fault::{Code, Fault},
    history::{Erasure, History, Job},
    presence::Input,
    visitors::Visitors,
    work_pools::to_the_end,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    IfNoHistory,
    Erase,
    /// Erases, but keeps the daily totals under a random id.
    Anonymize,
}

#[derive(Clone)]
pub struct ErasureService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub visitors: Arc<Visitors>,
    pub signals: Signals,
    pub audit: Arc<AuditLog>,
}

impl ErasureService {
    /// A user who has history is erased only if that is confirmed.
    pub async fn erase_user(&self, access: &Access, user: UserId, removal: Removal) -> Result<()> {
        access.caller.may_administer()?;
        let key = access.key(user);
        self.engine.persistence.flush().await?;
        // A user whose changes were all set aside is not in the directory.
        if self.history.user(&key).await?.is_none() && !self.signals.set_aside.mentions(&key).await? {
            return Err(Error::not_found("user", &key.user));
        }
        self.erase(Erasure { space: key.space, user: Some(key.user) }, removal, access.actor()).await
    }

    pub async fn erase_space(&self, access: &Access, space: SpaceId, confirmed: bool) -> Result<()> {
        access.caller.may_administer()?;
        access.caller.may_name_space(&space)?;
        if space == SpaceId::default() {
            return Err(Fault::new(Code::BuiltIn, "the space `default` always exists").kind("space").id(&space).into());
        }
        self.engine.persistence.flush().await?;
        self.history.space(&space).await?.ok_or_else(|| Error::not_found("space", &space))?;
        self.erase(
            Erasure { space, user: None },
            if confirmed { Removal::Erase } else { Removal::IfNoHistory },
            access.actor(),
        )
        .await
    }

    async fn erase(&self, erasure: Erasure, removal: Removal, by: Actor) -> Result<()> {
        let confirmed = removal != Removal::IfNoHistory;
        if !confirmed && self.history.is_importing(&erasure.space).await? {
            let detail = "an import is under way, and may bring history; wait for it, or confirm with erase=true";
            return Err(Fault::new(Code::ImportUnderWay, detail).into());
        }
        if !confirmed && self.history.has_history(&erasure).await? {
            let detail = "there is history, which deleting would erase for good; confirm that with erase=true";
            return Err(Fault::new(Code::HasHistory, detail).into());
        }
        let service = self.clone();
        to_the_end(async move {
            let job = service.history.begin_erasure(&erasure, removal == Removal::Anonymize, &by).await?;
            service.finish(&job, erasure.user.as_ref()).await.map_err(Error::unfinished)
        })
        .await
    }

    /// Does all that follows the storing of the job. It can be repeated, on any node.
    pub(super) async fn finish(&self, job: &Job, user: Option<&UserId>) -> Result<()> {
        let space = &job.space;
        self.signals.space_changed(space).await?;
        let users = match user {
            Some(user) => vec![user.clone()],
            None => everyone(&self.engine, space).await?,
        };
        let live_version = erase_live(&self.engine, space, users).await?;
        // Versions follow the clock, so this also covers the records that only a spool or a snapshot still has.
        let version = (live_version + 1).max(self.engine.clock.now().0.unsigned_abs() * 1000);
        self.audit.flush().await?;
        self.history.erase(job, version).await?;
        self.signals.space_changed(space).await?;
        self.signals.set_aside.remove_erased().await?;
        if user.is_none() {
            // The API key could still give users a status until now. The tombstone blanks their records.
            let key = |user| Key { space: space.clone(), user };
            let late = everyone(&self.engine, space).await?.into_iter();
            self.engine.each(late.map(|user| (key(user), Task::Restore(Input::Tick, None)))).await?;
            // Now that the space is gone no more visitors arrive, and history drops the changes of these.
            let Visitors { engine, sites, .. } = &*self.visitors;
            erase_live(engine, space, everyone(engine, space).await?).await?;
            sites.write_bots().await?;
        }
        Ok(())
    }
}

async fn everyone(engine: &Engine, space: &SpaceId) -> Result<Vec<UserId>> {
    Ok(engine.store.records_of(space).await?.into_iter().map(|(user, _)| user).collect())
}

/// Ends the users' sessions, blanks their records, and waits until history has their last changes. Returns the highest
/// version among the records.
async fn erase_live(engine: &Engine, space: &SpaceId, users: Vec<UserId>) -> Result<u64> {
    let mut version = 0;
    for input in [Input::Kick, Input::Erase] {
        let task = |user: &UserId| (Key { space: space.clone(), user: user.clone() }, Task::Apply(input.clone()));
        let records: Vec<_> = engine.ask_each(users.iter().map(task)).try_collect().await?;
        version = records.iter().map(|(_, record)| record.version).fold(version, u64::max);
    }
    engine.persistence.flush().await?;
    Ok(version)
}
