//! Reads the audit trail.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::IntoParams;

use super::common::{
    audit_log::AuditLog,
    error::Result,
    pages::Pages,
    paging::{List, Order},
    range::Between,
};
use crate::{
    auth::Access,
    directory::Text,
    history::{AuditEntry, AuditFilter, History},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// A user's or a key's id, a command's name, or `api_key`.
    #[param(value_type = Option<String>)]
    actor: Option<Text>,
    /// An action such as `user.erased`, or a noun such as `user` for all of its actions.
    #[param(value_type = Option<String>)]
    action: Option<Text>,
    #[param(value_type = Option<String>)]
    target: Option<Text>,
    #[serde(default)]
    #[param(inline)]
    order: Order,
}

pub struct AuditService {
    pub history: Arc<History>,
    pub log: Arc<AuditLog>,
}

impl AuditService {
    /// Unlike other lists, it covers all time unless it is given a range.
    pub async fn list(&self, access: &Access, query: AuditQuery, between: Between) -> Result<Pages<AuditEntry>> {
        access.caller.may_read_audit()?;
        let range = between.times_or_always(&access.space.calendar)?;
        let [actor, action, target] =
            [query.actor, query.action, query.target].map(|text| text.map(|it| it.to_string()));
        let filter = AuditFilter {
            space: access.space.id.clone(),
            range,
            actor,
            action,
            target,
            newest_first: query.order == Order::Desc,
        };
        _ = self.log.flush().await;
        Ok(audit_pages(self.history.clone(), filter))
    }
}

pub(super) fn audit_pages(history: Arc<History>, filter: AuditFilter) -> Pages<AuditEntry> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        Ok(List::of(history.audit_entries(&filter, &page).await?, &page, |last| (last.at, last.id)))
    })
}
