//! A summary agrees with the daily rows, whichever tables it reads.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use sea_orm::ConnectionTrait;

use crate::support::*;

const RANGES: [&str; 4] =
    [EVER, "from=2026-01-31&to=2026-03-01", "from=2026-01-16&to=2026-02-14", "from=2026-03-31&to=2026-03-31"];

/// Six users who keep changing their department and position, often within a day.
async fn company() -> Server {
    let (server, mut random) = (Server::start(&[]).await, StdRng::seed_from_u64(15));
    server.put("/v1/departments/night", json!({"parent": "support"})).await;
    let new_year: Timestamp = "2026-01-01T00:00Z".parse().unwrap();
    for _ in 0..3 {
        let mut rows = Vec::new();
        for user in ["ada", "bob", "cy", "dee", "eve", "sue"] {
            let department = [None, Some("support"), Some("night"), Some("sales")].choose(&mut random);
            let position = [None, Some("agent"), Some("lead")].choose(&mut random);
            server.put(&format!("/v1/users/{user}"), json!({"department": department, "position": position})).await;
            for _ in 0..20 {
                let start = new_year + SignedDuration::from_mins(random.random_range(0..100 * 1440));
                rows.push(format!("{user},{start},{}", start + SignedDuration::from_mins(random.random_range(1..900))));
            }
        }
        server.load(&rows).await;
    }
    server.put("/v1/users/sue", json!({"department": "support"})).await;
    server
}

async fn assert_summaries_agree(server: &Server, credential: &str, query: &str) {
    let items = async |path: String| {
        let answer = server.call("GET", &format!("/v1/reports/{path}&limit=1000"), Some(credential), None).await;
        answer.json["items"].as_array().unwrap_or_else(|| panic!("{path}: {}", answer.json)).clone()
    };
    let days = items(format!("daily?{query}")).await;
    for group_by in ["user", "department", "position", "date"] {
        let mut groups = BTreeMap::<Option<&str>, Vec<&Value>>::new();
        days.iter().for_each(|day| groups.entry(day[group_by].as_str()).or_default().push(day));
        let expected = Value::from_iter(groups.iter().map(|(key, days)| {
            let users = BTreeSet::from_iter(days.iter().map(|day| day["user"].as_str()));
            let user_days = BTreeSet::from_iter(days.iter().map(|day| (day["user"].as_str(), day["date"].as_str())));
            let seconds: f64 = days.iter().filter_map(|day| day["online_seconds"].as_f64()).sum();
            let sessions: i64 = days.iter().filter_map(|day| day["sessions"].as_i64()).sum();
            json!([key, users.len(), user_days.len(), seconds, {"available": seconds}, sessions])
        }));
        let rows = items(format!("summary?group_by={group_by}&{query}")).await;
        let columns = "key users days_online online_seconds status_seconds sessions";
        assert_eq!(fields(&rows, columns), expected, "by {group_by}, {query}");
    }
}

#[tokio::test]
async fn every_summary_adds_up_its_daily_rows() {
    let server = company().await;
    let (sue, ada) = (token("sue", json!({"role": "supervisor"})), token("ada", json!({})));
    for range in RANGES {
        let filters =
            [(API_KEY, ""), (API_KEY, "&department=support"), (&*sue, ""), (&*sue, "&position=agent"), (&*ada, "")];
        for (credential, filter) in filters {
            assert_summaries_agree(&server, credential, &format!("{range}{filter}")).await;
        }
    }
    let by_date = async |limit| server.items(&format!("/v1/reports/summary?group_by=date&limit={limit}&{EVER}")).await;
    assert_eq!(by_date(17).await, by_date(1000).await);
}

#[tokio::test]
async fn summaries_follow_an_erasure_a_new_zone_and_a_repair() {
    let server = company().await;
    server.ok("DELETE", "/v1/users/bob?erase=true", None).await;
    server.put("/v1/spaces/default", json!({"timezone": "Asia/Tokyo"})).await;
    server.assert_sound().await;
    assert_summaries_agree(&server, API_KEY, RANGES[1]).await;

    let db = server.database().await;
    db.execute_unprepared("UPDATE unit_totals SET active_ms = 1 WHERE date BETWEEN 20260130 AND 20260201")
        .await
        .unwrap();
    assert!(!server.run(&["verify"]).await.status.success());
    assert!(server.run(&["verify", "--repair"]).await.status.success());
    assert_summaries_agree(&server, API_KEY, RANGES[1]).await;
}
