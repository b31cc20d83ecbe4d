//! ClickHouse's HTTP interface.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

/// Sent with every request. Without `wait_end_of_query`, ClickHouse could send status 200 and fail afterwards.
const OPTIONS: [(&str, &str); 2] = [("wait_end_of_query", "1"), ("output_format_json_quote_64bit_integers", "0")];

/// The timeout for checking that ClickHouse is up and current. It is short, because while ClickHouse hangs, each
/// summary waits this long before it falls back to SQL.
pub const CHECK_TIMEOUT: Duration = Duration::from_secs(2);
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    /// May hold a password.
    url: String,
}

impl Client {
    pub fn new(url: &str) -> Result<Self> {
        // ClickHouse closes an idle connection after three seconds.
        let http = reqwest::Client::builder().pool_idle_timeout(Duration::from_secs(1)).build()?;
        Ok(Self { http, url: url.into() })
    }

    pub async fn execute(&self, statement: String) -> Result<()> {
        self.post(statement.into(), QUERY_TIMEOUT).await.map(drop)
    }

    pub async fn select<T: DeserializeOwned>(&self, query: String, within: Duration) -> Result<Vec<T>> {
        let lines = self.post((query + " FORMAT JSONEachRow").into(), within).await?;
        let rows =
            serde_json::Deserializer::from_slice(&lines).into_iter::<T>().collect::<serde_json::Result<Vec<T>>>();
        rows.context("ClickHouse's answer cannot be read")
    }

    pub async fn insert(&self, table: String, rows: &[impl Serialize]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut body = format!("INSERT INTO {table} FORMAT JSONEachRow").into_bytes();
        for row in rows {
            body.push(b'\n');
            serde_json::to_writer(&mut body, row)?;
        }
        self.post(body, QUERY_TIMEOUT).await.map(drop)
    }

    async fn post(&self, body: Vec<u8>, within: Duration) -> Result<Bytes> {
        let exchange = async {
            let answer = self.http.post(&self.url).query(&OPTIONS).timeout(within).body(body).send().await?;
            Ok((answer.status(), answer.bytes().await?))
        };
        let (status, body) = exchange.await.map_err(reqwest::Error::without_url).context("ClickHouse is away")?;
        ensure!(status.is_success(), "ClickHouse answered {status}: {:.300}", String::from_utf8_lossy(&body).trim());
        Ok(body)
    }
}

/// Quotes and escapes text as a string literal. The oldest supported servers do not have query parameters.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
