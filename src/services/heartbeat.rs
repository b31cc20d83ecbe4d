//! Keeps a session alive over HTTP, for clients that cannot have a WebSocket.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    common::{
        edits::map_or_empty_list,
        error::{Error, Result, Submitted},
        idle::Idle,
    },
    sign_in::SignInService,
};
use crate::{
    actors::user::{Applied, Engine, Task, fresh_ids},
    auth::{Access, Caller},
    directory::{RoomId, Text},
    presence::{Attach, Client, ConnectionId, Counts, End, EndReason, Input, Meta, Peer, Transport, roster::Selection},
    visitors::Visitors,
};

#[derive(Deserialize, ToSchema)]
pub struct Heartbeat {
    pub token: Option<String>,
    /// Resumes this session, if it has not ended.
    session: Option<Text>,
    /// From the last answer. Without it a new connection is attached.
    connection: Option<Text>,
    idle_ms: Option<Idle>,
    device: Option<Text>,
    /// False for a session that never makes its user `available`. If left out, it stays as it is.
    takes_work: Option<bool>,
    /// Each room that the session is in, with its `meta`. If left out, the rooms stay as they are.
    #[serde(default, deserialize_with = "map_or_empty_list")]
    #[schema(value_type = Option<Object>)]
    rooms: Option<BTreeMap<RoomId, Value>>,
}

#[derive(Deserialize, ToSchema)]
pub struct Credential {
    pub token: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Leave {
    #[serde(flatten)]
    _credential: Credential,
    connection: Text,
    /// Ends the session at once, with no grace.
    r#final: Option<bool>,
}

pub struct HeartbeatAnswer {
    pub applied: Applied,
    /// `None` for a guest, and while the live store is away.
    pub counts: Option<Counts>,
}

#[derive(Clone)]
pub struct HeartbeatService {
    pub engine: Arc<Engine>,
    pub visitors: Arc<Visitors>,
    pub sign_in: SignInService,
}

impl HeartbeatService {
    /// Starts a session, resumes one, or keeps one alive.
    pub async fn beat(
        &self,
        access: &Access,
        beat: Heartbeat,
        Peer { ip, user_agent }: Peer,
    ) -> Result<HeartbeatAnswer> {
        let (caller, key) = (&access.caller, access.caller.may_be_present()?);
        let attach = Attach {
            session: beat.session.and_then(|session| session.parse().ok()),
            continues: beat.connection.as_ref().map(connection_named),
            new: fresh_ids(),
            client: Arc::new(Client { transport: Transport::Http, device: beat.device, ip, user_agent, viewed: None }),
            idle: beat.idle_ms.map(|idle| idle.0),
            rooms: beat.rooms.map(|rooms| checked_rooms(caller, rooms)).transpose()?,
            claims: access.claims.clone(),
            role: caller.token_role(),
            grants: caller.grants.clone(),
            takes_work: beat.takes_work,
            policy: access.space.policy.clone(),
        };
        let applied = self.engine.ask(&key, Task::Apply(Input::Attach(Box::new(attach)))).await?;
        if let Err(barred) = self.sign_in.recheck(caller) {
            // The user was barred, and their sessions were ended, while this one was being attached.
            self.engine.tell(&key, Task::Apply(Input::Kick));
            return Err(barred.into());
        }
        self.sign_in.update_policy(&key, &applied.record);
        Ok(HeartbeatAnswer { applied, counts: self.counts(access).await })
    }

    pub async fn leave(&self, access: &Access, leave: Submitted<Leave>) -> Result<()> {
        let (key, leave) = (access.caller.may_be_present()?, leave?);
        let reason = if leave.r#final == Some(true) { EndReason::Logout } else { EndReason::Closed };
        let end = End { at: self.engine.clock.heard_at(), reason };
        self.engine
            .ask(&key, Task::Apply(Input::Drop { connection: connection_named(&leave.connection), end }))
            .await?;
        Ok(())
    }

    async fn counts(&self, access: &Access) -> Option<Counts> {
        access.caller.may_see_space().ok()?;
        let visitors = self.visitors.online(&access.space).await.unwrap_or_default();
        let roster = self.engine.rosters.as_heard(&access.space.id).await.ok()?;
        let counts = roster.ask(|roster| roster.counts(&access.space, Selection::default(), access.caller.sight()));
        Some(Counts { visitors, ..counts })
    }
}

fn checked_rooms(caller: &Caller, rooms: BTreeMap<RoomId, Value>) -> Result<BTreeMap<RoomId, Option<Meta>>> {
    let check = |room: &RoomId, meta: &Value| {
        caller.may_enter(room)?;
        Meta::new(meta).map_err(Error::Invalid)
    };
    let checked = |(room, meta): (RoomId, Value)| match check(&room, &meta) {
        Ok(meta) => Ok((room, meta)),
        Err(error) => Err(Error::InRoom(room, Box::new(error))),
    };
    rooms.into_iter().map(checked).collect()
}

/// Text that the server never made names a connection that no session has.
fn connection_named(text: &Text) -> ConnectionId {
    text.parse().unwrap_or(ConnectionId(Uuid::nil()))
}
