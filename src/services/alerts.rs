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
    directory::{AlertId, DepartmentId, EditMode},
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
        let alerts = self.history.alerts(Some(&access.space.id)).await?;
        paging.slice(self.seen_by(access, alerts).await?, |alert| &alert.id)
    }

    pub async fn get(&self, access: &Access, id: &AlertId) -> Result<Alert> {
        let mut alerts = self.history.alerts(Some(&access.space.id)).await?;
        alerts.retain(|alert| alert.id == *id);
        let exists = !alerts.is_empty();
        match self.seen_by(access, alerts).await?.pop() {
            Some(alert) => Ok(alert),
            None if exists => Err(Forbidden("a supervisor sees only the alerts of their own departments").into()),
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

    /// A caller sees as much of an alert as the feed gives them events of. So of an alert about single users that is set
    /// above their departments, a supervisor sees their own people.
    async fn seen_by(&self, access: &Access, alerts: Vec<Alert>) -> Result<Vec<Alert>> {
        access.caller.may_see_alerts()?;
        let Some(reach) = self.permissions.filter(access, Who::default()).await?.reach else { return Ok(alerts) };
        let is_theirs = |department: Option<&DepartmentId>| department.is_some_and(|id| reach.departments.contains(id));
        let (supervised, mut seen) = (self.permissions.supervised(access).await?, Vec::new());
        for mut alert in alerts {
            let top = alert.rule.department.as_ref();
            let covers = |own| top.is_none_or(|top| access.space.is_within(Some(own), top));
            if is_theirs(top) {
                seen.push(alert);
            } else if alert.rule.is_about_users() && supervised.iter().any(covers) {
                let users = Vec::from_iter(alert.about.keys().cloned());
                for (user, record) in self.permissions.reader.records(&access.space.id, &users).await? {
                    if !is_theirs(record.profile.department()) {
                        alert.about.remove(&user);
                    }
                }
                // It may have been firing on a count before its kind was changed.
                seen.push(Alert { firing: None, ..alert });
            }
        }
        Ok(seen)
    }
}
