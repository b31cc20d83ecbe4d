//! Shifts, and what depends on them: reports, the roster, alerts, departments' zones and scheduled reports.

mod activity_rows;
mod editing;
mod imports;
mod live;
mod reports;
mod schedules;
mod zones;

use crate::support::*;

/// A time in March 2026, written as `02 22:00`, in UTC.
fn at(time: &str) -> String {
    format!("2026-03-{}:00.000Z", time.replace(' ', "T"))
}

fn shift(user: &str, start: &str, end: &str) -> Value {
    json!({"user": user, "start": at(start), "end": at(end)})
}

fn activity(status: &str, start: &str, end: &str) -> Value {
    json!({"status": status, "start": at(start), "end": at(end)})
}

/// A shift from some minutes ago until some minutes from now.
fn running(user: &str, minutes_ago: i64, minutes_left: i64) -> Value {
    json!({"user": user, "start": stamp(now_ms() - minutes_ago * 60_000), "end": stamp(now_ms() + minutes_left * 60_000)})
}

/// Ada and Bob are in support, and Cy is in sales.
async fn company(settings: &[(&str, &str)]) -> Server {
    let server = Server::start(settings).await;
    server.upload("users", "id,name,department\nada,Ada Okafor,support\nbob,Bob Lind,support\ncy,Cy Tan,sales").await;
    server
}

impl Server {
    /// The status and the code of the answer to a request with the API key.
    async fn verdict(&self, method: &str, path: &str, body: Option<Value>) -> (u16, String) {
        let answer = self.call(method, path, Some(API_KEY), body).await;
        (answer.status, answer.json["code"].as_str().unwrap_or_default().into())
    }

    /// Each shift as its user, its start and its end, and the start of its activities.
    async fn rota(&self) -> Vec<String> {
        let short = |time: &Value| time.as_str().unwrap()[8..16].replace('T', " ");
        let line = |it: &Value| {
            let activities = it["activities"].as_array().unwrap().iter().map(|it| format!(" +{}", short(&it["start"])));
            format!(
                "{} {}/{}{}",
                it["user"].as_str().unwrap(),
                short(&it["start"]),
                short(&it["end"]),
                String::from_iter(activities)
            )
        };
        self.items("/v1/shifts?limit=2").await.iter().map(line).collect()
    }
}
