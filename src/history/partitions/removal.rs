//! Drops old partitions whole.
//!
//! Reading and archiving a partition may take minutes, so it is done without any lock. A [`Census`] from before is
//! then compared with one taken under a lock, and the partition is dropped only if no row has changed in between.

use std::{collections::BTreeMap, time::Duration};

use sea_orm::ConnectionTrait;

use super::{
    catalog::{self, select},
    layout::{Partition, Table},
};
use crate::{
    directory::SpaceId,
    history::db::{
        database::History,
        error::{Error, Result},
        guard::{Pool, Transaction},
        pools::WRITER_SETTINGS,
    },
    time::Time,
};

/// Dropping a partition must wait for the queries on its table, and meanwhile new queries and all writers wait too.
/// So it gives up soon, and tries a few times.
const LOCK_TIMEOUT: &str = "250ms";
const ATTEMPTS: u32 = 5;
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How many rows are fetched at once.
const PAGE: usize = 4096;

/// What some partitions hold.
#[derive(PartialEq)]
pub struct Census {
    partitions: Vec<Partition>,
    pub spaces: BTreeMap<SpaceId, SpaceCensus>,
}

#[derive(PartialEq)]
pub struct SpaceCensus {
    pub rows: usize,
    pub last_key: i64,
    /// The sum of the ids of the transactions that wrote the rows. It changes when a row does.
    writers: String,
}

impl Census {
    async fn take(db: &impl ConnectionTrait, partitions: &[Partition]) -> Result<Self> {
        let rows_of = |Partition { table, name, .. }: &Partition| {
            format!("SELECT space, {} AS key, xmin::text::bigint AS writer FROM {name}", table.column())
        };
        let rows = Vec::from_iter(partitions.iter().map(rows_of)).join(" UNION ALL ");
        let sql = format!("SELECT space, COUNT(*), MAX(key), SUM(writer)::text FROM ({rows}) AS rows GROUP BY space");
        let of_space = |(space, rows, last_key, writers): (String, i64, i64, String)| {
            (SpaceId::stored(&space), SpaceCensus { rows: rows as usize, last_key, writers })
        };
        Ok(Self { partitions: partitions.to_vec(), spaces: select(db, sql).await?.into_iter().map(of_space).collect() })
    }
}

impl History {
    pub(in crate::history) async fn partitions_of(&self, tables: &[Table]) -> Result<Vec<Partition>> {
        let mut catalog = catalog::read(&self.reader).await?;
        Ok(tables.iter().filter_map(|table| catalog.remove(table)).flatten().collect())
    }

    /// The partitions of a table that lie wholly before a time, oldest first.
    pub(in crate::history) async fn partitions_before(&self, table: Table, time: Time) -> Result<Vec<Partition>> {
        let mut partitions = self.partitions_of(&[table]).await?;
        partitions.retain(|partition| *partition.keys.end() < table.key_at(time));
        Ok(partitions)
    }

    /// `partitions` must not be empty.
    pub(in crate::history) async fn census(&self, partitions: &[Partition]) -> Result<Census> {
        Census::take(&self.reader, partitions).await
    }

    /// Hands all the rows of the census's partitions to `take`, as JSON, a page at a time and with their table's name.
    pub(in crate::history) async fn read_partitions(
        &self,
        census: &Census,
        mut take: impl FnMut(&str, &[String]) -> Result<()>,
    ) -> Result<()> {
        for Partition { table, name, .. } in &census.partitions {
            let db = self.snapshot().await?;
            db.execute_unprepared(&format!("DECLARE old CURSOR FOR SELECT row_to_json(r)::text FROM {name} r")).await?;
            loop {
                let page = select(&db, format!("FETCH {PAGE} FROM old")).await?;
                take(table.name, &page)?;
                if page.len() < PAGE {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Returns a transaction that drops the census's partitions together when it is committed. Returns `None` if a row
    /// has changed since, or if they cannot be dropped now. Their rows must then be deleted like any others.
    pub(in crate::history) async fn begin_drop(&self, census: &Census) -> Option<Transaction> {
        let pool = self.partitions.pool.as_ref()?;
        let names = Vec::from_iter(census.partitions.iter().map(|partition| &*partition.name)).join(", ");
        for attempt in 1..=ATTEMPTS {
            match try_drop(pool, census, &names).await {
                Ok(transaction) => return transaction,
                Err(Error::Busy) if attempt < ATTEMPTS => tokio::time::sleep(RETRY_AFTER).await,
                Err(Error::Busy) => tracing::info!(partitions = names, "old partitions are in use, and stay for now"),
                Err(error) => {
                    tracing::warn!(partitions = names, error = ?error.to_string(), "old partitions cannot be dropped");
                    break;
                }
            }
        }
        None
    }

    /// Drops the census's partitions if [`Self::begin_drop`] can.
    pub(in crate::history) async fn drop_partitions(&self, census: &Census) -> Result<()> {
        match self.begin_drop(census).await {
            Some(transaction) => Ok(transaction.commit().await?),
            None => Ok(()),
        }
    }
}

/// Does all but the commit. Returns `None` if a row has changed.
async fn try_drop(pool: &Pool, census: &Census, names: &str) -> Result<Option<Transaction>> {
    let transaction = pool.begin_with(WRITER_SETTINGS).await?;
    // This holds up only a write to these very partitions.
    transaction.execute_unprepared(&format!("LOCK TABLE {names} IN SHARE MODE")).await?;
    if Census::take(&transaction, &census.partitions).await? != *census {
        return Ok(None);
    }
    // The write lock, so that no writer reads a period and then finds its spans gone.
    let drop = format!(
        "SELECT FROM counters WHERE name = 'writes' FOR UPDATE; \
         SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; DROP TABLE {names}"
    );
    transaction.execute_unprepared(&drop).await?;
    Ok(Some(transaction))
}
