//! Sets a user's status.

use std::sync::Arc;

use serde_json::json;

use super::common::{
    audit_log::AuditLog,
    edits::checked_seconds,
    error::{Result, Submitted},
    flush::Flusher,
    permissions::Permissions,
};
use crate::{
    actors::user::{Engine, Task},
    auth::{Access, Caller},
    directory::{SpaceId, Status, StatusId, Text, UserId, is_blank, refuse_blank},
    fault::{Code, Fault},
    history::{AuditEntry, History, SpaceCache},
    presence::{Choice, Input, Presence, Sight},
};

const LONGEST_SECONDS: u64 = 366 * 86_400;

/// The body of a `status` frame, and of the route that sets a status.
#[derive(Debug, serde::Deserialize, utoipa::ToSchema)]
pub struct StatusRequest {
    pub status: StatusId,
    pub text: Option<Text>,
    /// After this time, online or not, the last untimed status returns.
    pub expires_in_seconds: Option<f64>,
}

#[derive(Clone)]
pub struct SetStatusService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub spaces: Arc<SpaceCache>,
    pub permissions: Permissions,
    pub flusher: Flusher,
    pub audit: Arc<AuditLog>,
}

impl SetStatusService {
    /// Sets the caller's own status, or that of someone whom they oversee.
    pub async fn set(&self, access: &Access, user: &UserId, request: Submitted<StatusRequest>) -> Result<Presence> {
        access.caller.may_set_statuses()?;
        let mut others_record = None;
        if !access.caller.is(user) {
            others_record = Some(self.permissions.may_act_on(access, user).await?);
            self.audit.check_room()?;
        }
        refuse_blank("id", Some(user))?;
        let input = self.input(&access.caller, request?).await?;
        let record = self.engine.ask(&access.key(user.clone()), Task::Apply(input)).await?.record;
        self.flusher.flush_if_quick().await;
        if let Some(before) = others_record {
            let [before, after] = [&before, &record].map(|record| {
                let Presence { status, status_text, status_until, .. } = record.presence(user, Sight::Full);
                json!({"status": status, "text": status_text, "until": status_until})
            });
            // Its transaction is synced, and so the status survives a power cut too.
            if before != after {
                let entry = AuditEntry::new(&access.actor(), &access.space.id, "user.status_set", user).with(after);
                self.audit.note(AuditEntry { before: Some(before), ..entry }).await;
            }
        }
        Ok(record.presence(user, Sight::Full))
    }

    /// The input that sets a status. A socket commits it itself, to keep it in order with its other frames.
    pub async fn input(&self, caller: &Caller, request: StatusRequest) -> Result<Input> {
        caller.may_set_statuses()?;
        let status = &self.status(&caller.space, &request.status).await?;
        if !status.self_set {
            caller.may_set_reserved_statuses()?;
        }
        let choice = Choice::new(status, request.text.filter(|text| !is_blank(text)));
        let lasts = request
            .expires_in_seconds
            .map(|seconds| checked_seconds("expires_in_seconds", seconds, LONGEST_SECONDS))
            .transpose()?;
        Ok(Input::SetStatus { choice, lasts, by: caller.user.clone() })
    }

    pub(super) async fn status(&self, space: &SpaceId, id: &StatusId) -> Result<Status> {
        let mut space = self.spaces.get(space).await?;
        if space.status(id).is_none() && self.history.is_readable() {
            // Another node may have added it a moment ago.
            space = self.spaces.reload(&space.id).await?;
        }
        let unknown = || format!("this space has no status {:?}; GET /v1/statuses lists them", &**id);
        Ok(space.status(id).cloned().ok_or_else(|| Fault::new(Code::UnknownStatus, unknown()).id(id))?)
    }
}
