//! Removes an erased user from the rows that name them only in their JSON.

use rollcall_entity::event;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect,
    sea_query::{Expr, Func},
};

use crate::{
    directory::{SpaceId, UserId},
    history::{
        audit,
        db::{
            database::History,
            error::Result,
            sql::CHUNK,
            values::{to_json, to_word},
        },
        feed::table::is_alert_about,
        jobs::{run::Next, table::Job},
    },
    presence::EventType,
};

/// The events whose data has a `by`.
const WITH_AUTHOR: [EventType; 4] = [
    EventType::UserStatus,
    EventType::CorrectionApproved,
    EventType::CorrectionRejected,
    EventType::CorrectionWithdrawn,
];

impl History {
    /// Finds the events in which this user set someone else's status or corrected their hours. Returns the cursor of
    /// each, and its `data` with the user's id removed. The search is too slow to run under the write lock.
    async fn events_naming(&self, space: &SpaceId, user: &UserId) -> Result<Vec<(i64, String)>> {
        let named = format!(r#""by":{}"#, to_json(user));
        let data = || Expr::col(event::Column::Data);
        let unnamed: Expr = Func::cust("REPLACE").args([data(), named.into(), r#""by":null"#.into()]).into();
        let found = event::Entity::find()
            .select_only()
            .column(event::Column::Cursor)
            .expr(unnamed.clone())
            .filter(event::Column::Space.eq(&**space).and(event::Column::User.ne(&**user)))
            .filter(event::Column::Kind.is_in(WITH_AUTHOR.map(to_word)).and(unnamed.ne(data())));
        Ok(found.into_tuple().all(&self.reader).await?)
    }

    /// Deletes the events of alerts about this user, and the values of audit entries about their shifts and schedules.
    /// These name the user only in their JSON, so they too are found without the write lock.
    pub(super) async fn remove_rows_naming(&self, job: &Job, user: &UserId) -> Result<()> {
        let events = event::Entity::find().select_only().column(event::Column::Cursor);
        let events = events.filter(event::Column::Space.eq(&*job.space)).filter(is_alert_about(user));
        let mut events: Vec<i64> = events.into_tuple().all(&self.reader).await?;
        let mut entries = audit::entries_naming(&self.reader, &job.space, user).await?;
        if events.is_empty() && entries.is_empty() {
            return Ok(());
        }
        self.advance(job.id, "erasing rows that name a user", async |slice, _| {
            let [events, entries] =
                [&mut events, &mut entries].map(|ids| ids.split_off(ids.len().saturating_sub(CHUNK)));
            let next = if events.is_empty() && entries.is_empty() { Next::Stop } else { Next::Step };
            event::Entity::delete_many().filter(event::Column::Cursor.is_in(events)).exec(&***slice).await?;
            audit::remove_values_of(&***slice, entries).await.map(|()| next)
        })
        .await
    }

    pub(super) async fn remove_mentions(&self, job: &Job, user: &UserId) -> Result<()> {
        let mut mentions = self.events_naming(&job.space, user).await?;
        if mentions.is_empty() {
            return Ok(());
        }
        self.advance(job.id, "erasing mentions", async |slice, _| {
            let Some((cursor, data)) = mentions.pop() else { return Ok(Next::Stop) };
            let rewritten = event::Entity::update_many().col_expr(event::Column::Data, data.into());
            rewritten.filter(event::Column::Cursor.eq(cursor)).exec(&***slice).await?;
            Ok(Next::Step)
        })
        .await
    }
}
