//! Closing a month: corrections, locks, a person's data, and what imports say and undo.

mod corrections;
mod imports;
mod locks;
mod people;

use crate::support::*;

/// A correction's body for some hours of 2 March 2026, in UTC.
fn hours_of(user: &str, action: &str, from: u8, to: u8) -> Value {
    let at = |hour| format!("2026-03-02T{hour:02}:00:00Z");
    json!({"user": user, "action": action, "from": at(from), "to": at(to), "reason": "A private matter"})
}

impl Server {
    async fn correct(&self, credential: &str, body: Value) -> Answer {
        self.call("POST", "/v1/corrections", Some(credential), Some(body)).await
    }

    /// `step` is `approve`, `reject`, or empty to withdraw.
    async fn decide(&self, credential: &str, correction: &Answer, step: &str) -> Answer {
        let path = format!("/v1/corrections/{}/{step}", correction.json["id"].as_str().unwrap());
        self.call(if step.is_empty() { "DELETE" } else { "POST" }, path.trim_end_matches('/'), Some(credential), None)
            .await
    }

    /// Each group's key, online hours and corrected hours.
    async fn totals(&self, group_by: &str) -> Value {
        let hours = |row: &Value, field| row[field].as_f64().unwrap() / 3600.0;
        let rows = self.items(&format!("/v1/reports/summary?group_by={group_by}&{EVER}")).await;
        rows.iter()
            .map(|row| json!([row["key"], hours(row, "online_seconds"), hours(row, "corrected_seconds")]))
            .collect()
    }
}

/// Ada and Bob work in support and sales, from 9 to 17 on 2 March 2026.
async fn company() -> Server {
    let server = Server::start(&[]).await;
    server.upload("users", "id,name,department\nada,Ada Okafor,support\nbob,Bob Lind,sales").await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 17:00", "bob,2026-03-02 09:00,2026-03-02 17:00"]).await;
    server
}
