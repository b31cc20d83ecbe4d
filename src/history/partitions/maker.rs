//! Creates partitions, ahead of time and on demand.
//!
//! Each is created in a short transaction on a connection of its own. So it stays when the write that needed it is
//! rolled back, and that write holds no lock on the schema.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use sea_orm::ConnectionTrait;
use tokio::time::Instant;

use super::{
    catalog::{self, Catalog},
    layout::{Partition, Table, holding},
};
use crate::{
    clock::Clock,
    history::db::{error::Result, guard::Pool, pools::WRITER_SETTINGS},
};

/// How long the list of partitions is remembered. If it is changed by hand, writes may fail for this long.
const REMEMBERED_FOR: Duration = Duration::from_secs(5);

pub struct PartitionMaker {
    /// For changes to the schema. `None` except on PostgreSQL.
    pub pool: Option<Pool>,
    remembered: Mutex<Option<(Instant, Arc<Catalog>)>>,
}

impl PartitionMaker {
    pub fn new(pool: Option<Pool>) -> Self {
        Self { pool, remembered: None.into() }
    }

    /// Makes sure that the transaction `db`, which holds the write lock, can write rows with these keys. Returns
    /// whether the table is partitioned.
    pub async fn before_write(&self, db: &impl ConnectionTrait, table: Table, keys: &[i64]) -> Result<bool> {
        let Some(pool) = &self.pool else { return Ok(false) };
        let catalog = match self.remembered_for(table, keys) {
            Some(catalog) => catalog,
            None => {
                let catalog = Arc::new(catalog::read(db).await?);
                *self.remembered.lock() = Some((Instant::now(), catalog.clone()));
                catalog
            }
        };
        let Some(partitions) = catalog.get(&table) else { return Ok(false) };
        let mut partitions = partitions.as_slice();
        let mut with_new_one;
        for &key in keys {
            if holding(partitions, key).is_none() {
                with_new_one = create(pool, table, key).await?;
                partitions = &with_new_one;
                // A transaction that has used the table learns of a new partition only when it takes a new lock.
                if let Some(Partition { name, .. }) = holding(partitions, key) {
                    db.execute_unprepared(&format!("LOCK TABLE {name} IN ROW EXCLUSIVE MODE")).await?;
                }
            }
        }
        Ok(true)
    }

    /// The remembered list, if it can be trusted for these keys. Retention on any node may have dropped a partition
    /// whose time is over.
    fn remembered_for(&self, table: Table, keys: &[i64]) -> Option<Arc<Catalog>> {
        let (_, catalog) = self.remembered.lock().clone().filter(|(at, _)| at.elapsed() < REMEMBERED_FOR)?;
        let present = table.key_at(Clock::wall());
        let has = |partitions, key| holding(partitions, key).is_some_and(|found| *found.keys.end() >= present);
        catalog.get(&table).is_none_or(|partitions| keys.iter().all(|key| has(partitions, *key))).then_some(catalog)
    }

    /// Creates the missing partitions for the keys that `keys_of` gives for each table. It needs no write lock.
    pub async fn make<K: IntoIterator<Item = i64>>(
        &self,
        db: &impl ConnectionTrait,
        keys_of: impl Fn(Table) -> K,
    ) -> Result<()> {
        let Some(pool) = &self.pool else { return Ok(()) };
        for (table, mut partitions) in catalog::read(db).await? {
            for key in keys_of(table) {
                if holding(&partitions, key).is_none() {
                    partitions = create(pool, table, key).await?;
                }
            }
        }
        Ok(())
    }
}

/// Creates the partition for `key`, unless another node just has. Returns all of the table's partitions.
async fn create(pool: &Pool, table: Table, key: i64) -> Result<Vec<Partition>> {
    let transaction = pool.begin_with(WRITER_SETTINGS).await?;
    // The lock that attaching takes. It excludes others who attach or drop a partition, but no reader or writer.
    transaction.execute_unprepared(&format!("LOCK TABLE ONLY {} IN SHARE UPDATE EXCLUSIVE MODE", table.name)).await?;
    let mut partitions = catalog::read(&transaction).await?.remove(&table).unwrap_or_default();
    catalog::create_for(&transaction, table, key, &mut partitions).await?;
    transaction.commit().await?;
    Ok(partitions)
}
