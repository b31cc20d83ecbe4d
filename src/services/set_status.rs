//! Sets a user's status.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::common::{
    audit_log::AuditLog,
    error::{Result, Submitted},
    flush::Flusher,
    permissions::Permissions,
};
use crate::{
    actors::user::{Engine, Task},
    auth::{Access, Caller},
    directory::{StatusId, Text, UserId, is_blank, refuse_blank},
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
        let mut space = self.spaces.get(&caller.space).await?;
        if space.status(&request.status).is_none() && self.history.is_readable() {
            // Another node may have added it a moment ago.
            space = self.spaces.reload(&caller.space).await?;
        }
        let unknown = || format!("this space has no status {:?}; GET /v1/statuses lists them", &*request.status);
        let status = space
            .status(&request.status)
            .ok_or_else(|| Fault::new(Code::UnknownStatus, unknown()).id(&request.status))?;
        let choice = Choice::new(status, request.text.filter(|text| !is_blank(text)));
        let lasts = request.expires_in_seconds.map(checked_length).transpose()?;
        Ok(Input::SetStatus { choice, lasts, by: caller.user.clone() })
    }
}

fn checked_length(seconds: f64) -> Result<Duration, Fault> {
    let fault = |code| {
        Fault::new(code, "`expires_in_seconds` must be above zero and at most a year").field("expires_in_seconds")
    };
    if seconds > LONGEST_SECONDS as f64 {
        return Err(fault(Code::OutOfRange).max(LONGEST_SECONDS));
    }
    Duration::try_from_secs_f64(seconds).ok().filter(|lasts| !lasts.is_zero()).ok_or_else(|| fault(Code::NotPositive))
}
