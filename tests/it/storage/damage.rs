//! One damaged row harms no other.

use super::*;

#[tokio::test]
async fn a_damaged_record_stops_no_start_and_leaves_no_period_open() {
    let mut server = Server::start(&[SQLITE, ("presence.grace", "1m")]).await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server.ok("POST", "/v1/visit", Some(json!({"space": "default", "url": "/shoes"}))).await;
    let (_ada, bob) = (server.connect("ada").await, server.connect("bob").await);
    let stopping = now_ms() - CLOCK_SLACK_MS;
    server.stop("TERM").await;
    let stopped = now_ms() + CLOCK_SLACK_MS;
    server.execute("UPDATE users SET record = '{' WHERE id = 'ada'; UPDATE visits SET record = '{'").await;
    server.launch().await;

    let back = server.hello(&token("bob", json!({})), json!({"session": bob.welcome["session"]})).await;
    assert_eq!(back.welcome["session"], bob.welcome["session"]);
    let [period] = &server.ended("ada").await[..] else { panic!("not one period") };
    assert!((stopping..=stopped).contains(&time_ms(&period["ended_at"])), "{period}");
    let visits = async || server.items(&format!("/v1/visitors/visits?{EVER}")).await;
    until("the visit ends", async || visits().await[0]["ended_at"].is_string()).await;
    server.connect("ada").await;
    server.assert_sound().await;
}
