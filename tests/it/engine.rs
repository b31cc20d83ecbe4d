//! Sessions, periods and days, through sockets and REST.

use crate::support::*;

#[tokio::test]
async fn tabs_are_one_user_and_one_period() {
    let server = Server::start(&[]).await;
    let (first, second) = (server.connect("ada").await, server.connect("ada").await);
    assert_eq!(server.presence("ada").await["sessions"], 2);
    first.close().await;
    until("one tab has ended", async || server.presence("ada").await["sessions"] == 1).await;
    second.close().await;

    let [period] = &server.ended("ada").await[..] else { panic!("not one period") };
    let lasted = time_ms(&period["ended_at"]) - time_ms(&period["started_at"]);
    assert_eq!((length_ms(&period["online_seconds"]), &period["end_reason"]), (lasted, &json!("closed")));
    let days = server.items(&format!("/v1/reports/daily?{EVER}")).await;
    assert_eq!(days.iter().map(|day| length_ms(&day["online_seconds"])).sum::<i64>(), lasted);
}
