//! Looks at a server from the side: its metrics and its SQLite file.

use sea_orm::{ConnectionTrait, Database, DatabaseConnection};

use super::{API_KEY, Answer, Server, until};
use crate::services::database::without_pooler;

impl Server {
    /// A sample by its name and labels, without the `rollcall_` before them. Zero if there is none yet.
    pub async fn metric(&self, name: &str) -> u64 {
        let text = String::from_utf8(self.call("GET", "/metrics", Some(API_KEY), None).await.bytes).unwrap();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("rollcall_{name} ")));
        value.map_or(0, |value| value.parse().unwrap())
    }

    pub async fn until_ready(&self) {
        until("the node is ready", async || self.call("GET", "/readyz", None, None).await.status == 200).await;
    }

    /// Waits until `/readyz` names a fault.
    pub async fn until_fault(&self, name: &str) {
        let named = |answer: Answer| answer.json["detail"].as_str().is_some_and(|detail| detail.contains(name));
        until("readiness names the fault", async || named(self.call("GET", "/readyz", None, None).await)).await;
    }

    /// Waits until history has all that has happened.
    pub async fn written(&self) {
        until("the queue is empty", async || self.metric("queue_depth").await == 0).await;
    }

    pub async fn sqlite(&self) -> DatabaseConnection {
        Database::connect(format!("sqlite:{}", self.folder().join("data/rollcall.db").display())).await.unwrap()
    }

    /// Whichever database the server uses.
    pub async fn database(&self) -> DatabaseConnection {
        match self.settings.get("database.url").filter(|url| !url.starts_with("sqlite:")) {
            Some(url) => Database::connect(without_pooler(url)).await.unwrap(),
            None => self.sqlite().await,
        }
    }

    pub async fn execute(&self, sql: &str) {
        self.database().await.execute_unprepared(sql).await.unwrap();
    }
}
