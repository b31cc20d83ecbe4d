//! Sends a notice to some users: to their sockets at once, and to their HTTP sessions with the next heartbeat.

use std::sync::Arc;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::common::{
    audit_log::AuditLog,
    error::{Result, Submitted},
    notice_budget::NoticeBudget,
    permissions::Permissions,
    signals::Signals,
};
use crate::{
    actors::user::Task,
    auth::Access,
    directory::{DepartmentId, Text},
    fault::{Code, Fault},
    history::AuditEntry,
    live::{Notice, NoticeContent, Signal},
    presence::{
        Input, NoticeId, Scope,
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
    pub permissions: Permissions,
    pub budget: Arc<NoticeBudget>,
}

impl NoticeService {
    /// Returns how many users it reached: those in the scope who have a connection that is not in doubt, on any node.
    pub async fn send(&self, access: &Access, request: Submitted<NoticeRequest>) -> Result<usize> {
        access.caller.may_send_notices()?;
        self.audit.check_room()?;
        let NoticeRequest { scope, text, data } = request?;
        self.check_reach(access, &scope).await?;
        let frame = json!({"type": "notice", "text": text, "data": data}).to_string();
        if frame.len() as u64 > self.frame_limit.0 {
            let what = format!("a notice must fit in limits.frame, {}", self.frame_limit);
            return Err(Fault::in_field(Code::TooLarge, "data", what).limit(self.frame_limit.0).into());
        }
        let (space, engine) = (&access.space, &self.signals.engine);
        let recipients = self.recipients(access, &scope).await?;
        let over_http = Vec::from_iter(recipients.iter().filter(|(_, record)| record.has_http_session()));
        let id = NoticeId(Uuid::now_v7());
        if !over_http.is_empty() {
            // A session that sends no heartbeat for this long has ended.
            let (now, lasts) = (engine.clock.now(), engine.timings.http_timeout + engine.timings.grace);
            let spent = self.budget.spend(&space.id, frame.len() as u64, now, now + lasts);
            spent.inspect_err(|_| engine.metrics.dropped("notices"))?;
            engine.store.keep_notice(id, &NoticeContent { text: text.clone(), data }, lasts).await?;
        }
        let notice = Arc::new(Notice { space: space.id.clone(), scope, frame });
        self.signals.send(Signal::Notice(notice.clone())).await?;
        self.note_in_audit(access, &notice.scope, text).await;
        engine
            .each(over_http.iter().map(|(user, _)| (access.key(user.clone()), Task::Amend(Input::Notice(id)))))
            .await?;
        Ok(recipients.iter().filter(|(_, record)| record.can_be_notified()).count())
    }

    /// A supervisor reaches their departments. A room may have anyone in it, so they cannot name one.
    async fn check_reach(&self, access: &Access, scope: &Scope) -> Result<()> {
        let Err(forbidden) = access.caller.may_notify_anyone() else { return Ok(()) };
        let supervised = self.permissions.supervised(access).await?;
        let is_theirs = |department: Option<&DepartmentId>| {
            access.caller.may_oversee(&access.space, &supervised, department).is_ok()
        };
        let allowed = match scope {
            Scope::Department(department) => is_theirs(Some(department)),
            Scope::Users(users) => {
                let others = Vec::from_iter(users.iter().filter(|user| !access.caller.is(user)).cloned());
                let records = self.permissions.reader.records(&access.space.id, &others).await?;
                records.iter().all(|(_, record)| is_theirs(record.profile.department()))
            }
            Scope::All | Scope::Room(_) => false,
        };
        if allowed { Ok(()) } else { Err(forbidden.into()) }
    }

    async fn recipients(&self, Access { space, .. }: &Access, scope: &Scope) -> Result<Vec<Member>> {
        let roster = self.signals.engine.rosters.current(&space.id).await?;
        Ok(roster.ask(|roster| match scope {
            Scope::Users(users) => {
                users.iter().filter_map(|user| Some((user.clone(), roster.record(user)?.clone()))).collect()
            }
            _ => roster.members(space, Selection::of(scope)),
        }))
    }

    async fn note_in_audit(&self, access: &Access, scope: &Scope, text: Text) {
        // A notice to named users may be about them, and their erasure would not find it here.
        let text = (!matches!(scope, Scope::Users(_))).then_some(text);
        let mut scope = json!(scope);
        scope.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let entry = AuditEntry::new(&access.actor(), &access.space.id, "notice.sent", &access.space.id);
        self.audit.note(entry.with(json!({"scope": scope, "text": text}))).await;
    }
}
