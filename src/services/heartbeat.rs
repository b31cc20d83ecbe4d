//! Keeps a session alive over HTTP, and sends its messages, for clients that cannot have a WebSocket.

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
    fault::{Code, Fault},
    live::NoticeContent,
    presence::{
        Attach, Client, ConnectionId, Counts, End, EndReason, Input, Meta, Peer, RoomMessage, Transport, Ttl,
        roster::Selection,
    },
    time::Time,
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
    /// For each of `rooms`, the keys of its `meta` that go after so many milliseconds, or when the connection drops.
    #[serde(default, deserialize_with = "map_or_empty_list")]
    #[schema(value_type = Option<BTreeMap<String, BTreeMap<String, f64>>>)]
    expires_in_ms: Option<TtlsByRoom>,
}

type TtlsByRoom = BTreeMap<RoomId, BTreeMap<String, Ttl>>;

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

#[derive(Deserialize, ToSchema)]
pub struct SendMessage {
    #[serde(flatten)]
    _credential: Credential,
    /// From the last heartbeat's answer.
    connection: Text,
    room: RoomId,
    /// Any JSON, of up to 4,096 bytes.
    #[serde(default)]
    data: Value,
}

pub struct HeartbeatAnswer {
    pub applied: Applied,
    pub notices: Vec<NoticeContent>,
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
        let (new, ttls) = (fresh_ids(), beat.expires_in_ms.unwrap_or_default());
        let checked = |rooms| checked_rooms(caller, rooms, ttls, new.connection, self.engine.clock.now());
        let attach = Attach {
            session: beat.session.and_then(|session| session.parse().ok()),
            continues: beat.connection.as_ref().map(connection_named),
            new,
            client: Arc::new(Client { transport: Transport::Http, device: beat.device, ip, user_agent, viewed: None }),
            idle: beat.idle_ms.map(|idle| idle.0),
            rooms: beat.rooms.map(checked).transpose()?,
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
        // The heartbeat has counted, so it is answered even if its notices cannot be read.
        let notices = self.engine.store.notices(&applied.notices).await.unwrap_or_default();
        Ok(HeartbeatAnswer { applied, notices, counts: self.counts(access).await })
    }

    pub async fn send(&self, access: &Access, request: Submitted<SendMessage>) -> Result<()> {
        let (key, SendMessage { connection, room, data, .. }) = (access.caller.may_be_present()?, request?);
        access.caller.may_enter(&room)?;
        let message = RoomMessage::new(key.clone(), connection_named(&connection), room, &data);
        let message =
            message.map_err(|error| Fault::new(Code::TooLarge, &error).field("data").limit(error.limit as u64))?;
        self.engine.ask(&key, Task::Send(Box::new(message))).await?;
        Ok(())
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

/// The rules tie the timed keys to the connection that the heartbeat ends up with, which may not be `connection`.
fn checked_rooms(
    caller: &Caller,
    rooms: BTreeMap<RoomId, Value>,
    mut ttls: TtlsByRoom,
    connection: ConnectionId,
    now: Time,
) -> Result<BTreeMap<RoomId, Option<Meta>>> {
    let mut check = |room: &RoomId, meta: &Value| {
        caller.may_enter(room)?;
        let meta = Meta::with_ttls(meta, ttls.remove(room).unwrap_or_default(), connection, now);
        meta.map_err(|error| Error::Invalid(error.to_string()))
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
