//! Lists and changes a space's alerts.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::common::{
    error::{Error, Result, Submitted},
    paging::{List, Paging},
    permissions::{Permissions, Who},
    signals::Signals,
};
use crate::{
    alerts::{Condition, Rule, RuleEdit},
    auth::{Access, Forbidden},
    clock::Clock,
    directory::{AlertId, EditMode},
    fault::{Code, Fault},
    history::{Alert, History},
    jobs::AlertWakeup,
};

#[derive(Clone)]
pub struct AlertService {
    pub history: Arc<History>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
    pub signals: Signals,
    pub job: Arc<AlertWakeup>,
}

impl AlertService {
    pub async fn list(&self, access: &Access, paging: &Paging) -> Result<List<Alert>> {
        let is_visible = self.visible_to(access).await?;
        let alerts = self.history.alerts(Some(&access.space.id)).await?;
        paging.slice(alerts.into_iter().filter(is_visible), |alert| &alert.id)
    }

    pub async fn get(&self, access: &Access, id: &AlertId) -> Result<Alert> {
        let is_visible = self.visible_to(access).await?;
        match self.history.alerts(Some(&access.space.id)).await?.into_iter().find(|alert| alert.id == *id) {
            Some(alert) if is_visible(&alert) => Ok(alert),
            Some(_) => Err(Forbidden("a supervisor sees only the alerts of their own departments").into()),
            None => Err(Error::not_found("alert", id)),
        }
    }

    /// `fields` is the body as it was sent, which tells a field that is null from one that is left out.
    pub async fn put(
        &self,
        access: &Access,
        id: &AlertId,
        mode: EditMode,
        edit: Submitted<RuleEdit>,
        fields: Submitted<Map<String, Value>>,
    ) -> Result<Alert> {
        access.caller.may_administer()?;
        let (edit, fields) = (edit?, fields?);
        let edit = |stored: Option<&Rule>| {
            mode.check("alert", id, stored.is_some())?;
            let rule = edit.apply(|name| fields.contains_key(name), stored)?;
            match &rule.condition {
                Condition::Overrun { status, .. } if access.space.status(status).is_none() => {
                    let what = format!("there is no status {:?}", &**status);
                    Err(Fault::in_field(Code::UnknownStatus, "status", what).id(status))
                }
                _ => Ok(rule),
            }
        };
        let alert = self.history.edit_alert(&access.space.id, id, edit, &access.actor()).await?;
        // A drop or a spike is measured from the first count, so the answer waits for that.
        let counted = self.job.counted();
        self.signals.space_changed(&access.space.id).await?;
        counted.await;
        Ok(alert)
    }

    pub async fn delete(&self, access: &Access, id: &AlertId) -> Result<()> {
        access.caller.may_administer()?;
        if !self.history.delete_alert(&access.space.id, id, self.clock.now(), &access.actor()).await? {
            return Err(Error::not_found("alert", id));
        }
        self.signals.space_changed(&access.space.id).await
    }

    /// A caller may see an alert exactly if the feed gives them its events.
    async fn visible_to(&self, access: &Access) -> Result<impl Fn(&Alert) -> bool + use<>> {
        access.caller.may_see_alerts()?;
        let reach = self.permissions.filter(access, Who::default()).await?.reach;
        Ok(move |alert: &Alert| {
            let department = alert.rule.department.as_ref();
            reach.as_ref().is_none_or(|reach| department.is_some_and(|id| reach.departments.contains(id)))
        })
    }
}
