//! Sends a notice to the sockets of some users.

use std::sync::Arc;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::common::{
    audit_log::AuditLog,
    error::{Result, Submitted},
    signals::Signals,
};
use crate::{
    auth::Access,
    directory::Text,
    fault::{Code, Fault},
    history::AuditEntry,
    live::{Notice, Signal},
    presence::{
        Scope,
        roster::{Member, Selection},
    },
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
    pub audit: Arc<AuditLog>,
}

impl NoticeService {
    /// Returns how many users it reached: those in the scope who have a socket that answers, on any node.
    pub async fn send(&self, access: &Access, request: Submitted<NoticeRequest>) -> Result<usize> {
        access.caller.may_send_notices()?;
        self.audit.check_room()?;
        let NoticeRequest { scope, text, data } = request?;
        let frame = json!({"type": "notice", "text": text, "data": data}).to_string();
        if frame.len() as u64 > self.frame_limit.0 {
            let what = format!("a notice must fit in limits.frame, {}", self.frame_limit);
            return Err(Fault::in_field(Code::TooLarge, "data", what).limit(self.frame_limit.0).into());
        }
        let space = &access.space;
        let notice = Arc::new(Notice { space: space.id.clone(), scope, frame });
        self.signals.send(Signal::Notice(notice.clone())).await?;
        let mut scope = json!(notice.scope);
        scope.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let entry = AuditEntry::new(&access.actor(), &space.id, "notice.sent", &space.id);
        // A notice to named users may be about them, and their erasure would not find it here.
        let text = scope.get("users").is_none().then_some(text);
        self.audit.note(entry.with(json!({"scope": scope, "text": text}))).await;
        let roster = self.signals.engine.rosters.current(&space.id).await?;
        let members = roster.ask(|roster| roster.members(space, Selection::of(&notice.scope)));
        let is_reached = |(user, record): &&Member| {
            record.has_live_socket() && notice.scope.includes(user, record, |own, top| space.is_within(own, top))
        };
        Ok(members.iter().filter(is_reached).count())
    }
}
