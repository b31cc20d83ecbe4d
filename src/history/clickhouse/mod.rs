//! The optional copy of sessions, days and months in ClickHouse. SQL stays the source of truth.
//!
//! Each transaction that changes those rows notes their keys in a [`log`]. One node [copies](copy) the rows as they
//! then are, under a version that lets ReplacingMergeTree keep the latest, so repeating any step is harmless. A
//! summary takes its [`sums`] from ClickHouse only for the dates that nothing in the log or still open can change.

mod client;
mod copy;
pub(super) mod log;
mod sums;
mod tables;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use client::{Client, literal};
use serde::{Deserialize, Serialize};
pub(super) use sums::Mirrored;

use crate::metrics::Metrics;

/// For asking whether ClickHouse is there and up to date, which is all that a summary loses while it hangs.
const QUICK: Duration = Duration::from_secs(2);
const SLOW: Duration = Duration::from_secs(60);

pub struct ClickHouse {
    client: Client,
    /// A plain identifier.
    database: String,
    metrics: Arc<Metrics>,
}

/// How far a copy has got. ClickHouse keeps one and SQL implies one, so a restored backup on either side shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    /// Chosen at random when the copy is begun.
    generation: i64,
    version: i64,
}

impl ClickHouse {
    pub fn new(url: &str, database: &str, metrics: Arc<Metrics>) -> Result<Self> {
        Ok(Self { client: Client::new(url)?, database: database.into(), metrics })
    }

    /// Has whoever copies start again from nothing.
    pub async fn start_over(&self) -> Result<()> {
        self.drop_table("mark").await
    }

    fn table(&self, name: &str) -> String {
        format!("`{}`.{name}", self.database)
    }

    async fn drop_table(&self, name: &str) -> Result<()> {
        self.client.execute(format!("DROP TABLE IF EXISTS {}", self.table(name))).await
    }

    /// Empties ClickHouse. It has no mark afterwards.
    async fn create_tables(&self) -> Result<()> {
        self.client.execute(format!("CREATE DATABASE IF NOT EXISTS `{}`", self.database)).await?;
        for (name, columns, _) in tables::ALL {
            self.check_ownership(name, columns).await?;
        }
        for (name, columns, key) in tables::ALL {
            self.drop_table(name).await?;
            let table = self.table(name);
            let create =
                format!("CREATE TABLE {table} ({columns}) ENGINE = ReplacingMergeTree(version) ORDER BY ({key})");
            self.client.execute(create).await?;
        }
        Ok(())
    }

    /// Refuses a table of this name that has a column which ours has not.
    async fn check_ownership(&self, table: &str, columns: &str) -> Result<()> {
        let ours =
            Vec::from_iter(columns.split(", ").filter_map(|column| column.split(' ').next()).map(literal)).join(", ");
        let database = literal(&self.database);
        let foreign = format!(
            "SELECT 1 FROM system.columns WHERE database = {database} AND table = '{table}' AND name NOT IN ({ours})"
        );
        let foreign = self.client.select::<serde::de::IgnoredAny>(foreign, QUICK).await?;
        ensure!(
            foreign.is_empty(),
            "the table {} is not Rollcall's; choose another clickhouse.database",
            self.table(table)
        );
        Ok(())
    }

    async fn mark(&self) -> Result<Option<Mark>> {
        let found =
            format!("SELECT 1 FROM system.tables WHERE database = {} AND name = 'mark'", literal(&self.database));
        if self.client.select::<serde::de::IgnoredAny>(found, QUICK).await?.is_empty() {
            return Ok(None);
        }
        let latest = format!("SELECT generation, version FROM {} ORDER BY version DESC LIMIT 1", self.table("mark"));
        Ok(self.client.select(latest, QUICK).await?.pop())
    }
}
