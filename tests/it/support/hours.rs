//! Imports hours, and reads them back.

use super::{API_KEY, Answer, EVER, Server, Value};

impl Server {
    /// `path` follows `/v1/import/`.
    pub async fn upload(&self, path: &str, file: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.request("POST", &format!("/v1/import/{path}")).bearer_auth(API_KEY).body(file)).await
    }

    pub async fn undo(&self, import: &Answer) -> Answer {
        self.call("DELETE", &format!("/v1/imports/{}", import.json["id"].as_str().unwrap()), Some(API_KEY), None).await
    }

    /// Imports rows of `user,start,end`, and demands success.
    pub async fn load(&self, rows: &[impl AsRef<str>]) {
        let file = rows.iter().fold("user,start,end".to_owned(), |file, row| file + "\n" + row.as_ref());
        let answer = self.upload("sessions", file).await;
        assert_eq!(answer.json["rows"], rows.len(), "{}", answer.json);
    }

    /// Each row of the daily report, as its date and its hours online.
    pub async fn hours(&self) -> Vec<(String, f64)> {
        let row =
            |row: &Value| (row["date"].as_str().unwrap().to_owned(), row["online_seconds"].as_f64().unwrap() / 3600.0);
        self.items(&format!("/v1/reports/daily?{EVER}")).await.iter().map(row).collect()
    }

    pub async fn assert_sound(&self) {
        let output = self.run(&["verify"]).await;
        assert!(output.status.success(), "{output:?}");
    }
}

pub fn days<const N: usize>(days: [(&str, f64); N]) -> Vec<(String, f64)> {
    days.map(|(date, hours)| (date.to_owned(), hours)).into()
}

/// Some fields of each row, as a list of lists.
pub fn fields(rows: &[Value], names: &str) -> Value {
    rows.iter().map(|row| names.split(' ').map(|name| row[name].clone()).collect::<Value>()).collect()
}

/// A time as an import takes it.
pub fn stamp(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).unwrap().to_string()
}
