//! Claims the database for this node's live store. [`super::nodes`] explains why.

use rollcall_entity::lease;
use sea_orm::EntityTrait;

use super::{
    database::History,
    error::{Error, Result},
    nodes::{LIVE_STORE, is_any_alive, live_store},
    sql::upsert,
};

/// Where a node keeps who is online.
pub enum Claimant {
    /// A cluster, by a short name that all its nodes share.
    Cluster(String),
    /// A single node, by a name that only one process at a time can have. A restart under the same name need not wait
    /// to see that the last run is over.
    Alone(String),
}

const CLUSTER: &str = "cluster ";

impl History {
    /// Fails if a node with another live store is using the database. It may take some seconds to find that out.
    pub async fn claim(&self, claimant: Claimant) -> Result<()> {
        let mine = match claimant {
            Claimant::Cluster(name) => format!("{CLUSTER}{name}"),
            Claimant::Alone(name) => name,
        };
        let seen = live_store(&self.lookup).await?;
        if seen.as_ref() != Some(&mine) {
            let alive = seen.is_some() && is_any_alive(&self.lookup).await?;
            let transaction = self.begin_write().await?;
            // It may have been released meanwhile, or claimed by a node that started with this one.
            if let Some(holder) = live_store(&*transaction).await?
                && holder != mine
                && (alive || seen.as_ref() != Some(&holder))
            {
                return Err(in_use_by(&holder));
            }
            let row = lease::Model { duty: LIVE_STORE.into(), holder: mine.clone(), renewal: 0 };
            upsert::<lease::Entity>(&*transaction, vec![row]).await?;
            transaction.commit().await?;
        }
        _ = self.claimed.set(mine);
        Ok(())
    }

    /// For a single node's clean stop, so that the next node need not wait. This node must write no more.
    pub async fn release_claim(&self) -> Result<()> {
        if self.claimed.get().is_none_or(|mine| mine.starts_with(CLUSTER)) {
            return Ok(());
        }
        let transaction = self.begin_unsynced_write().await?;
        lease::Entity::delete_by_id(LIVE_STORE).exec(&*transaction).await?;
        transaction.commit().await
    }
}

fn in_use_by(holder: &str) -> Error {
    let message = if holder.starts_with(CLUSTER) {
        "a cluster is using this database; join it with its redis.url and redis.prefix, or stop all its nodes first"
    } else {
        "another node without Redis is using this database; stop it first, or give all nodes one redis.url"
    };
    Error::InUse(message.into())
}
