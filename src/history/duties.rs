//! Leases on the jobs that one node does for all, and how far each webhook has got.

use rollcall_entity::{lease, webhook};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{
    Cursor, Error, History, Result,
    sql::{insert_missing, upsert},
};
use crate::presence::{NodeId, Time};

/// One renewal of a lease. No clock is stored: a lease has lapsed when others see the same renewal for long enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Renewal(i64);

/// An endpoint's place in the feed.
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
    /// The latest renewal, if a node other than `me` holds the lease.
    pub async fn rival_lease(&self, duty: &str, me: NodeId) -> Result<Option<Renewal>> {
        Ok(rival(lease::Entity::find_by_id(duty).one(&self.lookup).await?, me))
    }

    /// Takes or renews a lease, unless another node holds it and has renewed it since `lapsed`.
    pub async fn claim_lease(&self, duty: &str, me: NodeId, lapsed: Option<Renewal>) -> Result<bool> {
        let turn = self.turn().await?;
        if rival(lease::Entity::find_by_id(duty).one(&*turn).await?, me).is_some_and(|held| Some(held) != lapsed) {
            return Ok(false);
        }
        let row = lease::Model { duty: duty.into(), holder: me.to_string(), renewal: rand::random() };
        upsert::<lease::Entity>(&*turn, vec![row]).await?;
        turn.commit().await.map(|()| true)
    }

    pub async fn release_lease(&self, duty: &str, me: NodeId) -> Result<()> {
        let turn = self.turn().await?;
        lease::Entity::delete_by_id(duty).filter(lease::Column::Holder.eq(me.to_string())).exec(&*turn).await?;
        turn.commit().await
    }

    /// An endpoint that is new starts at the end of the feed.
    pub async fn enrol_webhook(&self, name: &str) -> Result<()> {
        let start = Progress { cursor: self.latest_cursor().await?, failing_since: None };
        let turn = self.turn().await?;
        insert_missing::<webhook::Entity>(&*turn, vec![start.model(name)]).await?;
        turn.commit().await
    }

    pub async fn webhook_progress(&self, name: &str) -> Result<Progress> {
        let row = webhook::Entity::find_by_id(name).one(&self.lookup).await?;
        let row = row.ok_or_else(|| Error::Unreadable(format!("webhook {name:?} has no position")))?;
        Ok(Progress { cursor: Cursor(row.cursor), failing_since: row.failing_since.map(Time) })
    }

    /// Never moves an endpoint back, as a sender that has lost its lease would.
    pub async fn save_webhook_progress(&self, name: &str, progress: Progress) -> Result<()> {
        let turn = self.turn().await?;
        if webhook::Entity::find_by_id(name).one(&*turn).await?.is_none_or(|row| row.cursor <= progress.cursor.0) {
            upsert::<webhook::Entity>(&*turn, vec![progress.model(name)]).await?;
        }
        turn.commit().await
    }
}

fn rival(row: Option<lease::Model>, me: NodeId) -> Option<Renewal> {
    row.filter(|row| row.holder != me.to_string()).map(|row| Renewal(row.renewal))
}
