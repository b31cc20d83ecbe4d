//! Wrong clocks, with libfaketime, and frozen processes, with SIGSTOP.

use std::time::Duration;

use tokio::time::sleep;

use crate::{
    services::{self, database::Database, redis::Redis},
    support::*,
};

const DAY_MS: i64 = 86_400_000;

/// Gives the server a wall clock that `set_clock` moves, even while it runs.
fn with_fake_clock(mut server: Server) -> Option<Server> {
    let preload = services::output(std::process::Command::new(services::installed("faketime")?).args([
        "-m",
        "now",
        "printenv",
        "LD_PRELOAD",
    ]));
    let file = server.folder().join("clock");
    server.environment.extend([
        ("LD_PRELOAD".into(), preload.trim().into()),
        ("FAKETIME_TIMESTAMP_FILE".into(), file.into()),
        ("FAKETIME_CACHE_DURATION".into(), "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC".into(), "1".into()),
    ]);
    set_clock(&server, "+0");
    Some(server)
}

fn set_clock(server: &Server, offset: &str) {
    let draft = server.folder().join("clock.new");
    std::fs::write(&draft, offset).unwrap();
    std::fs::rename(draft, server.folder().join("clock")).unwrap();
}

fn lasting_token(user: &str) -> String {
    token(user, json!({"exp": now_ms() / 1000 + 400 * 86_400}))
}

/// Connects and leaves, and demands a period at the true time.
async fn has_a_true_period(server: &Server, user: &str) {
    let before = now_ms();
    let tab = server.hello(&lasting_token(user), json!({})).await;
    let is_new = |period: &Value| (before - 500..now_ms() + 500).contains(&time_ms(&period["started_at"]));
    let latest = async || server.history("periods", user).await.into_iter().find(is_new);
    assert_eq!(until_some("the period is stored", latest).await["ended_at"], Value::Null);
    tab.bye().await;
    let ended = until_some("it ends", async || latest().await.filter(|period| period["ended_at"].is_string())).await;
    assert!(time_ms(&ended["ended_at"]) <= now_ms() + 500, "{ended}");
}

#[tokio::test]
async fn a_start_with_the_clock_a_year_ahead_deletes_nothing_and_leaves_later_times_true() {
    let kept = [("retention.sessions", "30d"), ("retention.spans", "30d"), ("retention.days", "60d")];
    let Some(mut server) = with_fake_clock(Server::new(&kept)) else { return };
    server.launch().await;
    has_a_true_period(&server, "ada").await;
    let (sessions, events) = (server.history("sessions", "ada").await, server.items("/v1/events").await);
    server.stop("TERM").await;

    set_clock(&server, "+365d");
    server.launch().await;
    let _tab = server.hello(&lasting_token("ada"), json!({})).await;
    assert!(time_ms(&server.presence("ada").await["since"]) > now_ms() + 364 * DAY_MS);
    server.ok("POST", "/v1/users/cyd/disconnect?revoke=true", None).await;
    let revoked = token("cyd", json!({"iat": now_ms() / 1000}));
    server.written().await;
    assert!(server.log().contains("retention catches up slowly"), "{}", server.log());
    server.stop("TERM").await;

    set_clock(&server, "+0");
    server.launch().await;
    assert!(time_ms(&server.presence("ada").await["last_seen"]) <= now_ms() + CLOCK_SLACK_MS);
    assert!(server.history("sessions", "ada").await.contains(&sessions[0]));
    assert!(server.items("/v1/events").await.starts_with(&events));
    sleep(Duration::from_millis(600)).await;
    has_a_true_period(&server, "ada").await;
    has_a_true_period(&server, "bob").await;
    assert_eq!(server.refusal(json!({"type": "hello", "token": revoked})).await, 4401);
    server.hello(&token("cyd", json!({"iat": now_ms() / 1000 + 1})), json!({})).await.bye().await;
    assert!(server.run(&["verify"]).await.status.success());
}

#[tokio::test]
async fn a_clock_that_is_put_right_under_a_running_server_is_followed() {
    let port = format!("127.0.0.1:{}", services::free_port());
    let Some(mut server) = with_fake_clock(Server::new(&[("server.listen", &port)])) else { return };
    server.launch().await;
    has_a_true_period(&server, "ada").await;
    server.stop("TERM").await;
    set_clock(&server, "+365d");
    server.launch().await;
    let mut tab = server.hello(&lasting_token("bob"), json!({})).await;

    set_clock(&server, "+0");
    assert_eq!(tab.expect("closed").await["code"], 1012);
    until("it is back", async || server.log().contains("times in the future")).await;
    server.until_ready().await;
    has_a_true_period(&server, "bob").await;
}

#[tokio::test]
async fn a_node_with_a_fast_clock_goes_by_the_clusters_and_one_far_off_does_not_start() {
    let Some((redis, database)) = Redis::start().zip(Database::postgres()) else { return };
    let shared = [("redis.url", &*redis.url()), ("database.url", &*database.fresh_url())];
    let Some(mut fast) = with_fake_clock(Server::new(&shared)) else { return };
    set_clock(&fast, "+30");
    fast.launch().await;
    has_a_true_period(&fast, "ada").await;
    fast.stop("TERM").await;

    set_clock(&fast, "+1h");
    let refused = fast.run(&["serve"]).await;
    assert!(String::from_utf8_lossy(&refused.stderr).contains("this machine's clock reads"), "{refused:?}");
}

#[tokio::test]
async fn those_who_leave_a_frozen_node_are_not_credited_the_freeze() {
    let server = Server::start(&[("presence.http_timeout", "3s")]).await;
    let mut stays = server.connect("stays").await;
    let (cut, says_bye, vanishes) =
        (server.connect("cut").await, server.connect("bye").await, server.connect("gone").await);
    let mut beat = server.ok("POST", "/v1/heartbeat", Some(json!({"token": token("http", json!({}))}))).await;
    beat["token"] = token("http", json!({})).into();

    server.signal("STOP");
    let frozen_at = now_ms();
    let late_beat = tokio::spawn(server.request("POST", "/v1/heartbeat").json(&beat).send());
    drop(cut);
    says_bye.send(json!({"type": "bye"}));
    vanishes.send(json!({"type": "activity"}));
    vanishes.set_silent(true);
    sleep(Duration::from_secs(5)).await;
    server.signal("CONT");
    assert_eq!(late_beat.await.unwrap().unwrap().status(), 200);

    for user in ["cut", "bye", "http", "gone"] {
        let [period] = &server.ended(user).await[..] else { panic!("{user} has not one period") };
        assert!(time_ms(&period["ended_at"]) <= frozen_at + 2 * CLOCK_SLACK_MS, "{period}");
        assert_eq!(period["end_reason"], "server_lost", "{user}");
    }
    stays.ask(json!({"type": "ping"})).await;
    stays.bye().await;
    let [period] = &server.ended("stays").await[..] else { panic!("the period of one who stayed was cut") };
    assert!(time_ms(&period["ended_at"]) > frozen_at + 5000, "{period}");
}
