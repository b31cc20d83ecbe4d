//! Stores alerts. An alert's state changes in the same transaction that appends its `fired` or `resolved` event, so
//! each change produces exactly one event.

use rollcall_entity::{alert, department, event};
use sea_orm::{ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder};
use serde_json::json;

use super::events::{data_of, event_id};
use crate::{
    alerts::{Firing, Rule, Verdict},
    directory::{Actor, AlertId, SpaceId},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{insert_missing, upsert},
            values::{from_json, parse, some_string, to_json, to_word},
        },
    },
    presence::{EventData, EventType},
    time::Time,
};

const ALERTS_PER_SPACE: u64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub space: SpaceId,
    pub id: AlertId,
    pub rule: Rule,
    pub firing: Option<Firing>,
}

impl Alert {
    fn of(row: alert::Model) -> Result<Self> {
        let firing = row.firing.as_deref().map(from_json).transpose()?;
        Ok(Self { space: parse(&row.space)?, id: parse(&row.id)?, rule: from_json(&row.rule)?, firing })
    }

    async fn load(transaction: &WriteTransaction<'_>, space: &SpaceId, id: &AlertId) -> Result<Option<Self>> {
        alert::Entity::find_by_id((space.to_string(), id.to_string()))
            .one(&**transaction)
            .await?
            .map(Self::of)
            .transpose()
    }

    async fn save(&self, transaction: &WriteTransaction<'_>) -> Result<()> {
        let row = alert::Model {
            space: self.space.to_string(),
            id: self.id.to_string(),
            rule: to_json(&self.rule),
            firing: self.firing.as_ref().map(to_json),
        };
        upsert::<alert::Entity>(&**transaction, vec![row]).await
    }

    /// Builds the row of an event about this alert. Its `data` includes the alert's rule.
    fn event(&self, at: Time, what: &EventData) -> event::Model {
        let (kind, more, mut data) = (EventType::from(what), data_of(what), json!(self.rule));
        data["alert"] = json!(self.id);
        more.as_object().into_iter().flatten().for_each(|(name, value)| data[name] = value.clone());
        let version = at.0 * 1000;
        event::Model {
            cursor: 0,
            id: event_id(version, &(&self.space, &self.id, kind)),
            kind: to_word(kind),
            at: at.0,
            space: self.space.to_string(),
            user: None,
            department: some_string(self.rule.department.as_ref()),
            position: None,
            version,
            data: data.to_string(),
        }
    }

    fn resolved(&self, at: Time, count: Option<u32>, reason: &str) -> Option<event::Model> {
        let Firing { since, baseline, .. } = self.firing?;
        let what = EventData::AlertResolved { count, baseline, fired_at: since, reason: reason.into() };
        // The clock of the node that fired it may be ahead of this one.
        Some(self.event(at.max(Time(since.0 + 1)), &what))
    }
}

impl History {
    /// The alerts of one space, or of all spaces, sorted by space.
    pub async fn alerts(&self, space: Option<&SpaceId>) -> Result<Vec<Alert>> {
        let within = Condition::all().add_option(space.map(|space| alert::Column::Space.eq(&**space)));
        let rows = alert::Entity::find().filter(within).order_by_asc(alert::Column::Space).all(&self.reader).await?;
        rows.into_iter().map(Alert::of).collect()
    }

    /// Creates or changes an alert. If it is firing, it keeps firing until its rule is next evaluated.
    pub async fn edit_alert(
        &self,
        space: &SpaceId,
        id: &AlertId,
        edit: impl FnOnce(Option<&Rule>) -> Result<Rule, Fault>,
        by: &Actor,
    ) -> Result<Alert> {
        let transaction = self.begin_write().await?;
        let stored = Alert::load(&transaction, space, id).await?;
        let rule = edit(stored.as_ref().map(|alert| &alert.rule))?;
        let others = alert::Entity::find().filter(alert::Column::Space.eq(&**space));
        if stored.is_none() && others.count(&*transaction).await? >= ALERTS_PER_SPACE {
            let fault = Fault::new(Code::TooMany, format!("a space may have {ALERTS_PER_SPACE} alerts"));
            return Err(fault.kind("alert").limit(ALERTS_PER_SPACE).into());
        }
        self.ensure_space(&transaction, space).await?;
        let named = rule.department.iter().map(|id| department::Model {
            space: space.to_string(),
            id: id.to_string(),
            name: None,
            parent: None,
        });
        insert_missing::<department::Entity>(&*transaction, named.collect()).await?;
        let values = [stored.as_ref().map(|alert| json!(alert.rule)), Some(json!(rule))];
        audit::append(&transaction, AuditEntry::of_edit(by, space, "alert", id, values)).await?;
        let alert = Alert { space: space.clone(), id: id.clone(), rule, firing: stored.and_then(|alert| alert.firing) };
        alert.save(&transaction).await?;
        transaction.commit().await?;
        Ok(alert)
    }

    /// Deletes an alert, and returns whether it existed. If it was firing, a `resolved` event is appended.
    pub async fn delete_alert(&self, space: &SpaceId, id: &AlertId, now: Time, by: &Actor) -> Result<bool> {
        let transaction = self.begin_write().await?;
        let Some(alert) = Alert::load(&transaction, space, id).await? else { return Ok(false) };
        alert::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*transaction).await?;
        audit::append(&transaction, AuditEntry::of_edit(by, space, "alert", id, [Some(json!(alert.rule)), None]))
            .await?;
        self.commit_with_events(transaction, Vec::from_iter(alert.resolved(now, None, "deleted"))).await?;
        Ok(true)
    }

    /// Fires or resolves an alert, and returns its stored state. It changes nothing if the stored alert differs from
    /// `judged`, the one that was evaluated: for example, if someone has edited it or another node has fired it.
    pub async fn settle_alert(&self, judged: &Alert, verdict: Verdict, now: Time) -> Result<Option<Alert>> {
        let transaction = self.begin_write().await?;
        let stored = Alert::load(&transaction, &judged.space, &judged.id).await?;
        if stored.as_ref() != Some(judged) {
            return Ok(stored);
        }
        let (firing, event) = match verdict {
            Verdict::Fire(firing @ Firing { since, count, baseline }) => {
                (Some(firing), Some(judged.event(since, &EventData::AlertFired { count, baseline })))
            }
            Verdict::Resolve { count, reason } => (None, judged.resolved(now, Some(count), &to_word(reason))),
        };
        let alert = Alert { firing, ..judged.clone() };
        alert.save(&transaction).await?;
        self.commit_with_events(transaction, Vec::from_iter(event)).await?;
        Ok(Some(alert))
    }
}
