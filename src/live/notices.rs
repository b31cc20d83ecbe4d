//! What a notice says, as a live store keeps it for heartbeats to fetch.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;
use utoipa::ToSchema;

use crate::{directory::Text, presence::NoticeId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NoticeContent {
    pub text: Text,
    /// Null if the notice has none.
    pub data: Value,
}

/// A single node's notices. They are kept as text, which is far smaller than a `Value` of many small parts.
#[derive(Default)]
pub(super) struct KeptNotices {
    by_id: HashMap<NoticeId, String>,
    /// All are kept for the same time, so the oldest goes first.
    expiries: VecDeque<(Instant, NoticeId)>,
}

impl KeptNotices {
    pub fn insert(&mut self, id: NoticeId, content: &NoticeContent, until: Instant) {
        self.by_id.insert(id, serde_json::to_string(content).unwrap_or_default());
        self.expiries.push_back((until, id));
    }

    pub fn get(&self, id: &NoticeId) -> Option<NoticeContent> {
        serde_json::from_str(self.by_id.get(id)?).ok()
    }

    pub fn drop_expired(&mut self) {
        while let Some((_, id)) = self.expiries.pop_front_if(|(until, _)| *until <= Instant::now()) {
            self.by_id.remove(&id);
        }
    }
}
