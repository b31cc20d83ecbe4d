//! Sends a notice to the sockets of some users.

use std::sync::Arc;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::common::{
    error::{Error, Result, Submitted},
    signals::Signals,
};
use crate::{
    auth::Access,
    directory::Text,
    live::{Notice, Signal},
    presence::Scope,
};

#[derive(Deserialize, ToSchema)]
pub struct NoticeRequest {
    /// `{"all": true}`, `{"users": [...]}`, `{"department": id}` or `{"room": name}`.
    #[schema(value_type = Object)]
    scope: Scope,
    text: Text,
    #[serde(default)]
    data: Value,
}

#[derive(Clone)]
pub struct NoticeService {
    pub signals: Signals,
    pub frame_limit: ByteSize,
}

impl NoticeService {
    pub async fn send(&self, access: &Access, request: Submitted<NoticeRequest>) -> Result<()> {
        access.caller.may_administer()?;
        let NoticeRequest { scope, text, data } = request?;
        let frame = json!({"type": "notice", "text": text, "data": data}).to_string();
        if frame.len() as u64 > self.frame_limit.0 {
            return Err(Error::Invalid(format!("data: a notice must fit in limits.frame, {}", self.frame_limit)));
        }
        self.signals.send(Signal::Notice(Arc::new(Notice { space: access.space.id.clone(), scope, frame }))).await
    }
}
