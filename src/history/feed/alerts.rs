//! Stores alerts. An alert's state changes in the same transaction that appends its `fired` or `resolved` event, so
//! each change produces exactly one event.

use std::collections::BTreeMap;

use rollcall_entity::{alert, alerted_user, event, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryOrder,
    sea_query::Expr,
};
use serde_json::{Value, json};

use super::events::{data_of, event_id};
use crate::{
    alerts::{Firing, ResolveReason, Rule, Verdict},
    directory::{Actor, AlertId, SpaceId, UserId},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{delete, upsert},
            values::{from_json, parse, some_string, to_json, to_word},
        },
        directory::user_rows,
        jobs,
    },
    presence::{EventData, EventType},
    time::{Stamp, Time},
};

const ALERTS_PER_SPACE: u64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub space: SpaceId,
    pub id: AlertId,
    pub rule: Rule,
    pub firing: Option<Firing>,
    /// The users about whom it is firing, and since when.
    pub about: BTreeMap<UserId, Time>,
}

/// The users for whom an alert about single users starts and stops firing.
pub struct UserVerdicts {
    pub fired: Vec<UserId>,
    pub resolved: Vec<UserId>,
    pub reason: ResolveReason,
}

impl Alert {
    /// The alerts of one space, or of all, sorted by space.
    async fn all(db: &impl ConnectionTrait, space: Option<&SpaceId>, id: Option<&AlertId>) -> Result<Vec<Self>> {
        let of = |id_column: &'static str| {
            let in_space = Condition::all().add_option(space.map(|space| Expr::col("space").eq(&**space)));
            in_space.add_option(id.map(|id| Expr::col(id_column).eq(&**id)))
        };
        let rows = alert::Entity::find().filter(of("id")).order_by_asc(alert::Column::Space).all(db).await?;
        let mut about = BTreeMap::<_, BTreeMap<_, _>>::new();
        for row in alerted_user::Entity::find().filter(of("alert")).all(db).await? {
            about.entry((row.space, row.alert)).or_default().insert(parse(&row.user)?, Time(row.fired_at));
        }
        let read = |row: alert::Model| {
            let firing = row.firing.as_deref().map(from_json).transpose()?;
            let (space, id, rule) = (parse(&row.space)?, parse(&row.id)?, from_json(&row.rule)?);
            Ok(Self { space, id, rule, firing, about: about.remove(&(row.space, row.id)).unwrap_or_default() })
        };
        rows.into_iter().map(read).collect()
    }

    async fn load(transaction: &WriteTransaction<'_>, space: &SpaceId, id: &AlertId) -> Result<Option<Self>> {
        Ok(Self::all(&**transaction, Some(space), Some(id)).await?.pop())
    }

    /// Since when it has been firing, about anyone.
    pub fn fired_at(&self) -> Option<Time> {
        self.firing.map(|firing| firing.since).into_iter().chain(self.about.values().copied()).min()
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
        self.event_with(at, what.into(), &data_of(what))
    }

    fn event_with(&self, at: Time, kind: EventType, more: &Value) -> event::Model {
        let mut data = json!(self.rule);
        data["alert"] = json!(self.id);
        more.as_object().into_iter().flatten().for_each(|(name, value)| data[name] = value.clone());
        let version = at.0 * 1000;
        event::Model {
            cursor: 0,
            id: event_id(version, &(&self.space, &self.id, kind, &more["about"])),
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

    /// Stores that it fires about those of `users` whom it does not yet, or with a `reason`, that it stops. Returns the
    /// events. None names a user who is being erased.
    async fn change_users(
        &mut self,
        db: &impl ConnectionTrait,
        users: &[UserId],
        reason: Option<&str>,
        now: Time,
    ) -> Result<Vec<event::Model>> {
        let (mut entries, jobs) =
            (user_rows::load(db, &self.space, users).await?, jobs::table::in_space(db, &self.space).await?);
        entries.retain(|user, _| !jobs.iter().any(|job| job.erases(user)));
        let (mut rows, mut events) = (Vec::new(), Vec::new());
        for user in users {
            let name = entries.get(user).map(|entry| &entry.name);
            let mut data = json!({"about": user, "about_name": name, "count": null, "baseline": null});
            let (kind, at) = match (reason, self.about.get(user).copied()) {
                (None, None) if name.is_some() => {
                    (EventType::AlertFired, *self.about.entry(user.clone()).or_insert(now))
                }
                (Some(reason), Some(since)) => {
                    (data["fired_at"], data["reason"]) = (json!(Stamp(since)), json!(reason));
                    self.about.remove(user);
                    (EventType::AlertResolved, now.max(Time(since.0 + 1)))
                }
                _ => continue,
            };
            let (space, alert) = (self.space.to_string(), self.id.to_string());
            rows.push(alerted_user::Model { space, alert, user: user.to_string(), fired_at: now.0 });
            // It belongs to the user's department, so that their supervisor gets it even if the alert is for everyone.
            let event = |entry: &user::Model| event::Model {
                department: entry.department.clone(),
                ..self.event_with(at, kind, &data)
            };
            events.extend(entries.get(user).map(event));
        }
        match reason {
            None => upsert::<alerted_user::Entity>(db, rows).await?,
            Some(_) => delete::<alerted_user::Entity>(db, &rows).await?,
        }
        Ok(events)
    }
}

impl History {
    /// The alerts of one space, or of all spaces, sorted by space.
    pub async fn alerts(&self, space: Option<&SpaceId>) -> Result<Vec<Alert>> {
        Alert::all(&self.reader, space, None).await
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
        let named = rule.department.iter().map(|id| (space.to_string(), id.to_string()));
        user_rows::create_units(&transaction, named.collect(), Default::default()).await?;
        let values = [stored.as_ref().map(|alert| json!(alert.rule)), Some(json!(rule))];
        audit::append(&transaction, AuditEntry::of_edit(by, space, "alert", id, values)).await?;
        let (firing, about) = stored.map(|alert| (alert.firing, alert.about)).unwrap_or_default();
        let alert = Alert { space: space.clone(), id: id.clone(), rule, firing, about };
        alert.save(&transaction).await?;
        transaction.commit().await?;
        Ok(alert)
    }

    /// Deletes an alert, and returns whether it existed. If it was firing, a `resolved` event is appended.
    pub async fn delete_alert(&self, space: &SpaceId, id: &AlertId, now: Time, by: &Actor) -> Result<bool> {
        let transaction = self.begin_write().await?;
        let Some(mut alert) = Alert::load(&transaction, space, id).await? else { return Ok(false) };
        alert::Entity::delete_by_id((space.to_string(), id.to_string())).exec(&*transaction).await?;
        audit::append(&transaction, AuditEntry::of_edit(by, space, "alert", id, [Some(json!(alert.rule)), None]))
            .await?;
        let about = Vec::from_iter(alert.about.keys().cloned());
        let mut events = alert.change_users(&*transaction, &about, Some("deleted"), now).await?;
        events.extend(alert.resolved(now, None, "deleted"));
        self.commit_with_events(transaction, events).await?;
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

    /// As [`Self::settle_alert`], for an alert about single users. Those whom another node has dealt with are left out.
    pub async fn settle_users(&self, judged: &Alert, verdicts: &UserVerdicts, now: Time) -> Result<Option<Alert>> {
        let transaction = self.begin_write().await?;
        let mut stored = Alert::load(&transaction, &judged.space, &judged.id).await?;
        if let Some(alert) = stored.as_mut().filter(|alert| alert.rule == judged.rule) {
            let reason = to_word(verdicts.reason);
            let mut events = alert.change_users(&*transaction, &verdicts.resolved, Some(&reason), now).await?;
            events.extend(alert.change_users(&*transaction, &verdicts.fired, None, now).await?);
            self.commit_with_events(transaction, events).await?;
        }
        Ok(stored)
    }
}
