//! A message to a room's watchers, such as a reaction. It is passed on at most once, and never stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    ids::ConnectionId,
    json::{Json, TooLarge},
    view::Sight,
};
use crate::directory::{Key, RoomId, UserId};

const DATA_BYTES: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoomMessage {
    pub from: Key,
    /// The sender's. It does not get the message back, but the user's other tabs do.
    pub connection: ConnectionId,
    pub room: RoomId,
    data: Json,
    /// Whether the sender was invisible.
    pub hidden: bool,
}

impl RoomMessage {
    pub fn new(from: Key, connection: ConnectionId, room: RoomId, data: &Value) -> Result<Self, TooLarge> {
        Ok(Self { from, connection, room, data: Json::within(DATA_BYTES, "data", data)?, hidden: false })
    }

    /// An invisible user's message would show that they are there, so it reaches only those who can see them.
    pub fn reaches(&self, sight: Sight, user: Option<&UserId>, connection: Option<ConnectionId>) -> bool {
        connection != Some(self.connection) && (!self.hidden || sight == Sight::Full || user == Some(&self.from.user))
    }

    pub fn frame(&self) -> String {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "message")]
        struct Frame<'a> {
            room: &'a RoomId,
            from: &'a UserId,
            data: &'a Json,
        }
        serde_json::to_string(&Frame { room: &self.room, from: &self.from.user, data: &self.data }).unwrap_or_default()
    }
}
