//! How far each webhook has got in the feed.

use rollcall_entity::webhook;
use sea_orm::EntityTrait;

use super::cursor::Cursor;
use crate::{
    history::db::{
        database::History,
        error::{Error, Result},
        sql::{insert_missing, upsert},
    },
    time::Time,
};

/// A webhook endpoint's position in the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub cursor: Cursor,
    /// When the event after `cursor` was first refused.
    pub failing_since: Option<Time>,
}

impl Progress {
    fn model(self, name: &str) -> webhook::Model {
        let failing_since = self.failing_since.map(|since| since.0);
        webhook::Model { name: name.into(), cursor: self.cursor.0, failing_since }
    }
}

impl History {
    /// Registers an endpoint at the current end of the feed. One that is already registered keeps its position.
    pub async fn enrol_webhook(&self, name: &str) -> Result<()> {
        let start = Progress { cursor: self.latest_cursor().await?, failing_since: None };
        let transaction = self.begin_unsynced_write().await?;
        insert_missing::<webhook::Entity>(&*transaction, vec![start.model(name)]).await?;
        transaction.commit().await
    }

    pub async fn webhook_progress(&self, name: &str) -> Result<Progress> {
        let row = webhook::Entity::find_by_id(name).one(&self.lookup).await?;
        let row = row.ok_or_else(|| Error::Unreadable(format!("webhook {name:?} has no position")))?;
        Ok(Progress { cursor: Cursor(row.cursor), failing_since: row.failing_since.map(Time) })
    }

    /// Saves an endpoint's position, unless it is behind the stored one. A sender that has lost its lease could
    /// otherwise undo its successor's progress.
    pub async fn save_webhook_progress(&self, name: &str, progress: Progress) -> Result<()> {
        let transaction = self.begin_unsynced_write().await?;
        if webhook::Entity::find_by_id(name).one(&*transaction).await?.is_none_or(|row| row.cursor <= progress.cursor.0)
        {
            upsert::<webhook::Entity>(&*transaction, vec![progress.model(name)]).await?;
        }
        transaction.commit().await
    }
}
