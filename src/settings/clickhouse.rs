//! The `[clickhouse]` section of the settings.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::values::Address;
use crate::{history, metrics::Metrics};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClickHouse {
    url: Option<Address>,
    database: String,
}

impl ClickHouse {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        if Address::any_lacks_scheme(&self.url, &["http", "https"]) {
            return Err("clickhouse.url must start with https:// or http://");
        }
        if Address::any_has_unescaped_password(&self.url) {
            return Err("clickhouse.url has an @ after its host; in a password, write / ? # as %2F %3F %23");
        }
        let plain = self.database.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if plain && !self.database.is_empty() {
            Ok(())
        } else {
            Err("clickhouse.database must be letters, digits and _")
        }
    }

    /// Creates the client for the ClickHouse copy of history, without connecting yet. `None` if `clickhouse.url` is not
    /// set.
    pub fn open(&self, metrics: &Arc<Metrics>) -> anyhow::Result<Option<Arc<history::ClickHouse>>> {
        let open = |url: &Address| history::ClickHouse::new(url.reveal(), &self.database, metrics.clone());
        Ok(self.url.as_ref().map(open).transpose()?.map(Arc::new))
    }
}
