//! Starts, renews and ends the sessions that a backend holds for a user.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    common::{
        edits::checked_seconds,
        error::{Error, Result, Submitted},
        flush::Flusher,
    },
    set_status::SetStatusService,
    sign_in::SignInService,
};
use crate::{
    actors::user::{Applied, Engine, Task, fresh_ids},
    auth::{self, Access},
    directory::{Key, SessionName, StatusId, Text, UserId, refuse_blank},
    history::History,
    presence::{Attach, Choice, Client, Input, Presence, Renewal, SessionId, Sight, Transport},
    time::Time,
};

/// A user is shown online for this long after a backend has died.
const LONGEST_TTL_SECONDS: u64 = 3600;

#[derive(Deserialize, ToSchema)]
pub struct BackendSessionRequest {
    /// How long the session lasts unless it is renewed: an hour at most.
    ttl_seconds: f64,
    /// Read when the session starts.
    device: Option<Text>,
    /// It lies over the user's own status until the session ends, or is renewed without it.
    status: Option<StatusId>,
    /// Whether the session makes its user `available`. False by default.
    takes_work: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct RenewedSession {
    /// Its id in history.
    session: Option<SessionId>,
    #[serde(flatten)]
    presence: Presence,
}

pub struct BackendSessionService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub sign_in: SignInService,
    pub set_status: SetStatusService,
    pub flusher: Flusher,
}

impl BackendSessionService {
    pub async fn renew(
        &self,
        access: &Access,
        user: UserId,
        name: SessionName,
        request: Submitted<BackendSessionRequest>,
    ) -> Result<RenewedSession> {
        access.caller.may_hold_sessions()?;
        let (BackendSessionRequest { ttl_seconds, device, status, takes_work }, key) = (request?, access.key(user));
        refuse_blank("name", Some(&name))?;
        let ttl = checked_seconds("ttl_seconds", ttl_seconds, LONGEST_TTL_SECONDS)?;
        let status = match status {
            Some(id) => Some(Choice::new(&self.set_status.status(&key.space, &id).await?, None)),
            None => None,
        };
        self.check_known(&key).await?;
        self.check_enabled(&key)?;
        let attach = Attach::plain(fresh_ids(), Client { device, ..Client::new(Transport::Backend) });
        let attach = Attach { takes_work: takes_work.or(Some(false)), policy: access.space.policy.clone(), ..attach };
        let renewal = Input::Renew(Box::new(Renewal { name, ttl, status, attach }));
        let Applied { record, attached, .. } = self.engine.ask(&key, Task::Apply(renewal)).await?;
        // The user may have been disabled, and their sessions ended, while this one was being started.
        self.check_enabled(&key).inspect_err(|_| self.engine.tell(&key, Task::Apply(Input::Kick)))?;
        self.sign_in.update_policy(&key, &record);
        Ok(RenewedSession {
            session: attached.map(|attached| attached.session),
            presence: record.presence(&key.user, Sight::Full),
        })
    }

    /// It does nothing if the session has ended already.
    pub async fn end(&self, access: &Access, user: UserId, name: SessionName) -> Result<()> {
        access.caller.may_hold_sessions()?;
        let key = access.key(user);
        self.check_known(&key).await?;
        self.engine.ask(&key, Task::Apply(Input::Release(name))).await?;
        self.flusher.flush_if_quick().await;
        Ok(())
    }

    /// Whoever is in the live store is known without the database.
    async fn check_known(&self, key: &Key) -> Result<()> {
        let is_live = self.engine.store.load(key).await?.is_some_and(|stored| !stored.record.is_blank());
        let is_known = is_live || !key.user.is_anonymous() && self.history.user(key).await?.is_some();
        if is_known { Ok(()) } else { Err(Error::not_found("user", &key.user)) }
    }

    fn check_enabled(&self, key: &Key) -> Result<(), auth::Error> {
        let barred_until = self.sign_in.spaces.peek(&key.space).and_then(|space| space.barred_until(&key.user));
        if barred_until == Some(Time::NEVER) { Err(auth::Error::Disabled) } else { Ok(()) }
    }
}
