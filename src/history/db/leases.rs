//! Leases on the jobs that one node does for the whole cluster.

use rollcall_entity::lease;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{database::History, error::Result, sql::upsert};
use crate::presence::NodeId;

/// A random number that changes each time a lease is renewed. No timestamp is stored, so nodes' clocks need not agree:
/// a node considers a lease expired once it has seen the same number for long enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Renewal(i64);

impl History {
    /// The latest renewal, if a node other than `me` holds the lease.
    pub async fn rival_lease(&self, job: &str, me: NodeId) -> Result<Option<Renewal>> {
        Ok(rival(lease::Entity::find_by_id(job).one(&self.lookup).await?, me))
    }

    /// Takes or renews a lease, and returns whether `me` now holds it. To take over from another node, pass the renewal
    /// that has expired as `lapsed`; the claim fails if that node has renewed since.
    pub async fn claim_lease(&self, job: &str, me: NodeId, lapsed: Option<Renewal>) -> Result<bool> {
        let transaction = self.begin_unsynced_write().await?;
        if rival(lease::Entity::find_by_id(job).one(&*transaction).await?, me).is_some_and(|held| Some(held) != lapsed)
        {
            return Ok(false);
        }
        let row = lease::Model { duty: job.into(), holder: me.to_string(), renewal: rand::random() };
        upsert::<lease::Entity>(&*transaction, vec![row]).await?;
        transaction.commit().await.map(|()| true)
    }

    pub async fn release_lease(&self, job: &str, me: NodeId) -> Result<()> {
        let transaction = self.begin_unsynced_write().await?;
        lease::Entity::delete_by_id(job).filter(lease::Column::Holder.eq(me.to_string())).exec(&*transaction).await?;
        transaction.commit().await
    }
}

fn rival(row: Option<lease::Model>, me: NodeId) -> Option<Renewal> {
    row.filter(|row| row.holder != me.to_string()).map(|row| Renewal(row.renewal))
}
