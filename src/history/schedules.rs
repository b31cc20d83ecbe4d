//! The `schedules` table.

use rollcall_entity::schedule::{self, Column};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};
use serde_json::{Value, json};
use url::Url;

use super::{
    audit::{self, AuditEntry},
    db::{
        database::History,
        error::Result,
        sql::upsert,
        values::{from_json, parse, to_json},
    },
    directory::spaces::stored_space,
};
use crate::{
    directory::{Actor, ScheduleId, SpaceId},
    fault::{Code, Fault},
    schedules::{Plan, Schedule},
    time::{Calendar, Time, WRONG_CLOCK},
};

const SCHEDULES_PER_SPACE: u64 = 100;

fn schedule_of(row: &schedule::Model) -> Result<Schedule> {
    Ok(Schedule { plan: from_json(&row.plan)?, progress: from_json(&row.progress)? })
}

/// Auditors read this, and a webhook's path is often its secret.
fn audited(Plan { report, query, every, at, format, to, .. }: &Plan) -> Value {
    let host = |webhook: &String| Url::parse(webhook).map_or(webhook.clone(), |url| url.origin().ascii_serialization());
    let query = Value::from_iter(query.pairs());
    let to = json!({"emails": to.emails, "webhook": to.webhook.as_ref().map(host)});
    json!({"report": report, "query": query, "every": every, "at": at, "format": format, "to": to})
}

/// Has a space's schedules looked at soon, since their times are on the space's clock.
pub(super) async fn plan_again(db: &impl ConnectionTrait, space: &SpaceId) -> Result<()> {
    schedule::Entity::update_many()
        .col_expr(Column::WakeAt, Expr::val(0i64))
        .filter(Column::Space.eq(&**space))
        .exec(db)
        .await?;
    Ok(())
}

impl History {
    pub async fn schedules(&self, space: &SpaceId) -> Result<Vec<(ScheduleId, Schedule)>> {
        let rows = schedule::Entity::find().filter(Column::Space.eq(&**space)).all(&self.reader).await?;
        rows.iter().map(|row| Ok((parse(&row.id)?, schedule_of(row)?))).collect()
    }

    pub async fn schedule(&self, space: &SpaceId, id: &ScheduleId) -> Result<Option<Schedule>> {
        let row = schedule::Entity::find_by_id((space.to_string(), id.to_string())).one(&self.reader).await?;
        row.as_ref().map(schedule_of).transpose()
    }

    /// Up to `limit` schedules that have something to do by `time`, each with when.
    pub async fn schedules_due(&self, time: Time, limit: u64) -> Result<Vec<(SpaceId, ScheduleId, Time)>> {
        let ahead = (time + WRONG_CLOCK).0;
        let due = schedule::Entity::find().select_only().columns([
            Column::Space,
            Column::Id,
            Column::WakeAt,
            Column::SavedAt,
        ]);
        let due = due.filter(Column::WakeAt.lte(time.0).or(Column::SavedAt.gt(ahead))).order_by_asc(Column::WakeAt);
        let due: Vec<(String, String, i64, i64)> = due.limit(limit).into_tuple().all(&self.lookup).await?;
        let read = |(space, id, wake_at, saved_at): (String, String, i64, i64)| {
            Ok((parse(&space)?, parse(&id)?, Time(if saved_at > ahead { 0 } else { wake_at })))
        };
        due.into_iter().map(read).collect()
    }

    /// Stores what `change` makes of a schedule, given the space's zone, and returns it. `None` stands for no schedule. A
    /// change of its plan `by` someone gets an audit entry.
    pub async fn change_schedule(
        &self,
        (space, id): (&SpaceId, &ScheduleId),
        change: impl FnOnce(Option<Schedule>, &Calendar) -> Result<Option<Schedule>, Fault>,
        by: Option<&Actor>,
        now: Time,
    ) -> Result<Option<Schedule>> {
        let (transaction, key) = (self.begin_write().await?, (space.to_string(), id.to_string()));
        let db = &*transaction;
        let before = schedule::Entity::find_by_id(key.clone()).one(db).await?.as_ref().map(schedule_of).transpose()?;
        let calendar = stored_space(db, space).await?.unwrap_or_else(|| self.new_space(space)).calendar;
        let after = change(before.clone(), &calendar)?;
        if before.is_none() && after.is_some() {
            self.space_for_job(&transaction, space).await?;
            if schedule::Entity::find().filter(Column::Space.eq(&**space)).count(db).await? >= SCHEDULES_PER_SPACE {
                let fault = Fault::new(Code::TooMany, format!("a space may have {SCHEDULES_PER_SPACE} schedules"));
                return Err(fault.kind("schedule").limit(SCHEDULES_PER_SPACE).into());
            }
        }
        match &after {
            Some(schedule @ Schedule { plan, progress }) => {
                let row = schedule::Model {
                    space: key.0,
                    id: key.1,
                    user: plan.query.pairs().into_iter().find(|(name, _)| name == "user").map(|(_, user)| user),
                    plan: to_json(plan),
                    progress: to_json(progress),
                    wake_at: schedule.wake_at(&calendar).0,
                    saved_at: now.0,
                };
                upsert::<schedule::Entity>(db, vec![row]).await?;
            }
            None => _ = schedule::Entity::delete_by_id(key).exec(db).await?,
        }
        let plans = [&before, &after].map(|schedule| schedule.as_ref().map(|schedule| &schedule.plan));
        if let Some(by) = by.filter(|_| plans[0] != plans[1]) {
            let [before, after] = plans.map(|plan| plan.map(audited));
            // Another path of the same host changes nothing that the entry shows.
            let changed = AuditEntry {
                before: before.clone(),
                after: after.clone(),
                ..AuditEntry::new(by, space, "schedule.changed", id)
            };
            audit::append(
                &transaction,
                [AuditEntry::of_edit(by, space, "schedule", id, [before, after]).unwrap_or(changed)],
            )
            .await?;
        }
        transaction.commit().await.map(|()| after)
    }
}
