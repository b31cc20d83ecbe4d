//! A ClickHouse database: creating its tables, and reading how far the copy in it has got.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{
    client::{CHECK_TIMEOUT, Client, literal},
    log::Checkpoint,
    tables::TABLES,
};
use crate::metrics::Metrics;

pub struct ClickHouse {
    pub(super) client: Client,
    /// The database's name. It goes into statements unescaped, so it must be a plain identifier.
    pub(super) database: String,
    pub(super) metrics: Arc<Metrics>,
}

impl ClickHouse {
    pub fn new(url: &str, database: &str, metrics: Arc<Metrics>) -> Result<Self> {
        Ok(Self { client: Client::new(url)?, database: database.into(), metrics })
    }

    /// Drops the checkpoint, which makes the copying job recreate the tables and copy everything again.
    pub async fn start_over(&self) -> Result<()> {
        self.drop_table("mark").await
    }

    pub(super) fn table(&self, name: &str) -> String {
        format!("`{}`.{name}", self.database)
    }

    async fn drop_table(&self, name: &str) -> Result<()> {
        self.client.execute(format!("DROP TABLE IF EXISTS {}", self.table(name))).await
    }

    /// Drops and recreates the tables. Afterwards there is no checkpoint.
    pub(super) async fn create_tables(&self) -> Result<()> {
        self.client.execute(format!("CREATE DATABASE IF NOT EXISTS `{}`", self.database)).await?;
        for (name, columns, _) in TABLES {
            self.check_ownership(name, columns).await?;
        }
        for (name, columns, key) in TABLES {
            self.drop_table(name).await?;
            let table = self.table(name);
            let create =
                format!("CREATE TABLE {table} ({columns}) ENGINE = ReplacingMergeTree(version) ORDER BY ({key})");
            self.client.execute(create).await?;
        }
        Ok(())
    }

    /// Fails if an existing table of this name has a column that is not in `columns`. Such a table belongs to someone
    /// else, and must not be dropped.
    async fn check_ownership(&self, table: &str, columns: &str) -> Result<()> {
        let ours =
            Vec::from_iter(columns.split(", ").filter_map(|column| column.split(' ').next()).map(literal)).join(", ");
        let database = literal(&self.database);
        let foreign = format!(
            "SELECT 1 FROM system.columns WHERE database = {database} AND table = '{table}' AND name NOT IN ({ours})"
        );
        let foreign = self.client.select::<serde::de::IgnoredAny>(foreign, CHECK_TIMEOUT).await?;
        ensure!(
            foreign.is_empty(),
            "the table {} is not Rollcall's; choose another clickhouse.database",
            self.table(table)
        );
        Ok(())
    }

    /// `None` if there is no copy, or if its tables are from before the newest column. It is then made afresh.
    pub(super) async fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let found = format!(
            "SELECT 1 FROM system.columns WHERE database = {} \
             AND (table = 'mark' AND name = 'generation' OR table = 'months' AND name = 'corrected_ms')",
            literal(&self.database)
        );
        if self.client.select::<serde::de::IgnoredAny>(found, CHECK_TIMEOUT).await?.len() < 2 {
            return Ok(None);
        }
        let latest = format!("SELECT generation, version FROM {} ORDER BY version DESC LIMIT 1", self.table("mark"));
        Ok(self.client.select(latest, CHECK_TIMEOUT).await?.pop())
    }
}
